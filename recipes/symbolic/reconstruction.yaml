# The reconstruction game on a table of attributes: the listener names every attribute of the speaker's item.
include: [../parts/symbolic_data.yaml, ../parts/reconstruction.yaml, ../parts/$estimator.yaml]

vars:
  estimator: gumbel     # or reinforce
