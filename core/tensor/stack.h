// A stack of dense layers at work. A block of rows goes through all of them while it is in cache.
#pragma once

#include <sabir/ops.h>

#include "tensor/multiply.h"

typedef struct {
    int inputs, outputs;
    const float *weight, *bias;
    sb_activation activation;
    float dropout;
    uint64_t key;
    float *y; // [rows, outputs], or NULL if no one will read it again
    // While a pass runs.
    const float *packed;
    sb_tensor *const *parameters; // the weight and bias as the tape holds them
    sb_split_sink d_weight, d_bias;
} sb_layer;

// The first `width` outputs of the last layer are pooled over each group of `items` rows. Their slopes then
// take their place in the layer's y.
typedef struct {
    int items, width; // 1 and 0 in a stack that does not pool
    float *y, *rest;  // the second may be NULL
} sb_stack_pool;

typedef struct {
    int rows, count, widest;
    size_t cost;    // of a row
    const float *x; // or NULL, and then the input is ones at `places`, [rows, ones]
    int *places;
    int ones;
    sb_stack_pool pool;
    // While a backward pass runs. A stack that pools has either or both of the first two.
    const float *dy, *d_rest;
    sb_sink dx;
    sb_layer layers[];
} sb_layer_stack;

static inline size_t sb_weight_size(const sb_layer *l) {
    return (size_t)l->inputs * l->outputs;
}

static inline bool sb_is_linear(const sb_layer *l) {
    return l->activation == SB_IDENTITY && l->dropout == 0;
}

// Small stacks run side by side, so no two may share a sink.
void sb_stacks_forward(sb_layer_stack *const *stacks, int count, bool is_recorded);
void sb_stacks_backward(sb_layer_stack *const *stacks, int count);
