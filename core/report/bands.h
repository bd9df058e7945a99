// A comparison's learning curves: for each variant the mean over its seeds, in a band of one standard error.
#pragma once

#include "comparison.h"

typedef struct {
    char *stage, *name;
    GArray *lines; // sb_line: one for each variant that has the metric
} sb_banded_plot;

// Of sb_banded_plot, in order of first occurrence. A metric that nobody measured twice has none.
GPtrArray *sb_read_bands(const sb_comparison *comparison);
