# The reconstruction game through a noisy channel, which draws some words afresh. It leaves lengths alone.
include: [reconstruction.yaml]

vars:
  noise: 0.1            # the chance for each word
  values: 6

nodes:
  channel: {use: agents/channel, noise: $noise, in: {message: speaker}}
  ears:    {in: {message: channel}}

stages:
  train:
    evaluate:
      quiet:
        final_episodes: 20000
        set: {noise: 0, nodes.data.split: test, nodes.game.order: in_turn}
        metrics: [accuracy]
