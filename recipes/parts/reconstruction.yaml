# The reconstruction game, its agents and its test. A recipe adds a `data` node and an estimator.
include: [language.yaml]

vars:
  end_symbol: false     # true lets the speaker stop early
  length_cost: 0        # of one word; it is ramped in, or the speaker falls silent before it has anything to say

nodes:
  game:     {use: envs/reconstruction, batch: 128, in: {source: data, scores: listener}}
  speaker:  {use: agents/speaker, cell: gru, hidden: 128, activation: identity, vocabulary: 16, length: 5, end_symbol: $end_symbol, in: {features: game.target}}
  ears:     {use: agents/reader, cell: gru, hidden: 128, in: {message: speaker}}
  listener: {use: agents/classifier, in: {features: ears}}
  charged:  {use: algos/length_cost, cost: [20%: 0, 50%: $length_cost], in: {message: speaker, loss: game.cross_entropy}}

  accuracy: {use: metrics/accuracy, in: {meaning: game.meaning, guess: game.guess}}
  examples: {use: metrics/examples, in: {meaning: game.meaning, message: speaker}}
  samples:  {use: metrics/samples, in: {source: data}}
  corpus:   {use: metrics/corpus, in: {meaning: game.meaning, message: speaker}}

stages:
  train:
    steps: 3000
    log: {accuracy: game.reward}
    learners:
      both:
        trains: [speaker, ears, listener]
        rate: [0: 3e-3, 50%: 3e-3, 100%: 1e-4]
        weight_decay: 0.2
        in: {loss: charged}
    evaluate:
      test:             # each held-out item once, up to these numbers
        every: 500
        episodes: 1000
        final_episodes: 20000
        set: {nodes.data.split: test, nodes.game.order: in_turn}
        metrics: [accuracy, topsim, disentanglement, information, usage, lexicon, examples, samples, corpus]
