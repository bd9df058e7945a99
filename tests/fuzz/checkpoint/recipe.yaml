# Few tensors, but each kind that the core keeps: weights, an optimiser's, a population's and whose turn it is.
nodes:
  data:     {use: envs/attributes, attributes: 2, values: 3}
  game:     {use: envs/reconstruction, batch: 2, in: {source: data, scores: listener}}
  folk:     {use: agents/population, size: 2, pick: in_turn, reset_every: 2}
  speaker:  {use: agents/mlp, layers: [2], in: {input: game.target}}
  ears:     {use: agents/memory, hidden: 1, in: {input: speaker}}
  listener: {use: agents/classifier, population: folk, in: {features: ears}}
stages:
  train:
    steps: 100
    alternate: 3
    learners:
      one: {use: algos/bptt, trains: [speaker], in: {loss: game.cross_entropy}}
      two: {use: algos/bptt, optimiser: sgd, trains: [ears, listener], in: {loss: game.cross_entropy}}
