# The paper's world and policy, made to learn in seconds. It departs from paper.yaml in these ways:
# - nearness: each landmark shows an agent how near it lies to that agent's own goal.
# - topic: agents guess the colour of a goal's landmark, not its location. This tells them what to talk about.
# - hears_itself: an agent does not hear its own stream.
# - aids/1x1x3.yaml trains under channel noise and lighter penalties, and aids/3x3x3.yaml adds two aids for telling who is addressed.
# - The policy and the batch are small, there is no dropout and no contact, and the rate is higher and decays.
# - An entropy bonus keeps silence and unused words within reach until the penalties on words have set in.
# In tests nothing but hard symbols passes between the agents.
include: [../parts/particles.yaml, worlds/$world.yaml, aids/$world.yaml]
vars: {world: 1x1x3, nearness: true, hears_itself: false}

nodes:
  world:  {batch: 64, ticks: 6, stiffness: 0, nearness: $nearness, topic: $topic}
  policy: {hidden: 64, memory: 16, dropout: 0, hears_itself: $hears_itself}

stages:
  train:
    set: {nodes.channel.noise: $training_noise}
    evaluate:
      test: {set: {nodes.channel.noise: 0}}
    learners:
      all:
        rate: [0: 1.5e-3, 70%: 1.5e-3, 100%: 5e-5]
        beta2: 0.99
        entropy: [0: $entropy, 50%: $entropy, 70%: 0]
        minimise:
          world.prediction: 1
          words.utterances: [0: 0, 35%: 0, 55%: $utterance_cost]
        maximise:
          words.reward: [0: $early_word_reward, 35%: $early_word_reward, 55%: $word_reward]
