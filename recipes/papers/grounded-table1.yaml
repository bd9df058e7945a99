# Table 1 of Mordatch and Abbeel (2017), at the paper's sizes and with its literal inputs.
include: [../particles/paper.yaml]
vars: {world: 1x2x3}

sweep:
  grid: {seed: 0..2}
  threads: 1
  metrics: [train/reward, test/reward, test/right_landmark, test/active_words, muted/reward]
  variants:
    silent:   {set: {speech: false, stages.train.steps: 3000}}
    speaking: {}
    by-sight: {set: {nodes.policy.guesses_by_sight: true, stages.train.steps: 3000}}
