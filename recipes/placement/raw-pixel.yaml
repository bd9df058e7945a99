# The policy sees the target image through an encoder that PPO trains from scratch.
include: [../parts/placement.yaml]

nodes:
  eyes:   {use: agents/alexnet, in: {image: world.target}}
  policy: {in: {input: [world.grid, eyes]}}

stages:
  train:
    learners:
      listening: {trains: [eyes, policy]}
