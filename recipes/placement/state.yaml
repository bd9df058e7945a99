# The upper bound: the policy is given the goal's two shapes and relation.
include: [../parts/placement.yaml]

nodes:
  policy: {in: {input: [world.grid, world.goal]}}
