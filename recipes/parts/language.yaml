# Language metrics of `speaker`, about `game.meaning`. An evaluation names those that it wants under `metrics`.
vars:
  meaning_distance: hamming     # for TopSim; or manhattan, euclidean, cosine
  message_distance: edit        # or normalised_edit, hamming
  speech: speaker               # the wire that carries the messages

nodes:
  topsim:             {use: metrics/topsim, meaning_distance: $meaning_distance, message_distance: $message_distance, in: {meaning: game.meaning, message: $speech}}
  disentanglement:    {use: metrics/disentanglement, in: {meaning: game.meaning, message: $speech}}
  information:        {use: metrics/information, in: {meaning: game.meaning, message: $speech}}
  usage:              {use: metrics/usage, in: {meaning: game.meaning, message: $speech}}
  lexicon:            {use: metrics/npmi, in: {meaning: game.meaning, message: $speech}}
  positional_lexicon: {use: metrics/npmi, by_position: true, in: {meaning: game.meaning, message: $speech}}
