# The command in the README of EGG's basic_games: --vocab_size 100 --batch_size 512, and GRUs of 256 and 512 units.
include: [egg_small.yaml]

nodes:
  game:    {batch: 512}
  speaker: {hidden: 256, vocabulary: 99}
  ears:    {hidden: 512}

stages:
  train: {steps: 600}
