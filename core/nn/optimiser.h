// Adam and SGD, with clipping by the gradient's norm. The equations are PyTorch's.
#pragma once

#include "nn/store.h"

typedef struct {
    enum { SB_ADAM, SB_SGD } optimiser;
    float rate;
    float max_norm;     // 0 for no clipping
    float weight_decay; // decoupled, as in AdamW
    float beta1, beta2, epsilon;
    float momentum;
} sb_optimiser_settings;

typedef struct sb_optimiser sb_optimiser;

// Keeps its state in the scope's store, under the scope's owner and each parameter's name. It reads
// `settings` afresh on every step.
SB_API sb_optimiser *sb_optimiser_new(sb_arena *arena, sb_scope *scope, const sb_optimiser_settings *settings,
                                      sb_entry *const *parameters, int count);

// What to pass to sb_backward.
SB_API sb_tensors sb_optimiser_leaves(const sb_optimiser *optimiser);

// Picks up the gradients of the last backward pass and returns their norm. Call it before each step.
SB_API double sb_optimiser_collect(sb_optimiser *optimiser);

// Parameters that got no gradient stay as they are, and so does their state.
SB_API void sb_optimiser_step(sb_optimiser *optimiser);
