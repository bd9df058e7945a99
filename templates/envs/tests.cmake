# Run these with: ctest --test-dir build --output-on-failure
add_test(NAME check COMMAND Sabir::program check @KIND@/@NAME@ ${PROJECT_SOURCE_DIR}/recipe.yaml)

# With no guide, a walker stops at the goal 1 time in 5.
sabir_add_test(learns recipe.yaml METRIC test/episode_reward AT_LEAST 0.5)
