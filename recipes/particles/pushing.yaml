# An agent that can be neither heard nor seen moves another by contact. `cue=0` is the control.
# Contacts are soft, so that they have a gradient from afar. Effort has a cost, or the other would stand firm.
include: [../parts/wordless.yaml]
vars: {cue: 30}

nodes:
  world:  {ticks: 20, sees: [position, velocity], watchers: holders, stiffness: $cue, softness: 0.2}
  replay: {gaze: false}

stages:
  train:
    steps: 1500
    learners: {all: {minimise: {world.effort: 2e-4}}}
