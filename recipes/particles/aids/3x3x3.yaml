# What fast.yaml needs in this world, with two further aids:
# - hears_as_itself: the module that reads a stream also sees the listener's own colour.
# - guessed: an agent is asked to guess only the goals that are for it.
# A cost on certainty replaces the entropy bonus, or the first concepts to get words can take every tick for good.
# A little of the reward for popular words applies from the start, or each combination gets a word of its own.
vars: {topic: [action, colour], hears_as_itself: true, guessed: for_guesser, entropy: 0, training_noise: 0,
       utterance_cost: 0.02, early_word_reward: 0.012, word_reward: 0.05}

nodes:
  world:  {guessed: $guessed}
  policy: {hears_as_itself: $hears_as_itself}

stages:
  train:
    steps: 7000
    learners: {all: {minimise: {words.certainty: [0: 0.006, 50%: 0.006, 70%: 0]}}}
