# The discrimination game on a table of attributes or features: find the speaker's item among candidates.
include: [../parts/symbolic_data.yaml]

vars:
  candidates: 0         # 0 is the file's own trials if it has any, or else 10, or as many as there are meanings
  shared: 0             # attributes that each distractor has in common with the target

nodes:
  game:         {use: envs/referential, batch: 100, candidates: $candidates, shared: $shared, in: {source: data, scores: listener}}
  speaker_eyes: {use: agents/mlp, layers: [128], in: {input: game.target}}
  speaker:      {use: agents/speaker, cell: gru, hidden: 128, vocabulary: 16, length: 4, in: {features: speaker_eyes}}
  ears:         {use: agents/reader, cell: gru, hidden: 128, in: {message: speaker}}
  listener:     {use: agents/matcher, layers: [], in: {meaning: ears, candidates: game.candidates}}

  accuracy: {use: metrics/accuracy, in: {meaning: game.meaning, guess: game.guess, correct: game.reward}}
  topsim:   {use: metrics/topsim, in: {meaning: game.meaning, message: speaker}}
  examples: {use: metrics/examples, in: {meaning: game.meaning, message: speaker}}
  samples:  {use: metrics/samples, in: {source: data}}
  corpus:   {use: metrics/corpus, in: {meaning: game.meaning, message: speaker}}

stages:
  train:
    steps: 2000
    log: {accuracy: game.reward}
    learners:
      both:
        use: algos/bptt
        trains: [speaker_eyes, speaker, ears, listener]
        rate: [0: 2e-3, 50%: 2e-3, 100%: 1e-4]
        entropy: 0.1        # these two, and the linear listener, help most on small tables
        weight_decay: 0.1
        in: {loss: game.cross_entropy}
    evaluate:
      test:
        every: 250
        episodes: 500
        final_episodes: 10000
        set: {nodes.data.split: test, nodes.game.distractors: all}
        metrics: [accuracy, topsim, examples, samples, corpus]
