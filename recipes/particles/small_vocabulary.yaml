# A hard limit on the vocabulary, in place of the soft penalty. Silence is one of the symbols.
include: [$base.yaml]
vars: {base: fast, world: 3x3x3, vocabulary: 3}

nodes:
  policy: {vocabulary: $vocabulary}

stages: {train: {learners: {all: {maximise: null}}}}
