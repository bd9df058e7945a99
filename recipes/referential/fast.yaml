# The paper's game, data and networks, trained to learn quickly. It departs from paper.yaml in these ways:
# - Straight-through Gumbel-softmax replaces REINFORCE, so the Listener's gradients reach the Speaker.
# - A distinctness loss breaks the plateau. It uses no labels, but relies on a round holding distinct meanings.
# - Both encoders end in batch norm, so in training an image sees its round.
# - The Speaker's cell state starts like its hidden state, and the Listener's scores are scaled by 20, not 10.
# - The learning rate and the entropy bonus are higher, and the rate decays.
# In tests nothing but the discrete message passes between the agents, and it depends on its image alone.
include: [../parts/referential.yaml]

nodes:
  speaker_eyes:  {batch_norm: true}
  listener_eyes: {batch_norm: true}
  speaker:       {seed_memory: true}
  listener:      {scale: 20}
  distinctness:  {use: algos/distinctness, in: {message: speaker}}

stages:
  train:
    steps: 9000
    learners:
      both:
        use: algos/bptt
        trains: [speaker_eyes, speaker, listener_eyes, ears, listener]
        rate: [0: 6e-4, 50%: 6e-4, 100%: 1e-5]
        entropy: 0.1
        in: {loss: game.cross_entropy}
        minimise: {distinctness: 1}
