#include "tensor/kernels/pointwise.h"
#include "tensor/kernels/loops.h"

// ---- Functions and their slopes

INLINE vfloat value_of(int function, vfloat x) {
    switch (function) {
    case SB_RELU:
        return vmax(splat(0), x);
    case SB_TANH:
        return vtanh(x);
    case SB_ELU:
        return vmax(splat(0), x) + vexpm1_negative(vmin(splat(0), x));
    case SB_SIGMOID:
        return vsigmoid(x);
    case SB_EXP:
        return vexp(x);
    case SB_LOG:
        return vlog(x);
    case SB_SQUARE:
        return x * x;
    default:
        return x;
    }
}

// `at` is the function's value, or for SB_LOG and SB_SQUARE its argument.
INLINE vfloat times_slope(int function, vfloat dy, vfloat at) {
    switch (function) {
    case SB_RELU:
        return blend(at > 0, dy, splat(0));
    case SB_TANH:
        return dy * (1 - at * at);
    case SB_ELU:
        return dy * (vmin(splat(0), at) + 1);
    case SB_SIGMOID:
        return dy * at * (1 - at);
    case SB_EXP:
        return dy * at;
    case SB_LOG:
        return dy / at;
    case SB_SQUARE:
        return dy * 2 * at;
    default:
        return dy;
    }
}

// A keyed hash of each element's place, so that draws do not depend on how the work is cut.
INLINE vuint draw_bits(uint64_t key, size_t place) {
    vuint bits = ((vuint)lane_numbers() + (uint32_t)place + (uint32_t)key) * 0x9e3779b1U;
    bits = (bits ^ (bits >> 16) ^ (uint32_t)(key >> 32)) * 0x21f0aaadU;
    return (bits ^ (bits >> 15)) * 0x735a2d97U;
}

// A dropped output is -0 and a kept one never is, so the outputs are their own mask.
INLINE void apply_as(int function, sb_job job, size_t begin, size_t end) {
    if (job.dropout == 0) {
        EACH_SPAN (s, begin, end)
            set(job.out.data, s, value_of(function, get(job.x, s)));
        return;
    }
    uint32_t threshold = (uint32_t)(job.dropout * 0x1p32F);
    float boost = 1 / (1 - job.dropout);
    EACH_SPAN (s, begin, end) {
        vfloat kept = value_of(function, get(job.x, s)) * boost + 0.0F;
        set(job.out.data, s, blend(draw_bits(job.key, job.first + s.at) < threshold, splat(-0.0F), kept));
    }
}

INLINE void slope_as(int function, sb_job job, size_t begin, size_t end) {
    const float *at = function == SB_LOG || function == SB_SQUARE ? job.x : job.y;
    if (job.dropout == 0) {
        EACH_SPAN (s, begin, end)
            put(job.out, s, times_slope(function, get(job.dy, s), get(at, s)));
        return;
    }
    float share = 1 - job.dropout, boost = 1 / share;
    EACH_SPAN (s, begin, end) {
        vfloat y = get(at, s), kept = times_slope(function, get(job.dy, s) * boost, y * share);
        put(job.out, s, blend((vint)y == INT32_MIN, splat(0), kept));
    }
}

// The functions that wide layers spend their time in get loops of their own.
#define SPECIALISED(name, loop)                                     \
    static void name(const sb_job *job, size_t begin, size_t end) { \
        if (job->function == SB_ELU)                                \
            loop(SB_ELU, *job, begin, end);                         \
        else if (job->function == SB_TANH)                          \
            loop(SB_TANH, *job, begin, end);                        \
        else if (job->function == SB_RELU)                          \
            loop(SB_RELU, *job, begin, end);                        \
        else                                                        \
            loop(job->function, *job, begin, end);                  \
    }
SPECIALISED(apply, apply_as)
SPECIALISED(slope, slope_as)

// ---- Arithmetic. Jobs are copied, since a store might otherwise change them for all the compiler knows.

static void affine(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    EACH_SPAN (s, begin, end)
        put(j.out, s, get(j.x, s) * j.scale + j.offset);
}

static void add(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    EACH_SPAN (s, begin, end)
        put(j.out, s, get(j.x, s) + get(j.y, s) * j.scale);
}

static void mul(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    EACH_SPAN (s, begin, end)
        put(j.out, s, get(j.x, s) * get(j.y, s));
}

static void add_row(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    for (size_t at = begin * j.width; at < end * j.width; at += j.width)
        EACH_SPAN (s, 0, j.width)
            put(sink_at(j.out, at), s, get(j.x + at, s) + get(j.y, s) * j.scale);
}

static void mul_row(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    for (size_t at = begin * j.width; at < end * j.width; at += j.width)
        EACH_SPAN (s, 0, j.width)
            put(sink_at(j.out, at), s, get(j.x + at, s) * get(j.y, s));
}

static void scale_rows(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    for (size_t row = begin; row < end; row++)
        EACH_SPAN (s, 0, j.width)
            put(sink_at(j.out, row * j.width), s, get(j.x + row * j.width, s) * j.y[row]);
}

// ---- Sums and copies

static void put_one(sb_sink sink, size_t at, float value) {
    sink.data[at] = sink.add ? sink.data[at] + value : value;
}

static void dot_rows(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    for (size_t row = begin; row < end; row++)
        put_one(j.out, row, dot(j.x + row * j.width, j.y + row * j.width, j.width));
}

static void copy_rows(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    for (size_t row = begin; row < end; row++)
        EACH_SPAN (s, 0, j.width)
            put(sink_at(j.out, row * j.out_stride), s, get(j.x + row * j.x_stride, s));
}

// Short runs are summed in floats and their totals in a double, to keep long sums accurate.
static float long_total(const float *x, size_t count) {
    const size_t run = (size_t)64 * LANES;
    double sum = 0;
    for (size_t at = 0; at < count; at += run)
        sum += total(x + at, SB_MIN(run, count - at));
    return (float)sum;
}

static void put_column_sums(sb_sink sums, const float *x, size_t stride, size_t rows, size_t width) {
    // A band of a few rows at a time, so that memory is read in as few streams.
    enum { BAND = 8 };
    for (size_t first = 0; first == 0 || first < rows; first += BAND, sums.add = true) {
        size_t last = SB_MIN(rows, first + BAND);
        EACH_SPAN (s, 0, width) {
            vfloat sum = splat(0);
            for (size_t row = first; row < last; row++)
                sum += get(x + row * stride, s);
            put(sums, s, sum);
        }
    }
}

static void sum_items(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    for (size_t row = begin; row < end; row++) {
        const float *x = j.x + row * j.items * j.width;
        if (j.width == 1)
            put_one(j.out, row, long_total(x, j.items));
        else
            put_column_sums(sink_at(j.out, row * j.width), x, j.width, j.items, j.width);
    }
}

static void repeat_items(const sb_job *job, size_t begin, size_t end) {
    sb_job j = *job;
    for (size_t row = begin; row < end; row++) {
        sb_sink out = sink_at(j.out, row * j.items * j.width);
        if (j.width == 1) {
            EACH_SPAN (s, 0, j.items)
                put(out, s, splat(j.x[row]));
        } else {
            sb_job copies = {out, j.x + row * j.width, .width = j.width, .out_stride = j.width};
            copy_rows(&copies, 0, j.items);
        }
    }
}

static void add_columns(float *sums, const float *x, size_t stride, size_t rows, size_t width) {
    put_column_sums((sb_sink){sums, true}, x, stride, rows, width);
}

static void scatter(float *table, const int *ids, const float *x, size_t stride, size_t rows, size_t width) {
    for (size_t row = 0; row < rows; row++) {
        sb_sink sink = {table + ids[row] * stride, true};
        EACH_SPAN (s, 0, width)
            put(sink, s, get(x + row * stride, s));
    }
}

// ---- Products with one-hot rows

enum { RUN = 4 }; // vectors that share the work of finding a row of the table

INLINE void look_up_run(int vectors, sb_job j, size_t row, span s) {
    vfloat sums[RUN];
    UNROLLED (v, vectors)
        sums[v] = j.y ? get(j.y + (size_t)v * LANES, s) : splat(0);
    for (size_t i = row * j.items; i < (row + 1) * j.items; i++)
        UNROLLED (v, vectors)
            sums[v] += get(j.x + j.ids[i] * j.width + (size_t)v * LANES, s);
    UNROLLED (v, vectors)
        set(j.out.data + row * j.width + (size_t)v * LANES, s, sums[v]);
}

INLINE void look_up_back_run(int vectors, sb_job j, size_t row, span s) {
    vfloat dy[RUN];
    UNROLLED (v, vectors)
        dy[v] = get(j.dy + row * j.width + (size_t)v * LANES, s);
    for (size_t i = row * j.items; i < (row + 1) * j.items; i++) {
        float *sums = j.out.data + j.ids[i] * j.width;
        UNROLLED (v, vectors)
            put((sb_sink){sums + (size_t)v * LANES, true}, s, dy[v]);
    }
}

#define IN_RUNS(name)                                                        \
    static void name(const sb_job *job, size_t begin, size_t end) {          \
        const sb_job j = *job;                                               \
        const size_t run = (size_t)RUN * LANES, whole = j.width / run * run; \
        for (size_t row = begin; row < end; row++) {                         \
            for (size_t at = 0; at < whole; at += run)                       \
                name##_run(RUN, j, row, (span){at, LANES});                  \
            EACH_SPAN (s, whole, j.width)                                    \
                name##_run(1, j, row, s);                                    \
        }                                                                    \
    }
IN_RUNS(look_up)
IN_RUNS(look_up_back)

const sb_pointwise_kernels SB_FOR_ISA(sb_pointwise) = {
    apply,    slope,     affine,    add,          mul,     add_row,      mul_row,     scale_rows,
    dot_rows, copy_rows, sum_items, repeat_items, look_up, look_up_back, add_columns, scatter,
};
