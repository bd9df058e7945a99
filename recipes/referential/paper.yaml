# The referential game at the paper's settings: REINFORCE for the Speaker, cross-entropy for the Listener.
# The agents first learn the four relations and nothing else (12.5% in training), and leave that plateau
# after some 20,000 steps.
include: [../parts/referential.yaml]

stages:
  train:
    steps: 80000
    learners:
      speaking:
        use: algos/reinforce
        trains: [speaker_eyes, speaker]
        rate: 3e-5
        entropy: 0.01
        baseline: batch_mean
        in: {reward: game.reward}
      listening:
        use: algos/bptt
        trains: [listener_eyes, ears, listener]
        rate: 3e-5
        in: {loss: game.cross_entropy}
    evaluate:
      own_dataset:  # the held-out combinations, drawn as the training set is (Figure 2a)
        every: 1000
        episodes: 400
        final_episodes: 10000
        set: {nodes.data.split: test, nodes.game: {batch: 40, candidates: 20}}
        log: {accuracy: game.reward}
