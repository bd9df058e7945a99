// The matrix product. Each element is one chain of multiply-adds in order of depth, however the work is
// tiled or shared, so a row's result does not depend on the other rows.
#pragma once

#include "tensor/isa.h"
#include "tensor/pass.h"

// Every instruction set's panel width divides this, so it is where columns may be cut.
enum { SB_PANEL = 64 };

// Element (i, j) is data[i x down + j x across]; one of the steps is 1.
typedef struct {
    const float *data;
    size_t down, across;
} sb_matrix;

static inline sb_matrix sb_by_rows(const float *data, size_t stride) {
    return (sb_matrix){data, stride, 1};
}

static inline sb_matrix sb_transposed(const float *data, size_t stride) {
    return (sb_matrix){data, 1, stride};
}

typedef struct {
    const float *data;
    size_t size;
} sb_region;

// c = a b, plus what c holds (if c.add) or else the bias (if any).
typedef struct {
    int rows, depth, columns;
    sb_matrix a, b;
    const float *packed; // b after `pack`, or NULL
    const float *bias;
    sb_sink c;
    size_t c_stride;
    sb_region upcoming; // what the caller will use next, to be fetched into cache meanwhile
} sb_product;

static inline size_t sb_packed_size(int depth, int columns) {
    return ((size_t)columns + SB_PANEL - 1) / SB_PANEL * SB_PANEL * depth;
}

// out[i] = queries[i / each] . pool[index[i]]
typedef struct {
    const float *queries, *pool;
    const int *index;
    float *out;
    int each, depth;
} sb_pairs;

typedef struct {
    void (*multiply)(const sb_product *product);
    // Needs sb_packed_size floats, and serves only the current instruction set and precision.
    void (*pack)(float *packed, sb_matrix b, int depth, int columns);
    void (*pairs)(const sb_pairs *pairs, size_t begin, size_t end);
} sb_product_kernels;

SB_DECLARE_KERNELS(sb_product_kernels, sb_products)
