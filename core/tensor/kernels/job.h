// The arguments of the kernels that go over elements or rows. Each kernel says which fields it reads.
#pragma once

#include "tensor/isa.h"
#include "tensor/pass.h"

// What handling one element costs, in the multiply-adds of sb_parallel.
enum { SB_COPY_COST = 8, SB_EXP_COST = 32 };

typedef struct {
    sb_sink out;
    const float *x, *y, *dy;
    size_t width;
    union {
        struct {
            size_t out_stride, x_stride;
        };
        struct {
            uint64_t key; // of the dropout draws
            size_t first; // x[0]'s place among them
        };
        struct {
            size_t items;
            int *ids;
        };
    };
    float scale, offset, dropout;
    int function;
} sb_job;

typedef void sb_kernel(const sb_job *job, size_t begin, size_t end);
