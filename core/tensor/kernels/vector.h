// The vector types of the instruction set being compiled, so that a kernel is written once.
#pragma once

#include "tensor/poison.h"

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
enum { LANES = 16, REGISTERS = 32 };
#elif defined(__AVX2__)
enum { LANES = 8, REGISTERS = 16 };
#elif defined(__aarch64__)
enum { LANES = 4, REGISTERS = 32 };
#else
enum { LANES = 4, REGISTERS = 16 };
#endif

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

// A loop over a constant range, unrolled so that the arrays that it indexes become registers. With a
// sanitizer's checks in each copy, that would take minutes to compile.
#if SB_GUARD_BYTES
#define UNROLL _Pragma("GCC unroll 1")
#elif defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif
#define UNROLLED(i, count) UNROLL for (int i = 0; (i) < (count); (i)++)

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES)));
typedef uint32_t vuint __attribute__((vector_size(4 * LANES)));

INLINE vfloat splat(float x) {
    return x - (vfloat){0};
}

INLINE vfloat load(const float *from) {
    vfloat v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(float *to, vfloat v) {
    memcpy(to, &v, sizeof v);
}

// `mask` comes from a comparison.
INLINE vfloat blend(vint mask, vfloat yes, vfloat no) {
    return (vfloat)((mask & (vint)yes) | (~mask & (vint)no));
}

// Both give b if either is NaN.
INLINE vfloat vmax(vfloat a, vfloat b) {
#if defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_max_ps(a, b);
#else
    return blend(a > b, a, b);
#endif
}

INLINE vfloat vmin(vfloat a, vfloat b) {
#if defined(__AVX512F__)
    return _mm512_min_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_min_ps(a, b);
#else
    return blend(a < b, a, b);
#endif
}

// 0, 1, 2, ...
INLINE vint lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    vint v;
    memcpy(&v, numbers, sizeof v);
    return v;
}

// The first `count` lanes, and zeros. `count` is at least 0, and may exceed LANES.
INLINE vfloat load_part(const float *from, int count) {
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps(count >= LANES ? 0xffff : (1U << count) - 1, from);
#else
    if (count >= LANES)
        return load(from);
#if defined(__AVX2__)
    return _mm256_maskload_ps(from, (__m256i)(lane_numbers() < count));
#else
    return (vfloat){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#endif
#endif
}

INLINE void store_part(float *to, vfloat v, int count) {
    if (count >= LANES) {
        store(to, v);
        return;
    }
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(to, (1U << count) - 1, v);
#else
    // Masked stores are slow on AMD's processors.
#if defined(__AVX2__)
    if (count & 4) {
        memcpy(to, &v, 4 * sizeof(float));
        v = __builtin_shufflevector(v, v, 4, 5, 6, 7, 4, 5, 6, 7);
        to += 4;
    }
#endif
    if (count & 2)
        to[0] = v[0], to[1] = v[1];
    if (count & 1)
        to[count & 2] = count & 2 ? v[2] : v[0];
#endif
}

// Every lane combined by `with`, as a tree.
INLINE float fold_lanes(vfloat v, vfloat with(vfloat, vfloat)) {
#if defined(__AVX512F__)
    v = with(v, __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7));
    v = with(v, __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15, 8, 9, 10, 11));
    v = with(v, __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13));
#elif defined(__AVX2__)
    v = with(v, __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3));
    v = with(v, __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5));
#else
    v = with(v, __builtin_shufflevector(v, v, 2, 3, 0, 1));
#endif
    return with(v, splat(v[1]))[0];
}

INLINE vfloat vadd(vfloat a, vfloat b) {
    return a + b;
}

INLINE float sum_lanes(vfloat v) {
    return fold_lanes(v, vadd);
}

INLINE float max_lanes(vfloat v) {
    return fold_lanes(v, vmax);
}
