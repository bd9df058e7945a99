# With no words, an agent shows another where to go by where it looks. `cue=[]` is the control.
include: [../parts/wordless.yaml]
vars: {cue: [gaze]}

nodes:
  world: {sees: $cue}
