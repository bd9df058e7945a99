# Table 1, second row (ease and transfer learning): a new Listener learns to name the 20 held-out combinations from
# the frozen Speaker's messages, scored on fresh images. The first stage is the control, with an untrained Speaker.
include: [../parts/shapes.yaml, ../parts/classify_held_out.yaml, ../parts/trained_speaker.yaml]

vars:
  listener: [ears, head]

nodes:
  ears: {use: agents/reader, in: {message: speaker}}
  head: {in: {features: ears}}
