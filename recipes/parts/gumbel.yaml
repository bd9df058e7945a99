# Makes the learner `both` pass the listener's gradients to the speaker, through relaxed symbols.
stages:
  train:
    learners:
      both: {use: algos/bptt, symbols: relaxed, temperature: 1}
