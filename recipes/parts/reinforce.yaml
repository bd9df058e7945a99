# Makes the learner `both` teach the speaker by REINFORCE: only discrete symbols pass between the agents.
stages:
  train:
    learners:
      both: {use: algos/reinforce, entropy: [0: 0.2, 100%: 0.02]}
