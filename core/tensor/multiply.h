// Matrix products that are shared between threads.
#pragma once

#include "tensor/kernels/product.h"

// Does nothing if c.data is NULL. Exported for the benchmark.
SB_API void sb_multiply(const sb_product *product);

// A weight [inputs, outputs], packed for sb_product. The weight of an op on the tape cannot change before the
// backward pass ends, so with `is_recorded` one packing serves until then.
const float *sb_packed_weight(const float *weight, int inputs, int outputs, bool is_recorded);

// In a backward function: the same for its transpose.
const float *sb_packed_transpose(const float *weight, int inputs, int outputs);

// With fewer rows than this for each, threads share every product instead of the rows.
enum { SB_LEAST_ROWS = 48 };

// A gradient that several parts of a job add to. All but part 0 have sums of their own, which stay in their
// own caches from one op to the next.
typedef struct {
    sb_sink first; // NULL data if the pass has no use for it
    float *others;
    size_t stride;
    int begun; // how many of the others hold something
} sb_split_sink;

// Each of the parts must fill its sink. Call sb_join_grad when they have.
sb_split_sink sb_split_grad(sb_tensor *x, int parts);
void sb_join_grad(sb_tensor *x);

// `again` if the part has written to it in this job.
static inline sb_sink sb_part_sink(sb_split_sink split, int part, bool again) {
    if (!part || !split.first.data)
        return (sb_sink){split.first.data, split.first.add || again};
    return (sb_sink){split.others + (part - 1) * split.stride, part <= split.begun || again};
}

// Puts the sum of dy's rows in a bias's sink.
void sb_put_bias_grad(sb_sink sink, const float *dy, int rows, int outputs);

// One use of y = x weight + bias.
typedef struct {
    int rows;
    const float *x; // [rows, inputs], or NULL
    const int *ids; // [rows], in place of one-hot x, or NULL; with neither, x is zeros
    const float *dy;
} sb_use;

// In a backward function: adds the use's gradients to the weight and bias. With `defer`, the work may wait
// for the end of the pass, to make one deep product of many shallow ones; dy must last until then.
void sb_add_weight_grads(sb_tensor *weight, sb_tensor *bias, sb_use use, bool defer);

static inline int sb_panels(int columns) {
    return columns / SB_PANEL + (columns % SB_PANEL > 0);
}

// The first column of a panel, or the end of the last.
static inline int sb_panel_start(int panel, int columns) {
    return (int)SB_MIN((int64_t)panel * SB_PANEL, columns);
}
