# Which aids does one word for each colour need, in 1x1x3? Each variant after `fewest` differs from it.
include: [../particles/fast.yaml]
vars: {hears_itself: true}

sweep:
  grid: {seed: 0..4}
  threads: 1
  metrics: [test/one_word_each/landmark, test/right_landmark, test/active_words, test/purity]
  variants:
    fewest:           {}
    no-nearness:      {set: {nearness: false}}
    no-colour-guess:  {set: {topic: [action, location, addressee]}}
    no-noise:         {set: {training_noise: 0}}
    no-entropy-bonus: {set: {entropy: 0}}
    full-penalties:   {set: {utterance_cost: 0.02, word_reward: 0.05}}
