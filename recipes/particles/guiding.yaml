# With no words and no gaze, an agent shows another where to go by moving. `cue=[]` is the control.
include: [../parts/wordless.yaml]
vars: {cue: [position, velocity]}

nodes:
  world:  {sees: $cue}
  replay: {gaze: false}
