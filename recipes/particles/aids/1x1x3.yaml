# What fast.yaml needs in this world. In training the channel is noisy, so that a word is worth repeating; without
# that, agents often mean a colour by when they speak, not by what they say.
vars: {topic: [colour], entropy: 0.01, early_word_reward: 0, training_noise: 0.2}

stages:
  train:
    steps: 2000
    set: {nodes.channel.noise: $training_noise}
    evaluate:
      test: {set: {nodes.channel.noise: 0}}
