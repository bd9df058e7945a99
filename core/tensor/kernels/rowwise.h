// Kernels that normalise rows of `width`. Each backward kernel puts the gradient of x in `out`.
#pragma once

#include "tensor/kernels/job.h"

typedef struct {
    sb_kernel *softmax, *softmax_backward; // of x scale; backward reads y and dy
    sb_kernel *log_softmax, *log_softmax_backward;
    sb_kernel *entropy, *entropy_backward;           // backward reads x and dy[row]
    sb_kernel *cross_entropy_backward;               // reads log-probabilities y, ids and dy[row]
    sb_kernel *argmax;                               // into ids
    sb_kernel *softmax_pool, *softmax_pool_backward; // over `items`; backward reads x, y and dy
    sb_kernel *unit, *unit_backward;                 // backward reads x, y and dy
} sb_rowwise_kernels;

SB_DECLARE_KERNELS(sb_rowwise_kernels, sb_rowwise)
