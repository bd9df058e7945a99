include: [../../../recipes/analysis/corpus.yaml]
