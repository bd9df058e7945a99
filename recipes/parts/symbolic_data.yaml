# Items made of attributes or features: the rows of a file, or without one, every combination of some values.
vars:
  data: ""              # CSV, TSV, .npy, .npz, one of EGG's files, or a folder with train.* and test.*
  attributes: 3         # without `data`
  values: 10
  split_seed: $seed

nodes:
  data:
    use: envs/table
    path: $data
    attributes: $attributes
    values: $values
    split: train
    split_seed: $split_seed
