# Makes the learner `both` pass the listener's gradients to the speaker, through relaxed symbols that harden as it cools.
stages:
  train:
    learners:
      both: {use: algos/bptt, symbols: relaxed, temperature: [0: 1, 100%: 0.3]}
