# A Speaker from the referential game. The recipe wires its eyes to an image, and a stage loads its weights.
vars:
  speaker: ""           # a run folder
  fast: true            # false if that run is of paper.yaml, whose Speaker lacks these two options

nodes:
  speaker_eyes: {use: agents/alexnet, batch_norm: $fast}
  speaker:      {use: agents/speaker, seed_memory: $fast, in: {features: speaker_eyes}}

stages:
  train:
    load:
      speaker:
        from: $speaker
        nodes: [speaker_eyes, speaker]
        made_by: sabir run referential/fast seed=$split_seed --out runs/speaker, then add speaker=runs/speaker
