# referential/fast.yaml, the transfer of its language, and what each of its departures from the paper buys.
include: [../referential/fast.yaml]

sweep:
  grid: {seed: 0..4}
  threads: 1
  metrics: [test/accuracy, among_all/accuracy, swapped/accuracy, test/topsim]
  variants:
    fast: {}
    etl:  {recipe: referential/etl, needs: {speaker: fast}, set: {stages.control: null}}

    # Each puts one thing back as the paper has it.
    reinforce:       {set: {stages.train.learners.both: {use: algos/reinforce, baseline: leave_one_out, entropy: 0.1}}}
    no-distinctness: {set: {stages.train.learners.both.minimise: null}}
    no-batch-norm:   {set: {nodes.speaker_eyes.batch_norm: false, nodes.listener_eyes.batch_norm: false}}
    empty-memory:    {set: {nodes.speaker.seed_memory: false}}
    lstm-reader:     {set: {nodes.ears: {use: agents/reader, hidden: 256}}}
    wide-matcher:    {set: {nodes.listener: {width: 128, scale: 10}}}
    plain-adam:      {set: {stages.train.learners.both: {rate: 3e-5, beta2: 0.999, weight_decay: 0, entropy: 0.01}}}
