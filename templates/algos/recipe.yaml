# The shipped discrimination game, with this project's learner training the speaker.
include: [symbolic/discrimination]
plugin_path: [build]

stages:
  train:
    steps: 500
    learners:
      both: null
      speaking:  {use: @KIND@/@NAME@, trains: [speaker_eyes, speaker], in: {reward: game.reward}}
      listening: {use: algos/bptt, trains: [ears, listener], in: {loss: game.cross_entropy}}
