# This project's corridor. The guide sees the goal and says one symbol; the walker hears it and moves.
plugin_path: [build]

nodes:
  world:  {use: @KIND@/@NAME@, cells: 5, in: {action: walker}}
  guide:  {use: agents/speaker, vocabulary: 16, length: 1, cell: gru, hidden: 32, in: {features: world.goal}}
  walker: {use: agents/policy, in: {input: [world.position, guide]}}

stages:
  train:
    steps: 500
    learners:
      both: {use: algos/reinforce, trains: [guide, walker], rate: 3e-3, entropy: 0.05, in: {reward: world.reward}}
    evaluate:
      test: {every: 250, log: {step_reward: world.reward}}
