// Winograd's minimal filtering in one dimension (Lavin and Gray, 2016): a filter of r taps gives
// `points` - r + 1 outputs for `points` products. The points are 0, then pairs +a and -a, then infinity.
// With one point and one tap, each transform is the identity.
#pragma once

#include "tensor/kernels/conv_common.h"

enum { MOST_POINTS = 8 };

INLINE int point_pairs(int points) {
    return (points - 1) / 2;
}

// Exact in binary, and spread about 1 so as to keep rounding errors small.
INLINE float pair_value(int points, int pair) {
    return points == 6 ? (pair ? 1.5F : 0.625F) : (float)(1 << pair) / 2;
}

// The product of (x^2 - a^2) over all pairs but `skipped`, applied to `in` as a filter.
INLINE void filter_by_pairs(int points, int skipped, const vfloat *in, vfloat *out) {
    UNROLLED (i, points)
        out[i] = in[i];
    UNROLLED (pair, point_pairs(points)) {
        float a = pair_value(points, pair);
        UNROLLED (i, points - 2)
            out[i] = pair == skipped ? out[i] : out[i + 2] - a * a * out[i];
    }
}

INLINE void inputs_to_points(int points, const vfloat *in, vfloat *at) {
    vfloat filtered[MOST_POINTS];
    UNROLLED (pair, point_pairs(points)) {
        filter_by_pairs(points, pair, in, filtered);
        at[2 * pair + 1] = filtered[2] + pair_value(points, pair) * filtered[1];
        at[2 * pair + 2] = filtered[2] - pair_value(points, pair) * filtered[1];
    }
    filter_by_pairs(points, -1, in, filtered);
    at[0] = filtered[0];
    if (points > 1)
        at[points - 1] = filtered[1];
}

// Output `index` of `outputs`, from the products at each point.
INLINE vfloat points_to_output(int points, const vfloat *at, int index, int outputs) {
    vfloat sum = index == 0 ? at[0] : points > 1 && index == outputs - 1 ? at[points - 1] : splat(0);
    UNROLLED (pair, point_pairs(points)) {
        float power = 1;
        UNROLLED (i, index)
            power *= pair_value(points, pair);
        vfloat plus = at[2 * pair + 1], minus = at[2 * pair + 2];
        sum += power * (index % 2 ? plus - minus : plus + minus);
    }
    return sum;
}

INLINE double point_value(int points, int point) {
    return point == 0 ? 0 : (point % 2 ? 1. : -1.) * pair_value(points, (point - 1) / 2);
}

// What `tap` of `taps` adds to the filter at `point`.
INLINE double tap_share(int points, int point, int tap, int taps) {
    if (point == points - 1)
        return tap == taps - 1;
    double share = 1;
    for (int i = 0; i < tap; i++)
        share *= point_value(points, point);
    for (int other = 0; other < points - 1; other++)
        if (other != point)
            share /= point_value(points, point) - point_value(points, other);
    return share;
}
