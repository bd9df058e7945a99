// Loops over arrays whose length need not be a multiple of LANES.
#pragma once

#include "tensor/kernels/math.h"
#include "tensor/pass.h"

// The place of one vector in an array.
typedef struct {
    size_t at;
    int lanes;
} span;

INLINE span span_at(size_t at, size_t end) {
    return (span){at, at + LANES <= end ? LANES : (int)(end - at)};
}

#define EACH_SPAN(s, begin, end) \
    for (span s = span_at(begin, end); (s).at < (end); (s) = span_at((s).at + LANES, end))

INLINE vfloat get(const float *array, span s) {
    return __builtin_expect(s.lanes == LANES, 1) ? load(array + s.at) : load_part(array + s.at, s.lanes);
}

INLINE void set(float *array, span s, vfloat v) {
    store_part(array + s.at, v, s.lanes);
}

INLINE void put(sb_sink sink, span s, vfloat v) {
    set(sink.data, s, sink.add ? get(sink.data, s) + v : v);
}

// v, with `filler` in the lanes past the end.
INLINE vfloat within(span s, vfloat v, float filler) {
    return blend(lane_numbers() < s.lanes, v, splat(filler));
}

INLINE sb_sink sink_at(sb_sink sink, size_t offset) {
    return (sb_sink){sink.data + offset, sink.add};
}

INLINE float dot(const float *a, const float *b, size_t count) {
    vfloat sum = splat(0);
    EACH_SPAN (s, 0, count)
        sum += get(a, s) * get(b, s);
    return sum_lanes(sum);
}

INLINE float total(const float *x, size_t count) {
    vfloat sum = splat(0);
    EACH_SPAN (s, 0, count)
        sum += get(x, s);
    return sum_lanes(sum);
}
