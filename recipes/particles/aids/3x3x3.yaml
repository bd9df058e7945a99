# What fast.yaml needs in this world, with two further aids:
# - hears_as_itself: the module that reads a stream also sees the listener's own colour.
# - guessed: an agent is asked to guess only the goals that are for it.
vars: {topic: [action, colour], hears_as_itself: true, guessed: for_guesser}

nodes:
  world:  {guessed: $guessed}
  policy: {hears_as_itself: $hears_as_itself}

stages: {train: {steps: 6000}}
