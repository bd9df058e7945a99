// Kernels of arithmetic, sums and copies.
#pragma once

#include <sabir/ops.h>

#include "tensor/kernels/job.h"

// The values of sb_job.function, after those of sb_activation.
enum { SB_EXP = SB_SIGMOID + 1, SB_LOG, SB_SQUARE };

typedef struct {
    // Over elements.
    sb_kernel *apply;  // out = function(x), then dropout
    sb_kernel *slope;  // out = dy x the slope of `apply`, found from y, or from x for SB_LOG and SB_SQUARE
    sb_kernel *affine; // out = x scale + offset
    sb_kernel *add;    // out = x + y scale
    sb_kernel *mul;    // out = x y

    // Over rows of `width`.
    sb_kernel *add_row, *mul_row; // as above, with one row of y for all
    sb_kernel *scale_rows;        // out = x y[row]
    sb_kernel *dot_rows;          // out[row] = x . y
    sb_kernel *copy_rows;         // out = x, each with its own stride
    sb_kernel *sum_items;         // [rows, items, width] -> [rows, width]
    sb_kernel *repeat_items;      // [rows, width] -> [rows, items, width]
    // Each row has `items` ids, which name rows of a table.
    sb_kernel *look_up;      // out = y (one row, or NULL) + those rows of x
    sb_kernel *look_up_back; // those rows of out += dy

    // sums += each row of x.
    void (*add_columns)(float *sums, const float *x, size_t stride, size_t rows, size_t width);
    // Row ids[i] of table += row i of x. Both have the same stride.
    void (*scatter)(float *table, const int *ids, const float *x, size_t stride, size_t rows, size_t width);
} sb_pointwise_kernels;

SB_DECLARE_KERNELS(sb_pointwise_kernels, sb_pointwise)
