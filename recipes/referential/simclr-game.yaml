# The referential game at the paper's settings, with both agents seeing through a frozen SimCLR encoder (Figure 4).
include: [simclr.yaml, paper.yaml]

nodes:
  speaker_eyes:  {share: eyes}
  listener_eyes: {share: eyes}

stages:
  train:
    learners:
      speaking:  {trains: [speaker]}
      listening: {trains: [ears, listener]}
