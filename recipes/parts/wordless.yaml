# Two silent agents. The first holds a goal for the second, who holds none. A recipe adds the cue.
include: [particles.yaml]
vars: {speech: false}

nodes:
  world:  {batch: 64, ticks: 10, holders: 1, stiffness: 0, in: {guess: null}}
  policy: {hidden: 64, memory: 16, dropout: 0, hears_itself: false}

stages:
  train:
    steps: 1000
    learners:
      all: {rate: [0: 2e-3, 70%: 2e-3, 100%: 1e-4], beta2: 0.99, max_norm: 1}
    evaluate:
      test: {metrics: [replay]}
      muted: null
      shuffled: null
