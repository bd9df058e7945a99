# With no words, an agent shows another where to go by where it looks. `cue=[]` is the control.
# Effort has a cost, or it would walk there, and be followed.
include: [../parts/wordless.yaml]
vars: {cue: [gaze]}

nodes:
  world: {sees: $cue}

stages: {train: {learners: {all: {minimise: {world.effort: 2e-4}}}}}
