#include <sabir/random.h>

#include "tensor/kernels/random.h"

#include <math.h>

static const uint64_t GOLDEN_STEP = 0x9e3779b97f4a7c15;

// SplitMix64's output function, a bijection.
static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

// The index is mixed before it meets the key, so that no two keys give shifts of one sequence.
static uint64_t keyed_hash(uint64_t key, uint64_t index) {
    return mix(key ^ mix((index + 1) * GOLDEN_STEP));
}

sb_random sb_seed(uint64_t seed) {
    return (sb_random){mix(mix(seed) + GOLDEN_STEP), 0};
}

// The key is mixed again, so that a child's key is none of the parent's draws.
sb_random sb_fork(sb_random parent, uint64_t label) {
    return (sb_random){keyed_hash(mix(~parent.key), label), 0};
}

sb_random sb_fork_named(sb_random parent, const char *label) {
    parent = sb_fork(parent, UINT64_MAX - 1);
    for (; *label; label++)
        parent = sb_fork(parent, (unsigned char)*label);
    return sb_fork(parent, 0);
}

uint64_t sb_bits(sb_random *random) {
    return keyed_hash(random->key, random->counter++);
}

int sb_between(sb_random *random, int low, int high) {
    SB_REQUIRE(low <= high, "sb_between: no number is from %d to %d", low, high);
    uint64_t choices = (uint64_t)((int64_t)high - low) + 1; // so few that the bias is below 2^-32
    return (int)(low + (int64_t)((unsigned __int128)sb_bits(random) * choices >> 64));
}

float sb_uniform(sb_random *random) {
    return (float)(sb_bits(random) >> 40 | 1) * 0x1p-24F;
}

float sb_normal(sb_random *random) {
    float radius = sqrtf(-2 * logf(sb_uniform(random)));
    return radius * cosf(2 * (float)M_PI * sb_uniform(random));
}

void sb_shuffle(sb_random *random, int *items, int count, int chosen) {
    SB_REQUIRE(chosen >= 0 && chosen <= count, "sb_shuffle: cannot choose %d of %d items", chosen, count);
    for (int i = 0; i < chosen; i++) {
        int j = sb_between(random, i, count - 1), item = items[j];
        items[j] = items[i];
        items[i] = item;
    }
}

static size_t draw_length(size_t done, size_t count) {
    return SB_MIN(count - done, (size_t)LONGEST_DRAW);
}

void sb_fill_uniform(sb_random *random, float *out, size_t count, float low, float high) {
    for (size_t i = 0; i < count; i += LONGEST_DRAW)
        random_kernels()->uniform(sb_bits(random), out + i, draw_length(i, count), low, high);
}

void sb_fill_normal(sb_random *random, float *out, size_t count, float deviation) {
    for (size_t i = 0; i < count; i += LONGEST_DRAW)
        random_kernels()->normal(sb_bits(random), out + i, draw_length(i, count), deviation);
}

void sb_fill_gumbel(sb_random *random, float *out, size_t count) {
    for (size_t i = 0; i < count; i += LONGEST_DRAW)
        random_kernels()->gumbel(sb_bits(random), out + i, draw_length(i, count));
}

void sb_add_pixel_noise(sb_random *random, uint8_t *pixels, size_t count, float deviation) {
    SB_REQUIRE(deviation >= 0 && deviation <= SB_MAX_PIXEL_NOISE,
               "the deviation of pixel noise must be from 0 to %d, not %g", SB_MAX_PIXEL_NOISE, deviation);
    for (size_t i = 0; i < count; i += LONGEST_DRAW)
        random_kernels()->pixel_noise(sb_bits(random), pixels + i, draw_length(i, count), deviation);
}
