# The image referential game with the agents of Appendix A, and its tests. A recipe adds the training.
include: [shapes.yaml]

nodes:
  game:          {use: envs/referential, batch: 32, candidates: 32, in: {source: data, scores: listener}}
  speaker_eyes:  {use: agents/alexnet, in: {image: game.target}}
  speaker:       {use: agents/speaker, cell: lstm, hidden: 128, vocabulary: 5, length: 6, in: {features: speaker_eyes}}
  listener_eyes: {use: agents/alexnet, in: {image: game.candidates}}
  ears:          {use: agents/reader, cell: lstm, hidden: 256, in: {message: speaker}}
  listener:      {use: agents/matcher, scale: 10, in: {meaning: ears, candidates: listener_eyes}}

  accuracy: {use: metrics/accuracy, in: {meaning: game.meaning, guess: game.guess}}
  topsim:   {use: metrics/topsim, per_meaning: 10, compare_with: relation, in: {meaning: game.meaning, message: speaker}}
  examples: {use: metrics/examples, in: {meaning: game.meaning, message: speaker, view: game.target}}
  corpus:   {use: metrics/corpus, in: {meaning: game.meaning, message: speaker}}

stages:
  train:
    log: {accuracy: game.reward}
    # Whatever the training set, every test is on fresh random images of the held-out combinations.
    evaluate:
      test:         # among the 20 held-out combinations
        every: 1000
        episodes: 400
        final_episodes: 10000
        set: {dataset: random, nodes.data.split: test, nodes.game: {batch: 40, candidates: 20}}
        metrics: [accuracy, topsim, examples, corpus]
      among_all:    # among all 100
        every: 1000
        episodes: 100
        final_episodes: 10000
        set: {dataset: random, nodes.data.split: test, nodes.game: {batch: 20, candidates: 100, distractors: all}}
        metrics: [accuracy]
      swapped:      # against the same two shapes, exchanged
        every: 1000
        episodes: 200
        final_episodes: 10000
        set: {dataset: random, nodes.data.split: test, nodes.game: {batch: 40, candidates: 2, swap: [first, second]}}
        log: {accuracy: game.reward}
