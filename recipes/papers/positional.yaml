# "Learning Multi-Object Positional Relationships via Emergent Communication", at its settings: every figure and table.
# The paper gives no numbers of steps. Only `random` has a plateau to leave, so the other games stop earlier.
sweep:
  grid: {seed: 0..4}
  threads: 1
  metrics: [own_dataset/accuracy, test/accuracy, test/topsim, untrained/accuracy, test/episode_reward, test/episode_length,
            test/steps_to_episode_length]
  variants:
    # Figures 2, 4 and 5
    random:    referential/paper
    fixed:     {recipe: referential/paper, set: {dataset: fixed, stages.train.steps: 20000}}
    variation: {recipe: referential/paper, set: {dataset: variation, stages.train.steps: 20000}}
    simclr:    {recipe: referential/simclr-game, set: {stages.train.steps: 20000}}

    # Table 1. The untrained control is the same for all three Speakers.
    probe-random:    {recipe: referential/probe, needs: {speaker: random}, set: {fast: false}}
    probe-fixed:     {recipe: referential/probe, needs: {speaker: fixed}, set: &plain {fast: false, stages.control: null}}
    probe-variation: {recipe: referential/probe, needs: {speaker: variation}, set: *plain}
    etl-random:      {recipe: referential/etl, needs: {speaker: random}, set: {fast: false}}
    etl-fixed:       {recipe: referential/etl, needs: {speaker: fixed}, set: *plain}
    etl-variation:   {recipe: referential/etl, needs: {speaker: variation}, set: *plain}

    # Figures 7 and 8, and a policy that is told nothing
    language:          {recipe: placement/language, needs: {speaker: random}, set: {fast: false}}
    state:             placement/state
    cnn-feature:       placement/cnn-feature
    simclr-feature:    placement/simclr-feature
    rl-scratch:        placement/rl-scratch
    rl-scratch-update: {recipe: placement/rl-scratch-update, needs: {speaker: random}, set: {fast: false}}
    raw-pixel:         {recipe: placement/raw-pixel, grid: {seed: 0..2}}
    no-goal:           placement/no-goal
