# Three (addressee, action, landmark) triples never occur in training. See test/right_landmark_held_out.
include: [$base.yaml]
vars: {base: fast, world: 3x3x3}

nodes:
  world: {held_out: [red go_to green, green look_at blue, blue go_to blue]}

stages:
  train:
    evaluate:
      test: {set: {nodes.world.show_held_out: true}}
