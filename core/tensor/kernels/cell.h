// The gates of recurrent cells, one row at a time.
#pragma once

#include <sabir/ops.h>

#include "tensor/isa.h"
#include "tensor/pass.h"

typedef struct {
    size_t units;
    const float *hidden, *memory; // before the step
    float *new_hidden, *new_memory;
    float reach; // how far the state moves towards the cell's result: 1 for all the way
    // What the backward pass needs: i, f, g, o; or r, z, the state's share of n, and n; or an RNN's result.
    float *gates;

    // Forward only; each is [gates x units]. from_state includes its bias, and may be `gates`.
    const float *from_input, *input_bias, *from_state;

    // Backward only. The state's share of the gates has the same gradient as the input's, except that a GRU's
    // n is then multiplied by r.
    const float *d_new_hidden, *d_new_memory;
    sb_sink d_hidden, d_memory; // the part that bypasses the weights
    float *d_from_input;
} sb_cell_row;

// Does units [begin, end).
typedef void sb_cell_kernel(const sb_cell_row *row, size_t begin, size_t end);

typedef struct {
    sb_cell_kernel *forward[3], *backward[3]; // by sb_cell_kind
} sb_cell_kernels;

SB_DECLARE_KERNELS(sb_cell_kernels, sb_cells)
