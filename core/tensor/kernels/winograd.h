// Winograd's minimal filtering in one dimension (Lavin and Gray, 2016): a filter of r taps gives
// `points` - r + 1 outputs for `points` products. The points are 0, then pairs +a and -a, then infinity.
// With one point and one tap, each transform is the identity.
#pragma once

#include "tensor/kernels/conv_common.h"

// On random data, 6, 8 and 10 points magnify rounding errors 2.2, 4.5 and 11 times.
enum { MOST_POINTS = 10, MOST_POINTS_IN_BF16 = 6 };

// Calls `function` with the number of points as a constant.
#define WITH_POINTS(points, function, ...)      \
    ((points) == 1   ? function(1, __VA_ARGS__) \
     : (points) == 6 ? function(6, __VA_ARGS__) \
     : (points) == 8 ? function(8, __VA_ARGS__) \
                     : function(MOST_POINTS, __VA_ARGS__))

INLINE int point_pairs(int points) {
    return (points - 1) / 2;
}

// Exact in binary, and spread about 1 so as to keep rounding errors small.
INLINE float pair_value(int points, int pair) {
    static const float values[][4] = {{0.625F, 1.5F}, {0.5F, 1, 2}, {0.4375F, 0.75F, 1.25F, 2.5F}};
    return values[(points - 6) / 2][pair];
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

// The transpose of points_to_output. `grads` is filled up to `points` with zeros; `last` is its last output.
INLINE void grads_to_points(int points, const vfloat *grads, vfloat last, vfloat *at) {
    at[points - 1] = last;
    at[0] = grads[0];
    UNROLLED (pair, point_pairs(points)) {
        float a = pair_value(points, pair);
        vfloat even = grads[points - 2], odd = grads[points - 1];
        UNROLLED (i, point_pairs(points)) {
            even = grads[points - 4 - 2 * i] + a * a * even;
            odd = grads[points - 3 - 2 * i] + a * a * odd;
        }
        at[2 * pair + 1] = even + a * odd;
        at[2 * pair + 2] = even - a * odd;
    }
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
