# Run these with: ctest --test-dir build --output-on-failure
add_test(NAME check COMMAND Sabir::program check @KIND@/@NAME@ ${PROJECT_SOURCE_DIR}/recipe.yaml)

# Of 16 symbols drawn at random by an untrained speaker, about 1 in 16 repeats the one before.
sabir_add_test(at_chance recipe.yaml stages.train.steps=0 nodes.speaker.act=sample
               METRIC test/repetition AT_LEAST 0.04 AT_MOST 0.1)
