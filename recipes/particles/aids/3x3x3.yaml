# What fast.yaml needs in this world, with two further aids:
# - hears_as_itself: the module that reads a stream also sees the listener's own colour.
# - guessed: an agent is asked to guess only the goals that are for it.
# More entropy keeps two concepts from sharing a word for good, and a little of the reward for popular words from
# the start keeps it from making a word for each combination.
vars: {topic: [action, colour], hears_as_itself: true, guessed: for_guesser, entropy: 0.03, early_word_reward: 0.009}

nodes:
  world:  {guessed: $guessed}
  policy: {hears_as_itself: $hears_as_itself}

stages: {train: {steps: 7000}}
