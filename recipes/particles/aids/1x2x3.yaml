# What fast.yaml needs in this world.
vars: {topic: [action, colour], entropy: 0.01, training_noise: 0, utterance_cost: 0.02, early_word_reward: 0, word_reward: 0.05}
stages: {train: {steps: 3000}}
