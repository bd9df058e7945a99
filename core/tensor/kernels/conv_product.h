// The matrix product of a convolution, whose left factor is read in place, as overlapping windows.
#pragma once

#include "tensor/kernels/conv_common.h"

enum { MOST_VECTORS = 3 };

// Channels go in groups of three vectors, then of two; one is left alone only if it is the only one.
INLINE int group_vectors(int depth, int channel) {
    int left = (depth - channel) / LANES;
    return left == 4 ? 2 : SB_MIN(left, MOST_VECTORS);
}

// out[row][vector] is the sum over runs and steps of a[row][run][step] x b[run][step][vector]. A factor is a
// float or, in bf16, a pair of values that are summed over too.
typedef struct {
    int rows, runs, steps, vectors;
    const char *a;
    ptrdiff_t row_stride, run_stride, step_stride; // of `a`, in bytes
    const float *b;
    float *out;
    ptrdiff_t out_stride;
    bool adds, in_bf16;
} conv_product;

#define conv_multiply SB_FOR_ISA(conv_multiply)
void conv_multiply(const conv_product *product);
