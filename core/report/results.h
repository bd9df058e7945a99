// A comparison's final metrics. A table is an array of rows of strings, with the headings first.
#pragma once

#include "comparison.h"

// For people: each variant's labels, "mean ± standard error" of each of the comparison's metrics, and its
// seeds.
json_t *sb_results_table(const sb_comparison *comparison);

// For programs: a row for each variant and each metric that it has, in full precision.
json_t *sb_long_results_table(const sb_comparison *comparison);
