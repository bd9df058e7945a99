# Classifying the held-out combinations through a frozen Speaker: untrained, and then as the stage `train` loads it.
# A recipe wires `head`, and lists the nodes that learn in the var `listener`.
nodes:
  data:         {split: test}
  labels:       {use: envs/reconstruction, predict: combination, batch: 128, in: {source: data, scores: head}}
  speaker_eyes: {in: {image: labels.target}}
  head:         {use: agents/classifier}

stages:
  control:
    steps: 2000
    learners:
      classifying: {use: algos/bptt, trains: $listener, rate: 3e-4, in: {loss: labels.cross_entropy}}
    evaluate:
      untrained: {every: 200, episodes: 500, final_episodes: 10000, log: {accuracy: labels.reward}}
  train:
    steps: 2000
    reset: $listener
    learners:
      classifying: {use: algos/bptt, trains: $listener, rate: 3e-4, in: {loss: labels.cross_entropy}}
    evaluate:
      test: {every: 200, episodes: 500, final_episodes: 10000, log: {accuracy: labels.reward}}
