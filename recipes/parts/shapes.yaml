# Two shapes in a positional relationship (Appendix B of the paper): 80 combinations to train on, 20 held out.
vars:
  dataset: random       # fixed, variation or random
  split_seed: $seed

nodes:
  data: {use: envs/shapes, dataset: $dataset, split: train, split_seed: $split_seed}
