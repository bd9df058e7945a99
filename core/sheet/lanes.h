// Sixteen bytes of text at a time.
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum { LANES = 16 };

#define LANES_OF(type) type __attribute__((vector_size(LANES)))
typedef LANES_OF(int8_t) lanes;

static inline lanes lanes_at(const void *text) {
    lanes loaded;
    memcpy(&loaded, text, sizeof loaded);
    return loaded;
}

// A bit for each lane of a comparison.
static inline uint64_t bits_of(lanes matches) {
#ifdef __x86_64__
    return (unsigned)_mm_movemask_epi8((__m128i)matches);
#else
    const LANES_OF(uint64_t) sums =
        ((LANES_OF(uint64_t))matches & 0x8040201008040201) * 0x0101010101010101 >> 56;
    return sums[0] | sums[1] << 8;
#endif
}
