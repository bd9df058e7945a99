# Object Placement under PPO (Section 5.3.2). A recipe adds what the policy is told about the goal.
include: [shapes.yaml]

nodes:
  world:  {use: envs/placement, in: {source: data, action: policy}}
  policy: {use: agents/policy, in: {input: world.grid}}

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
        log: {step_reward: world.reward}
