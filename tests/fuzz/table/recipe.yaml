# The least that reads a source's views and meanings.
nodes:
  data:     {use: envs/table, split: all}
  game:     {use: envs/referential, batch: 4, in: {source: data, scores: listener}}
  eyes:     {use: agents/mlp, layers: [1], in: {input: game.target}}
  looks:    {use: agents/mlp, layers: [1], in: {input: game.candidates}}
  listener: {use: agents/matcher, width: 1, layers: [], in: {meaning: eyes, candidates: looks}}
  samples:  {use: metrics/samples, count: 4, in: {source: data}}
stages:
  look: {steps: 0, evaluate: {test: {episodes: 4, metrics: [samples], log: {accuracy: game.reward}}}}
