# EGG's basic_games with --n_attributes 5 --n_values 10 --vocab_size 10 --max_len 4 --batch_size 32, GRUs of 64 units
# and embeddings of 5 and 30. EGG counts the end symbol in its vocabulary, so there are 9 words.
include: [reconstruction.yaml]

vars: {attributes: 5, values: 10, end_symbol: true}

nodes:
  game:    {batch: 32}
  speaker: {hidden: 64, embedding: 5, vocabulary: 9, length: 4}
  ears:    {hidden: 64, embedding: 30}

stages:
  train:
    steps: 10000
    learners:
      both: {weight_decay: 0}
