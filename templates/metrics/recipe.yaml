# The shipped discrimination game, with this project's metric in its test.
include: [symbolic/discrimination]
plugin_path: [build]

nodes:
  mine: {use: @KIND@/@NAME@, in: {message: speaker}}

stages:
  train:
    steps: 500
    evaluate:
      test: {metrics: [accuracy, mine]}
