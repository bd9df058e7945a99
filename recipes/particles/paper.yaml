# Mordatch and Abbeel (2017), with the paper's sizes and its literal inputs: nothing tells an agent which
# landmark its goal lies on. The penalties on words set in late, as no language emerges under them.
include: [../parts/particles.yaml, worlds/$world.yaml]
vars: {world: 1x1x3}

nodes:
  world:  {batch: 1024, ticks: 6}
  policy: {vocabulary: 20, hidden: 256, memory: 32, dropout: 0.1}

stages:
  train:
    steps: 5000
    learners:
      all:
        rate: 1e-3
        minimise:
          world.prediction: 0.1
          words.utterances: [0: 0, 70%: 0, 90%: 0.02]
        maximise:
          words.reward: [0: 0, 70%: 0, 90%: 0.05]
