#include "tensor/kernels/rowwise.h"
#include "tensor/kernels/loops.h"

#include <math.h>

// Defines a kernel from what it does to one row, which starts at element `at`.
#define ROW_KERNEL(name)                                            \
    INLINE void name##_row(sb_job j, size_t row, size_t at);        \
    static void name(const sb_job *job, size_t begin, size_t end) { \
        sb_job j = *job;                                            \
        for (size_t row = begin; row < end; row++)                  \
            name##_row(j, row, row *j.width);                       \
    }                                                               \
    INLINE void name##_row(sb_job j, __attribute__((unused)) size_t row, size_t at)

// Leaves out NaNs.
INLINE float largest(const float *x, size_t count) {
    vfloat top = splat(-INFINITY);
    EACH_SPAN (s, 0, count)
        top = vmax(within(s, get(x, s), -INFINITY), top);
    return max_lanes(top);
}

// x - top, which is 0 even where both are infinite.
INLINE vfloat below(vfloat x, vfloat top) {
    return blend(x == top, splat(0), x - top);
}

ROW_KERNEL(softmax) {
    float *y = j.out.data + at;
    vfloat top = splat(largest(j.x + at, j.width)), sum = splat(0);
    EACH_SPAN (s, 0, j.width) {
        vfloat e = vexp(below(get(j.x + at, s), top) * j.scale);
        sum += within(s, e, 0);
        set(y, s, e);
    }
    float share = 1 / sum_lanes(sum);
    EACH_SPAN (s, 0, j.width)
        set(y, s, get(y, s) * share);
}

ROW_KERNEL(softmax_backward) {
    float mean = dot(j.y + at, j.dy + at, j.width);
    EACH_SPAN (s, 0, j.width)
        put(sink_at(j.out, at), s, get(j.y + at, s) * (get(j.dy + at, s) - mean) * j.scale);
}

// A row for each lane at a time, so that one logarithm serves them all and short rows overlap in the
// processor.
static void log_softmax(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    EACH_SPAN (rows, begin, end) {
        float tops[LANES], sums[LANES] = {0};
        for (int i = 0; i < rows.lanes; i++)
            tops[i] = largest(j.x + (rows.at + i) * j.width, j.width);
        for (int i = 0; i < rows.lanes; i++) {
            vfloat sum = splat(0);
            EACH_SPAN (s, 0, j.width)
                sum += within(s, vexp(below(get(j.x + (rows.at + i) * j.width, s), splat(tops[i]))), 0);
            sums[i] = sum_lanes(sum);
        }
        store(sums, vlog(load(sums)));
        for (int i = 0; i < rows.lanes; i++) {
            size_t at = (rows.at + i) * j.width;
            EACH_SPAN (s, 0, j.width)
                set(j.out.data + at, s, below(get(j.x + at, s), splat(tops[i])) - sums[i]);
        }
    }
}

ROW_KERNEL(log_softmax_backward) {
    float sum = total(j.dy + at, j.width);
    EACH_SPAN (s, 0, j.width)
        put(sink_at(j.out, at), s, get(j.dy + at, s) - vexp(get(j.y + at, s)) * sum);
}

// An impossible outcome adds 0, not 0 x infinity.
INLINE vfloat finite_log(vfloat log_prob) {
    return vmax(splat(-1000), log_prob);
}

ROW_KERNEL(entropy) {
    vfloat sum = splat(0);
    EACH_SPAN (s, 0, j.width) {
        vfloat x = finite_log(get(j.x + at, s));
        sum -= vexp(x) * x;
    }
    j.out.data[row] = sum_lanes(sum);
}

ROW_KERNEL(entropy_backward) {
    EACH_SPAN (s, 0, j.width) {
        vfloat x = finite_log(get(j.x + at, s));
        put(sink_at(j.out, at), s, vexp(x) * (x + 1) * -j.dy[row]);
    }
}

ROW_KERNEL(cross_entropy_backward) {
    EACH_SPAN (s, 0, j.width) {
        vfloat wanted = blend(lane_numbers() == j.ids[row] - (int)s.at, splat(1), splat(0));
        put(sink_at(j.out, at), s, (vexp(get(j.y + at, s)) - wanted) * j.dy[row]);
    }
}

// Places are counted in floats, within stretches that are short enough for that to be exact.
ROW_KERNEL(argmax) {
    const size_t stretch = 1 << 20;
    float top = largest(j.x + at, j.width);
    j.ids[row] = 0;
    for (size_t start = 0; start < j.width; start += stretch) {
        vfloat first = splat(INFINITY);
        EACH_SPAN (s, 0, SB_MIN(stretch, j.width - start)) {
            vfloat places = __builtin_convertvector(lane_numbers() + (int)s.at, vfloat);
            first = vmin(first, blend(within(s, get(j.x + at + start, s), NAN) == top, places, first));
        }
        float place = fold_lanes(first, vmin);
        if (place < INFINITY) {
            j.ids[row] = (int)start + (int)place;
            return;
        }
    }
}

// ---- Pooling

INLINE void pool_group(sb_pooling p, size_t group, span s) {
    enum { KEPT = 16 };
    const size_t at = group * p.items * p.stride;
    vfloat top = get(p.x + at, s), sum = splat(0), weighted = splat(0), weights[KEPT];
    for (size_t i = 1; i < p.items; i++)
        top = vmax(get(p.x + at + i * p.stride, s), top);
    for (size_t i = 0; i < p.items; i++) {
        vfloat item = get(p.x + at + i * p.stride, s), weight = vexp(item - top);
        sum += weight;
        weighted += weight * item;
        if (i < KEPT)
            weights[i] = weight;
    }
    vfloat share = 1 / sum, y = weighted * share;
    set(p.out.data + group * p.width, s, y);
    for (size_t i = 0; p.slopes && i < p.items; i++) {
        vfloat item = get(p.x + at + i * p.stride, s), weight = i < KEPT ? weights[i] : vexp(item - top);
        set(p.slopes + at + i * p.stride, s, weight * share * (item - y + 1));
    }
}

static void softmax_pool(const sb_pooling *pooling, size_t begin, size_t end) {
    sb_pooling p = *pooling;
    for (size_t group = begin; group < end; group++)
        EACH_SPAN (s, 0, p.width)
            pool_group(p, group, s);
}

static void softmax_pool_backward(const sb_pooling *pooling, size_t begin, size_t end) {
    sb_pooling p = *pooling;
    for (size_t group = begin; group < end; group++)
        for (size_t item = group * p.items; item < (group + 1) * p.items; item++)
            EACH_SPAN (s, 0, p.width)
                put(sink_at(p.out, item * p.stride), s,
                    get(p.slopes + item * p.stride, s) * get(p.dy + group * p.width, s));
}

// ---- Unit length

static const float shortest = 1e-12F;

ROW_KERNEL(unit) {
    float length = sqrtf(dot(j.x + at, j.x + at, j.width)), scale = 1 / SB_MAX(shortest, length);
    EACH_SPAN (s, 0, j.width)
        set(j.out.data + at, s, get(j.x + at, s) * scale);
}

ROW_KERNEL(unit_backward) {
    float length = sqrtf(dot(j.x + at, j.x + at, j.width)), scale = 1 / SB_MAX(shortest, length);
    float along = length < shortest ? 0 : dot(j.y + at, j.dy + at, j.width);
    EACH_SPAN (s, 0, j.width)
        put(sink_at(j.out, at), s, (get(j.dy + at, s) - get(j.y + at, s) * along) * scale);
}

const sb_rowwise_kernels SB_FOR_ISA(sb_rowwise) = {
    softmax,
    softmax_backward,
    log_softmax,
    log_softmax_backward,
    entropy,
    entropy_backward,
    cross_entropy_backward,
    argmax,
    softmax_pool,
    softmax_pool_backward,
    unit,
    unit_backward,
};
