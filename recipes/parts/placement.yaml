# Object Placement under PPO (Section 5.3.2). A recipe adds what the policy is told about the goal.
include: [shapes.yaml]

nodes:
  world:  {use: envs/placement, in: {source: data, action: policy}}
  policy: {use: agents/policy, in: {input: world.grid}}

  episodes: {use: metrics/grid, in: {before: world.grid, after: world.moved, view: world.target, meaning: world.goal}}

stages:
  train:
    steps: 1_500_000      # of the environment
    log_every: 20_480
    learners:
      listening: {use: algos/ppo, trains: [policy], in: {reward: world.reward, value: policy.value}}
    evaluate:
      test:               # fresh images of the training combinations, and sampled actions
        every: 20_480
        episodes: 200
        final_episodes: 1000
        set: {nodes.policy.act: sample}
        metrics: [episodes]
        guides:           # the lines hold for the default grid, over all 100 combinations
          episode_length: {below: 3.3, lines: {optimal: 2.418, goal-blind: 4.27}}
          episode_reward: {lines: {optimal: 0.986, goal-blind: 0.967}}
