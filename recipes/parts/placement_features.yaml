# Object Placement in which the policy sees the target through the frozen `eyes` of an earlier stage.
include: [placement.yaml]

nodes:
  # Raw features are large enough to saturate the policy. These are as long as the grid's six one-hot values.
  features: {use: agents/normalise, length: 2.45, in: {features: eyes}}
  policy:   {in: {input: [world.grid, features]}}

stages:
  train:
    set: {nodes.eyes.in.image: world.target}
