// How much memory is in use, and how much may be.
#pragma once

#include <sabir/base.h>

// The bytes that the arena has handed out since it was made or reset.
SB_API size_t sb_arena_size(const sb_arena *arena);

// The most bytes for each of these: the model with its optimisers, a batch's activations, and a rollout.
SB_API size_t sb_memory_limit(void);

// To word a refusal: "... pass " SB_MEMORY_LIMIT "; ...", with sb_gib(sb_memory_limit()).
#define SB_MEMORY_LIMIT "the limit of %g GiB (SABIR_MEMORY_GIB)"

static inline double sb_gib(size_t bytes) {
    return (double)bytes / (1 << 30);
}
