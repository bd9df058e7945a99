# What `sabir analyze FILE` runs. `sabir run analysis/corpus corpus=FILE` writes a run folder and a report as well.
include: [../parts/language.yaml]

vars:
  corpus: ""
  end_symbol: none      # a message stops before this symbol; EGG's is 0
  speech: game.message
  metrics: [topsim, disentanglement, information, usage, lexicon, positional_lexicon]

nodes:
  game:               {use: envs/corpus, file: $corpus, end_symbol: $end_symbol}
  lexicon:            {terminal_rows: 8}
  positional_lexicon: {terminal_rows: 8}

stages:
  analyse:
    steps: 0
    evaluate:
      corpus: {episodes: 1000000000, metrics: $metrics}
