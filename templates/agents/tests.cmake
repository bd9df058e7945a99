# Run these with: ctest --test-dir build --output-on-failure
add_test(NAME check COMMAND Sabir::program check @KIND@/@NAME@ ${PROJECT_SOURCE_DIR}/recipe.yaml)

# Guessing among the 10 candidates would give 0.1.
sabir_add_test(learns recipe.yaml METRIC test/accuracy AT_LEAST 0.5)
