# The reconstruction game in a community: each update pairs a random speaker with a random listener.
include: [reconstruction.yaml]

vars:
  size: 3               # of each population
  values: 6
  pairing: listeners    # `speakers` trains fixed pairs that never meet, so that the test is of strangers

nodes:
  speakers:  {use: agents/population, size: $size}
  listeners: {use: agents/population, size: $size}
  speaker:   {population: speakers}
  ears:      {population: $pairing}
  listener:  {population: $pairing}

  agreement:  {use: metrics/agreement, in: {speaker: speakers, message: speaker}}
  cross_play: {use: metrics/cross_play, in: {speaker: speakers, listener: listeners, score: game.reward}}

stages:
  train:
    steps: 4000
    evaluate:
      test:             # every speaker with every listener, on the same items
        set: {pairing: listeners}
        metrics: [accuracy, agreement, cross_play]
      language:         # of the first speaker
        episodes: 20000
        set: {nodes.data.split: all, nodes.game.order: in_turn, nodes.speakers.tested: 0, nodes.listeners.tested: 0}
        metrics: [topsim, disentanglement, information, usage, examples, corpus]
