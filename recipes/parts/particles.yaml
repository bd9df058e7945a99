# The particle world, its policy, its loss terms and its test. A recipe adds the sizes and the training.
vars: {speech: true}

nodes:
  world: {use: envs/particles, in: {force: policy.force, gaze: policy.gaze, guess: policy.guess}}
  policy:
    use: agents/pooling_policy
    speech: $speech
    act: sample   # so a test's symbols are drawn, and always hard
    in: {entities: world.entities, goal: world.goal, heard: previous channel}
  channel: {use: agents/channel, in: {message: policy.speech}}
  words:   {use: algos/vocabulary, in: {speech: policy.speech}}

  lexicon: {use: metrics/lexicon, in: {meaning: world.meaning, speech: policy.speech}}
  replay:  {use: metrics/replay, in: {bodies: world.bodies, meaning: world.meaning, labels: lexicon}}

stages:
  train:
    learners:
      all: {use: algos/bptt, trains: [policy], symbols: relaxed, max_norm: 5, in: {loss: world.error}}
    evaluate:
      test:
        every: 200
        episodes: 512
        final_episodes: 10000
        metrics: [lexicon, replay]
        log: {mean_error: world.error}
      # What is left without the words: chance, but for goals that are their holders' own.
      muted:    {episodes: 2000, set: {nodes.channel.change: mute}, log: {mean_error: world.error}}
      shuffled: {episodes: 2000, set: {nodes.channel.change: shuffle}, log: {mean_error: world.error}}
