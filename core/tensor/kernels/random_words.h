// Random 32-bit words, a vector at a time. Word i of a key is the same on each instruction set.
#pragma once

#include "tensor/kernels/vector.h"

#define WORD_STEP 0x9e3779b9U

typedef struct {
    vuint counters;
    uint32_t salt;
} word_stream;

// The words of `key`, which comes from sb_bits, from word `first` on. They repeat after 2^32.
INLINE word_stream words_from(uint64_t key, uint32_t first) {
    word_stream stream = {.salt = (uint32_t)(key >> 32)};
    for (uint32_t lane = 0; lane < LANES; lane++)
        stream.counters[lane] = (uint32_t)key + (first + lane) * WORD_STEP;
    return stream;
}

// Wellons's lowbias32 hash of a Weyl sequence. The salt keeps two keys from giving shifts of one sequence.
INLINE vuint next_words(word_stream *stream) {
    vuint x = stream->counters;
    stream->counters += LANES * WORD_STEP;
    x = (x ^ x >> 16 ^ stream->salt) * 0x21f0aaadU;
    x = (x ^ x >> 15) * 0x735a2d97U;
    return x ^ x >> 15;
}

// Strictly between 0 and 1.
INLINE vfloat next_uniforms(word_stream *stream) {
    return __builtin_convertvector((vint)(next_words(stream) >> 8 | 1), vfloat) * 0x1p-24F;
}
