# A dialogue: the asker must find out two of an item's three attributes, and only the answerer sees the item.
# Two answers of one symbol in four cannot describe the 64 items, so the answerer has to heed the questions.
vars: {attributes: 3, values: 4, rounds: 2}

nodes:
  data: {use: envs/attributes, attributes: $attributes, values: $values, split: all}
  game: {use: envs/dialogue, rounds: $rounds, in: {source: data, scores: guess}}

  # One round, in order. The asker is `ask`, `notes` and `guess`; the answerer is `thoughts` and `reply`.
  ask:      {use: agents/speaker, vocabulary: 4, length: 1, cell: gru, hidden: 64, in: {features: [game.task, previous notes]}}
  question: {use: agents/channel, in: {message: ask}}
  thoughts: {use: agents/memory, in: {input: [game.item, question]}}
  reply:    {use: agents/speaker, vocabulary: $values, length: 1, cell: gru, hidden: 64, in: {features: thoughts}}
  answer:   {use: agents/channel, in: {message: reply}}
  notes:    {use: agents/memory, in: {input: [game.task, ask, answer]}}
  guess:    {use: agents/classifier, layers: [64], in: {features: [game.task, notes]}}

stages:
  train:
    steps: 3000
    log: {accuracy: game.reward}
    learners:
      both:
        use: algos/bptt
        trains: [ask, thoughts, reply, notes, guess]
        rate: [0: 3e-3, 50%: 3e-3, 100%: 1e-4]
        temperature: 3
        in: {loss: game.cross_entropy}
    evaluate:
      test: {every: 250, final_episodes: 10000, log: {accuracy: game.reward}}
      # Each direction in turn carries another episode's words.
      wrong_questions: {final_episodes: 10000, set: {nodes.question.change: shuffle}, log: {accuracy: game.reward}}
      wrong_answers:   {final_episodes: 10000, set: {nodes.answer.change: shuffle}, log: {accuracy: game.reward}}
