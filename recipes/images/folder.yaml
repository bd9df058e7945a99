# The referential game on a folder of images:  sabir run recipes/images/folder.yaml data=FOLDER
# The listener must find the speaker's class among others, and by default it sees another image of that class.
vars:
  data: ""              # a sub-folder for each class, or a CSV file of attributes beside the images
  dataset: random       # fixed, variation or random: how far the two agents' views differ
  side: 0               # 0 suits the size to the images
  candidates: 0         # 0 is 10, or as many as there are classes
  split_seed: $seed

nodes:
  data:          {use: envs/images, path: $data, dataset: $dataset, side: $side, split: train, split_seed: $split_seed}
  game:          {use: envs/referential, batch: 60, candidates: $candidates, in: {source: data, scores: listener}}
  speaker_eyes:  {use: agents/alexnet, batch_norm: true, in: {image: game.target}}
  speaker:       {use: agents/speaker, cell: gru, hidden: 128, vocabulary: 16, length: 3, in: {features: speaker_eyes}}
  listener_eyes: {use: agents/alexnet, batch_norm: true, in: {image: game.candidates}}
  ears:          {use: agents/reader, cell: gru, hidden: 128, in: {message: speaker}}
  listener:      {use: agents/matcher, scale: 10, in: {meaning: ears, candidates: listener_eyes}}
  distinctness:  {use: algos/distinctness, in: {message: speaker}}

  accuracy: {use: metrics/accuracy, in: {meaning: game.meaning, guess: game.guess, correct: game.reward}}
  examples: {use: metrics/examples, in: {meaning: game.meaning, message: speaker, view: game.target}}
  samples:  {use: metrics/samples, in: {source: data}}
  corpus:   {use: metrics/corpus, in: {meaning: game.meaning, message: speaker}}

stages:
  train:
    steps: 3000
    log: {accuracy: game.reward}
    learners:
      both:
        use: algos/bptt
        trains: [speaker_eyes, speaker, listener_eyes, ears, listener]
        rate: [0: 1e-3, 50%: 1e-3, 100%: 1e-5]
        entropy: 0.02
        in: {loss: game.cross_entropy}
        # Early on it keeps similar classes from settling on one message; later it would only split classes up.
        minimise: {distinctness: [0: 0.3, 25%: 0.3, 50%: 0]}
    evaluate:
      test:
        every: 250
        episodes: 600
        final_episodes: 10000
        set: {nodes.data.split: test, nodes.game.distractors: all}
        metrics: [accuracy, examples, samples, corpus]
