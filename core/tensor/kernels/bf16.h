// Products in bfloat16. Two neighbours along the depth share one float's bits, so a product of pairs is tiled
// just like one of floats, at half the depth.
#pragma once

#include "tensor/kernels/product.h"
#include "tensor/kernels/vector.h"

#ifdef __AVX512F__
enum { HAS_BF16 = true };

// Assembly, since an intrinsic would let the compiler use the extension in code that runs without it.
INLINE vfloat add_paired_products(vfloat sum, vfloat a, vfloat b) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

// Rounds both, and puts them end to end.
INLINE vfloat narrow(vfloat first, vfloat second) {
    vfloat both;
    __asm__ volatile("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(first), "v"(second));
    return both;
}

// Rounds both, and pairs them lane by lane.
INLINE vfloat pair_lanes(vfloat first, vfloat second) {
    const vint order = lane_numbers() | (lane_numbers() + LANES) << 16;
    return (vfloat)_mm512_permutexvar_epi16((__m512i)order, (__m512i)narrow(first, second));
}
#else
enum { HAS_BF16 = false };
#define add_paired_products(sum, a, b) (sum)
#define narrow(first, second) ((first) + (second))
#define pair_lanes narrow
#endif

// The first `count` floats, up to two vectors of them, as pairs of neighbours.
INLINE vfloat load_pairs(const float *from, int count) {
    if (count >= 2 * LANES)
        return narrow(load(from), load(from + LANES));
    return narrow(load_part(from, count), count > LANES ? load_part(from + LANES, count - LANES) : splat(0));
}

// In both, x's rows are contiguous, an odd one out is paired with 0, and whole vectors are written.

// [rows, columns] -> [rows / 2, columns].
INLINE void pair_rows(float *out, size_t stride, sb_matrix x, int rows, int columns) {
    for (int row = 0; row < rows; row += 2, out += stride) {
        const float *upper = x.data + row * x.down;
        int j = 0;
        for (; j + LANES <= columns && row + 1 < rows; j += LANES)
            store(out + j, pair_lanes(load(upper + j), load(upper + x.down + j)));
        for (; j < columns; j += LANES)
            store(out + j,
                  pair_lanes(load_part(upper + j, columns - j),
                             row + 1 < rows ? load_part(upper + x.down + j, columns - j) : splat(0)));
    }
}

// [rows, columns] -> [rows, columns / 2]
INLINE void pair_columns(float *out, size_t stride, sb_matrix x, int rows, int columns) {
    for (int row = 0; row < rows; row++, out += stride) {
        const float *in = x.data + row * x.down;
        for (int j = 0; j < columns; j += 2 * LANES)
            store(out + j / 2, load_pairs(in + j, columns - j));
    }
}
