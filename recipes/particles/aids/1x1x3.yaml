# What fast.yaml needs in this world. In training the channel is noisy, so that a word is worth repeating; without
# that, agents often mean a colour by when they speak, not by what they say. The penalties are light, or silence may mean one.
vars: {topic: [colour], entropy: 0.01, training_noise: 0.2, utterance_cost: 0, early_word_reward: 0, word_reward: 0.01}
stages: {train: {steps: 1500}}
