// The inner loops of optimisers and initialisers.
#pragma once

#include "tensor/isa.h"

// One update of a run of parameters, with its bias corrections folded into the factors.
typedef struct {
    float gradient_scale; // from clipping
    float shrink;         // 1 - rate x weight decay
    float step_size;
    float beta1, beta2; // beta1 is also SGD's momentum
    float root_scale;   // 1 / sqrt(1 - beta2^t)
    float epsilon;
} sb_update;

typedef struct {
    double (*sum_of_squares)(const float *x, size_t count);
    void (*adam)(const sb_update *update, float *x, const float *gradient, float *mean, float *square,
                 size_t count);
    void (*sgd)(const sb_update *update, float *x, const float *gradient, float *velocity, size_t count);
    void (*orthonormalise)(float *vectors, size_t count, size_t length); // [count, length], in place
} sb_nn_kernels;

SB_DECLARE_KERNELS(sb_nn_kernels, nn_kernels)
