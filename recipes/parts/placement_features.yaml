# Object Placement in which the policy sees the target through the frozen `eyes` of an earlier stage.
include: [placement.yaml]

nodes:
  policy: {in: {input: [world.grid, eyes]}}

stages:
  train:
    set: {nodes.eyes.in.image: world.target}
