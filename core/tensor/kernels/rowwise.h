// Kernels that normalise rows of `width`. Each backward kernel puts the gradient of x in `out`.
#pragma once

#include "tensor/kernels/job.h"

// For each of `width` features, the sum over a group's items of x softmax(x).
typedef struct {
    size_t items, width;
    size_t stride; // from one item to the next, in x, slopes and dx
    float *slopes; // of y by each x; may be x itself, or going forward NULL
    const float *x, *dy;
    sb_sink out; // y, or going backward dx
} sb_pooling;

typedef void sb_pooling_kernel(const sb_pooling *pooling, size_t first_group, size_t end);

typedef struct {
    sb_kernel *softmax, *softmax_backward; // of x scale; backward reads y and dy
    sb_kernel *log_softmax, *log_softmax_backward;
    sb_kernel *entropy, *entropy_backward; // backward reads x and dy[row]
    sb_kernel *cross_entropy_backward;     // reads log-probabilities y, ids and dy[row]
    sb_kernel *argmax;                     // into ids
    sb_pooling_kernel *softmax_pool, *softmax_pool_backward;
    sb_kernel *unit, *unit_backward; // backward reads x, y and dy
} sb_rowwise_kernels;

SB_DECLARE_KERNELS(sb_rowwise_kernels, sb_rowwise)
