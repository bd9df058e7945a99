// The parts of sb_verify_plugin. Each fails the process on finding a fault.
#pragma once

#include "runtime/experiment.h"

void sb_verify_tables(sb_loaded loaded);

// All that sb_send leaves unchecked for speed: finite reals, and integers within their ranges.
void sb_verify_values(const sb_output *output, const sb_message *message);

typedef struct {
    int agreed;    // parameters and wires whose gradient finite differences confirm
    int undecided; // those for which they give no steady answer
} sb_gradient_tally;

void sb_verify_gradients(sb_node *node, sb_gradient_tally *tally);

// Few, for speed, and unlike any axis that a recipe is likely to have.
enum { SB_ODD_ROWS = 7 };

// A message's tensors, as an array of their addresses; any but the first may hold NULL.
#define SB_PARTS(message) \
    { &(message)->value, &(message)->lengths, &(message)->log_probs, &(message)->relaxed, &(message)->index }
enum { SB_PART_COUNT = 5 };

static inline size_t sb_bytes_of(const sb_tensor *x) {
    return x->size * sb_dtype_size(x->dtype);
}
