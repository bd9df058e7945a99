# Speaker and Listener both start from scratch and take turns. The one that is not learning acts greedily.
include: [../parts/placement_messages.yaml]

stages:
  train:
    alternate: 1000       # environment steps; a turn ends with a whole rollout or batch
    learners:
      speaking:
        use: algos/reinforce
        trains: [speaker_eyes, speaker]
        rate: 3e-5
        entropy: 0.01
        in: {reward: world.reward}
