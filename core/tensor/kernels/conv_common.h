// What the forward and backward passes of a convolution share.
#pragma once

#include "tensor/kernels/conv.h"
#include "tensor/kernels/vector.h"

// The fewest pieces, of sizes that differ by one at most, the longer ones first.
typedef struct {
    int size, longer_until;
} even_cuts;

INLINE even_cuts cut_evenly(int count, int longest) {
    int pieces = (count + longest - 1) / longest, size = count / pieces;
    return (even_cuts){size, count % pieces * (size + 1)};
}

INLINE int piece_at(even_cuts cuts, int start) {
    return cuts.size + (start < cuts.longer_until);
}

// Lays out a workspace: returns where `count` more floats start, on a cache line of their own.
INLINE size_t reserve(size_t *used, size_t count) {
    size_t start = *used;
    *used += (count + 15) / 16 * 16;
    return start;
}

// A map's channels, in whole vectors.
INLINE int depth_of(conv_map map) {
    return round_up(map.channels, LANES);
}

// Of a map whose pixels are whole vectors.
INLINE size_t deep_size(conv_map map) {
    return (size_t)map.height * map.width * depth_of(map);
}

// Hides where a pointer came from, or gcc keeps an offset for each address in a tile, and runs out of
// registers.
INLINE void *opaque(const void *pointer) {
    __asm__("" : "+r"(pointer));
    return (void *)pointer;
}

// Into the second-level cache. Its callers are INLINE too, or gcc drops them as having no effect.
INLINE void prefetch(const void *start, size_t size) {
    for (size_t i = 0; i < size; i += 64)
        __builtin_prefetch((const char *)start + i, 0, 2);
}

// Pixels stay whole numbers, and the weights are scaled instead.
INLINE float input_scale(const conv_layer *layer) {
    return layer->reads_bytes ? 1.F / 255 : 1;
}

INLINE vfloat load_bytes(const uint8_t *from) {
#if defined(__AVX512F__)
    vint whole = (vint)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
#elif defined(__AVX2__)
    vint whole = (vint)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
#else
    typedef uint8_t vbyte __attribute__((vector_size(16)));
    typedef uint16_t vhalf __attribute__((vector_size(16)));
    uint32_t four;
    memcpy(&four, from, sizeof four);
    vhalf halves = (vhalf)__builtin_shufflevector((vbyte)(vuint){four}, (vbyte){0}, 0, 16, 1, 17, 2, 18, 3,
                                                  19, 4, 20, 5, 21, 6, 22, 7, 23);
    vint whole = (vint)__builtin_shufflevector(halves, (vhalf){0}, 0, 8, 1, 9, 2, 10, 3, 11);
#endif
    return __builtin_convertvector(whole, vfloat);
}

// The first `count` values from row[at] on, and zeros. `count` is from 1 to LANES.
INLINE vfloat load_input(const void *row, bool bytes, ptrdiff_t at, int count) {
    if (!bytes)
        return load_part((const float *)row + at, count);
    if (count == LANES)
        return load_bytes((const uint8_t *)row + at);
    uint8_t some[LANES] = {0};
    memcpy(some, (const uint8_t *)row + at, count);
    return load_bytes(some);
}

INLINE size_t input_value_size(const conv_layer *layer) {
    return layer->reads_bytes ? 1 : sizeof(float);
}

INLINE size_t input_size(const conv_layer *layer) {
    return map_size(layer->in) * input_value_size(layer);
}

// Row y of a layer's input, or NULL if it is padding.
INLINE const void *input_row(const conv_layer *layer, const void *input, int64_t y) {
    size_t row_size = (size_t)layer->in.width * layer->in.channels * input_value_size(layer);
    return y >= 0 && y < layer->in.height ? (const char *)input + y * row_size : NULL;
}

typedef uint16_t vwinner __attribute__((vector_size(2 * LANES)));

INLINE void store_winners(uint16_t *to, vint winners) {
    vwinner narrow = __builtin_convertvector(winners, vwinner);
    memcpy(to, &narrow, sizeof narrow);
}

INLINE vint load_winners(const uint16_t *from) {
    vwinner narrow;
    memcpy(&narrow, from, sizeof narrow);
#if defined(__AVX512F__)
    return (vint)_mm512_cvtepu16_epi32((__m256i)narrow);
#elif defined(__AVX2__)
    return (vint)_mm256_cvtepu16_epi32((__m128i)narrow);
#else
    return __builtin_convertvector(narrow, vint);
#endif
}
