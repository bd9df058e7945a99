# The paper's game and data, trained to learn quickly. It departs from paper.yaml in these ways:
# - Straight-through Gumbel-softmax replaces REINFORCE, so the Listener's gradients reach the Speaker.
# - A distinctness loss breaks the plateau, and is then withdrawn. It uses no labels, but relies on a round
#   holding distinct meanings.
# - Both encoders end in batch norm, so in training an image sees its round.
# - The Speaker's cell state starts like its hidden state.
# - The Listener reads a message with one linear layer, so each position must mean something by itself.
# - It matches in 32 dimensions, not 128, and its scores are scaled by 30, not 10.
# - The optimiser is AdamW with a higher, decaying rate, and the entropy bonus is higher.
# In tests nothing but the discrete message passes between the agents, and it depends on its image alone.
include: [../parts/referential.yaml]

nodes:
  speaker_eyes:  {batch_norm: true}
  listener_eyes: {batch_norm: true}
  speaker:       {seed_memory: true}
  ears:          {use: agents/mlp, layers: [64], linear_output: true}
  listener:      {width: 32, scale: 30}
  distinctness:  {use: algos/distinctness, in: {message: speaker}}

stages:
  train:
    steps: 9000
    learners:
      both:
        use: algos/bptt
        trains: [speaker_eyes, speaker, listener_eyes, ears, listener]
        rate: [0: 1.2e-3, 40%: 1.2e-3, 100%: 1e-5]
        beta2: 0.99
        weight_decay: 0.25
        entropy: 0.2
        in: {loss: game.cross_entropy}
        minimise:
          distinctness: [0: 1, 20%: 1, 35%: 0]
