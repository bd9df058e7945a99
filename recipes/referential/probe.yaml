# Table 1, first row: a linear classifier of the 20 held-out combinations on the Speaker's frozen encoder, scored
# on fresh images. The first stage is the control: the same, before the Speaker's weights are loaded.
include: [../parts/shapes.yaml, ../parts/classify_held_out.yaml, ../parts/trained_speaker.yaml]

vars:
  listener: [head]

nodes:
  head: {in: {features: speaker_eyes}}

stages:
  train:
    load:
      speaker: {nodes: [speaker_eyes]}
