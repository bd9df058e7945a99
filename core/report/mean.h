// A mean over seeds, and its standard error, by Welford's method.
#pragma once

#include <math.h>

typedef struct {
    int count;
    double value, squares;
} sb_seed_mean;

static inline void sb_add_seed(sb_seed_mean *mean, double value) {
    const double change = value - mean->value;
    mean->value += change / ++mean->count;
    mean->squares += change * (value - mean->value);
}

// NaN for fewer than two seeds.
static inline double sb_standard_error(sb_seed_mean mean) {
    return mean.count > 1 ? sqrt(mean.squares / (mean.count - 1) / mean.count) : NAN;
}
