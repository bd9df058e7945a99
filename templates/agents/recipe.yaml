# The shipped discrimination game, with this project's speaker in place of the recurrent one.
include: [symbolic/discrimination]
plugin_path: [build]

nodes:
  speaker: {use: @KIND@/@NAME@, vocabulary: 10, length: 4}   # a new `use` keeps the wires

stages:
  train: {steps: 500}
