// Counter-based random streams. A stream is a plain value: copy it to replay it, fork it to get an
// independent one. Nothing here is shared, so any thread may draw from a stream of its own.
#pragma once

#include <sabir/base.h>

typedef struct {
    uint64_t key, counter;
} sb_random;

SB_API sb_random sb_seed(uint64_t seed);

// A new stream, which depends on the parent's key and the label but not on what the parent has drawn.
SB_API sb_random sb_fork(sb_random parent, uint64_t label);
SB_API sb_random sb_fork_named(sb_random parent, const char *label);

SB_API uint64_t sb_bits(sb_random *random);
SB_API int sb_between(sb_random *random, int low, int high); // both ends included
SB_API float sb_uniform(sb_random *random);                  // strictly between 0 and 1
SB_API float sb_normal(sb_random *random);

// Moves a uniform sample of `chosen` of the `count` items to the front, in random order.
SB_API void sb_shuffle(sb_random *random, int *items, int count, int chosen);

// Bulk draws, in vector code. All values are finite.
SB_API void sb_fill_uniform(sb_random *random, float *out, size_t count, float low, float high);
SB_API void sb_fill_normal(sb_random *random, float *out, size_t count, float deviation);
SB_API void sb_fill_gumbel(sb_random *random, float *out, size_t count);

#define SB_MAX_PIXEL_NOISE 4096 // the largest deviation

// Adds independent N(0, deviation) noise to each byte, rounded and clamped to [0, 255].
SB_API void sb_add_pixel_noise(sb_random *random, uint8_t *pixels, size_t count, float deviation);
