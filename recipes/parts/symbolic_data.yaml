# Items made of attributes: every combination of their values.
vars:
  attributes: 3
  values: 10
  split_seed: $seed

nodes:
  data: {use: envs/attributes, attributes: $attributes, values: $values, split: train, split_seed: $split_seed}
