# The control: the policy sees the grid alone. It can still finish in 4.27 steps, by trying each relation.
include: [../parts/placement.yaml]
