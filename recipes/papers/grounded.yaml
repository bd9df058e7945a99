# The other experiments of Mordatch and Abbeel (2017), all with the small policy and the aids of particles/fast.yaml.
sweep:
  grid: {seed: 0..4}
  threads: 1
  metrics: [test/reward, test/right_landmark, test/final_distance, test/active_words, test/purity]
  variants:
    # Word counts, lexicons and word order. The last is also tested in unseen worlds.
    1x1x3: particles/fast
    1x2x3: {recipe: particles/fast, set: {world: 1x2x3}}
    3x3x3: particles/unseen

    1x2x3-silent:     {recipe: particles/fast, set: {world: 1x2x3, speech: false}}
    one-landmark:     particles/one_landmark
    small-vocabulary: {recipe: particles/small_vocabulary, set: {world: 1x2x3}}

    # Strategies without words, and the same worlds without the cue
    pointing:   particles/pointing
    guiding:    particles/guiding
    pushing:    particles/pushing
    unseen-cue: {recipe: particles/pointing, set: {cue: []}}
    no-contact: {recipe: particles/pushing, set: {cue: 0}}
