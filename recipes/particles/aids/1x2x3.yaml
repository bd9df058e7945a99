# What fast.yaml needs in this world.
vars: {topic: [action, colour], entropy: 0.01, early_word_reward: 0}
stages: {train: {steps: 3000}}
