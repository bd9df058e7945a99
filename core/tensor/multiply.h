// Matrix products that are shared between threads.
#pragma once

#include "tensor/kernels/product.h"

// Does nothing if c.data is NULL. Exported for the benchmark.
SB_API void sb_multiply(const sb_product *product);

// In a backward function: the transpose of a weight, packed for sb_product once in each pass.
const float *sb_packed_transpose(const sb_tensor *weight);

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
