// Bulk random draws. Value i depends on `key` and i alone; `count` is at most LONGEST_DRAW.
#pragma once

#include "tensor/isa.h"

enum { LONGEST_DRAW = 1 << 24 };

typedef struct {
    void (*uniform)(uint64_t key, float *out, size_t count, float low, float high);
    void (*normal)(uint64_t key, float *out, size_t count, float deviation);
    void (*gumbel)(uint64_t key, float *out, size_t count);
    void (*pixel_noise)(uint64_t key, uint8_t *pixels, size_t count, float deviation);
} random_kernel_table;

SB_DECLARE_KERNELS(random_kernel_table, random_kernels)
