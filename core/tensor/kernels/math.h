// Vector functions, each within a few units in the last place. NaN gives NaN.
#pragma once

#include "tensor/kernels/vector.h"

// x = whole x ln 2 + r. Returns e^r - 1, and in *exponent, `whole` as an integer.
INLINE vfloat reduce_exp(vfloat x, vfloat *whole, vint *exponent) {
    const vfloat rounder = splat(0x1.8p23F);
    vfloat shifted = x * 1.44269504F + rounder;
    *whole = shifted - rounder;
    *exponent = (vint)((vuint)shifted - (vuint)rounder);
    vfloat r = x - *whole * 0.693359375F + *whole * 2.12194440e-4F;
    vfloat p = r * 1.3933641e-3F + 8.3691484e-3F;
    p = p * r + 4.1666466e-2F;
    p = p * r + 1.6666505e-1F;
    p = p * r + 0.5F;
    return p * (r * r) + r;
}

INLINE vfloat power_of_two(vint exponent) {
    return (vfloat)(((vuint)exponent + 127) << 23);
}

INLINE vfloat vexp(vfloat x) {
    vfloat whole;
    vint exponent;
    vfloat y = reduce_exp(vmin(splat(89), vmax(splat(-105), x)), &whole, &exponent) + 1;
#ifdef __AVX512F__
    return _mm512_scalef_ps(y, whole);
#else
    // In two halves, so that the result can overflow and underflow.
    return y * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
#endif
}

// e^x - 1, for x <= 0.
INLINE vfloat vexpm1_negative(vfloat x) {
    vfloat whole;
    vint exponent;
    vfloat y = reduce_exp(vmax(splat(-20), x), &whole, &exponent), scale = power_of_two(exponent);
    return y * scale + (scale - 1);
}

INLINE vfloat vtanh(vfloat x) {
    vint sign = (vint)x & INT32_MIN;
    vfloat e = vexpm1_negative(-2 * (vfloat)((vint)x ^ sign));
    return (vfloat)(((vint)(e / (e + 2)) & INT32_MAX) | sign);
}

INLINE vfloat vsigmoid(vfloat x) {
    return 1 / (1 + vexp(-x));
}

// For x that is positive, finite and not denormal.
INLINE vfloat vlog_normal(vfloat x) {
    // x = 2^exponent x m, with m within a factor of the root of 2 from 1; log m = 2 atanh s.
    vint exponent = (vint)((vuint)x - 0x3f3504f3) >> 23;
    vfloat f = (vfloat)((vuint)x - ((vuint)exponent << 23)) - 1;
    vfloat s = f / (f + 2), z = s * s, whole = __builtin_convertvector(exponent, vfloat);
    vfloat series = z * (2.F / 3 + z * (2.F / 5 + z * (2.F / 7 + z * (2.F / 9))));
    return whole * 0.693359375F + (f - (s * (f - series) + whole * 2.12194440e-4F));
}

INLINE vfloat vlog(vfloat x) {
    const vfloat infinity = splat(__builtin_inff());
    vint tiny = x < 0x1p-126F;
    vfloat y = vlog_normal(blend(tiny, x * 0x1p24F, x)) - blend(tiny, splat(16.6355323F), splat(0));
    y = blend(x < infinity, y, x);
    return blend(x < 0, splat(__builtin_nanf("")), blend(x == 0, -infinity, y));
}
