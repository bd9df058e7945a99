#include "tensor/kernels/conv_bands.h"

#include "tensor/kernels/conv_product.h"

#include <sabir/tape.h>

// ---- Planning

static double cost_of(const band_plan *plan) {
    const int transform = 4;
    conv_map sums = plan->layer->sums;
    double bands = round_up(sums.height, plan->band) / (double)plan->band;
    double products = (double)sums.width * plan->depth * (plan->phases * plan->steps + transform);
    return bands * plan->points * (products + (double)transform * plan->phases * plan->pitch) / LANES;
}

static band_plan plan_with(const conv_layer *layer, int points) {
    band_plan plan = {.layer = layer, .points = points};
    int channels = layer->in.channels;
    plan.phases = points == 1 ? layer->kernel : SB_MIN(layer->stride, layer->kernel);
    plan.taps = (layer->kernel + plan.phases - 1) / plan.phases;
    plan.band = points - plan.taps + 1;
    plan.span = layer->kernel * channels;
    plan.steps = layer->in_bf16 ? (plan.span + 1) / 2 : plan.span;
    plan.depth = depth_of(layer->out);
    plan.lead = round_up(layer->padding * channels, LANES);
    int spare = layer->in_bf16 && plan.span % 2; // the last pair of a window reads past it
    plan.pitch = plan.lead + round_up((layer->in.width + layer->padding) * channels + spare, LANES);
    plan.cost = plan.band > 1 || points == 1 ? cost_of(&plan) : __builtin_inf();
    return plan;
}

// Pixels are small whole numbers, which lose little in their transform.
static int most_points(const conv_layer *layer) {
    return layer->in_bf16 ? MOST_POINTS_IN_BF16 : layer->reads_bytes ? MOST_POINTS : 8;
}

band_plan plan_bands(const conv_layer *layer) {
    band_plan best = plan_with(layer, 1);
    for (int points = 6; points <= most_points(layer); points += 2) {
        band_plan plan = plan_with(layer, points);
        if (plan.cost < 0.9 * best.cost) // more points round worse, so they must earn their place
            best = plan;
    }
    for (int point = 0; point < best.points; point++)
        for (int tap = 0; tap < best.taps; tap++)
            best.shares[tap][point] =
                (float)tap_share(best.points, point, tap, best.taps) * input_scale(layer);
    size_t longest = SB_MAX((size_t)best.pitch, sums_row_size(&best));
    best.zeros = memset(sb_scratch(longest, sizeof(float)), 0, longest * sizeof(float));
    return best;
}

// ---- Filters

// One vector of channels, for input i of each kernel row of a phase.
INLINE void filter_at_points(int points, const band_plan *plan, int phase, int i, int channel, vfloat *at) {
    const conv_layer *layer = plan->layer;
    int outputs = layer->out.channels;
    UNROLLED (point, points)
        at[point] = splat(0);
    for (int tap = 0, y = phase; y < layer->kernel && i < plan->span; tap++, y += plan->phases) {
        vfloat weights =
            load_part(layer->weight + ((size_t)y * plan->span + i) * outputs + channel, outputs - channel);
        UNROLLED (point, points)
            at[point] += plan->shares[tap][point] * weights;
    }
}

INLINE void transform_filters_with(int points, const band_plan *plan, float *to) {
    const size_t point_size = filters_size(plan) / points;
    const bool in_bf16 = HAS_BF16 && points <= MOST_POINTS_IN_BF16 && plan->layer->in_bf16;
    for (int first = 0, end; first < plan->depth; first = end) {
        end = first + group_vectors(plan->depth, first) * LANES;
        for (int phase = 0; phase < plan->phases; phase++)
            for (int i = 0; i < plan->span; i += 1 + in_bf16)
                for (int channel = first; channel < end; channel += LANES, to += LANES) {
                    vfloat at[MOST_POINTS], next[MOST_POINTS];
                    filter_at_points(points, plan, phase, i, channel, at);
                    filter_at_points(points, plan, phase, in_bf16 ? i + 1 : plan->span, channel, next);
                    UNROLLED (point, points)
                        store(to + point * point_size,
                              in_bf16 ? pair_lanes(at[point], next[point]) : at[point]);
                }
    }
}

void transform_filters(const band_plan *plan, float *filters) {
    WITH_POINTS(plan->points, transform_filters_with, plan, filters);
}

// ---- Inputs

// One phase's rows, on their way to the points.
typedef struct {
    const void *from[MOST_POINTS];
    float *to;
    size_t point_size;
} phase_rows;

INLINE void transform_column(int points, bool bytes, band_format format, const phase_rows *rows, int lead,
                             int at, int count) {
    vfloat in[MOST_POINTS], out[MOST_POINTS];
    UNROLLED (i, points)
        in[i] = load_input(rows->from[i], bytes, at, count);
    inputs_to_points(points, in, out);
    UNROLLED (i, points)
        store_as(format, rows->to + i * rows->point_size, lead + at, out[i]);
}

INLINE void clear_columns(int points, band_format format, const phase_rows *rows, int begin, int end) {
    for (int at = begin; at < end; at += LANES)
        UNROLLED (i, points)
            store_as(format == AS_BF16 ? AS_BF16 : AS_FLOATS, rows->to + i * rows->point_size, at, splat(0));
}

INLINE void transform_rows(int points, bool bytes, band_format format, const band_plan *plan,
                           const phase_rows *rows) {
    const int length = plan->layer->in.width * plan->layer->in.channels, lead = plan->lead;
    clear_columns(points, format, rows, 0, lead);
    int at = 0;
    for (; at + LANES <= length; at += LANES)
        transform_column(points, bytes, format, rows, lead, at, LANES);
    if (at < length)
        transform_column(points, bytes, format, rows, lead, at, length - at);
    clear_columns(points, format, rows, lead + round_up(length, LANES), plan->pitch);
}

INLINE void transform_inputs_with(int points, const band_plan *plan, const void *input, int top,
                                  band_format format, float *to, size_t point_size) {
    const conv_layer *layer = plan->layer;
    format = points > MOST_POINTS_IN_BF16 ? AS_FLOATS : format;
    for (int phase = 0; phase < plan->phases; phase++, to += plan->pitch) {
        phase_rows rows = {.to = to, .point_size = point_size};
        UNROLLED (i, points)
            rows.from[i] =
                input_row(layer, input, (int64_t)(top + i) * layer->stride + phase - layer->padding)
                    ?: plan->zeros;
        if (layer->reads_bytes)
            transform_rows(points, true, format, plan, &rows);
        else
            transform_rows(points, false, format, plan, &rows);
    }
}

void transform_inputs(const band_plan *plan, const void *input, int top, band_format format, float *to,
                      size_t point_size) {
    WITH_POINTS(plan->points, transform_inputs_with, plan, input, top, format, to, point_size);
}

// ---- Sums

// The rows that the band at `top` is the first to read. Only pixels are not yet in cache.
INLINE void prefetch_band(const band_plan *plan, const void *input, int top) {
    const conv_layer *layer = plan->layer;
    int64_t first = (int64_t)(top + plan->taps - 1) * layer->stride - layer->padding;
    int64_t rows = SB_MIN((int64_t)plan->band * layer->stride, layer->in.height - first);
    if (layer->reads_bytes && first >= 0 && rows > 0)
        prefetch(input_row(layer, input, first), (size_t)rows * layer->in.width * layer->in.channels);
}

static void multiply_band(const band_plan *plan, const float *filters, const float *inputs, float *products) {
    const conv_layer *layer = plan->layer;
    const ptrdiff_t value_size = layer->in_bf16 ? 2 : sizeof(float);
    conv_product product = {.rows = layer->sums.width,
                            .steps = plan->steps,
                            .row_stride = value_size * layer->stride * layer->in.channels,
                            .run_stride = (ptrdiff_t)sizeof(float) * plan->pitch,
                            .step_stride = sizeof(float),
                            .b = filters,
                            .out_stride = plan->depth,
                            .in_bf16 = layer->in_bf16};
    for (int point = 0; point < plan->points; point++) {
        product.runs = phases_at(plan, point);
        product.a = (const char *)inputs + product.run_stride * plan->phases * point +
                    value_size * first_window(plan);
        for (int channel = 0; channel < plan->depth; channel += product.vectors * LANES) {
            product.vectors = group_vectors(plan->depth, channel);
            product.out = products + point * sums_row_size(plan) + channel;
            conv_multiply(&product);
            product.b += (size_t)plan->phases * plan->steps * product.vectors * LANES;
        }
    }
}

INLINE void transform_products(int points, const band_plan *plan, const float *products, int top, float *sums,
                               int ring) {
    const size_t length = sums_row_size(plan);
    const int band = plan->band, count = SB_MIN(band, plan->layer->sums.height - top);
    float *rows[MOST_POINTS];
    int row = top % ring;
    UNROLLED (y, points) {
        rows[y] = sums + row * length;
        row = row + 1 < ring ? row + 1 : 0;
    }
    for (size_t i = 0; i < length; i += LANES) {
        vfloat at[MOST_POINTS];
        UNROLLED (point, points)
            at[point] = load(products + point * length + i);
        UNROLLED (y, points)
            if (y < count)
                store(rows[y] + i, points_to_output(points, at, y, band));
    }
}

void sum_band(const band_plan *plan, const float *filters, const void *input, int top, float *scratch,
              float *sums, int ring) {
    float *products = scratch, *inputs = scratch + plan->points * sums_row_size(plan);
    transform_inputs(plan, input, top, plan->layer->in_bf16 ? AS_BF16 : AS_FLOATS, inputs,
                     (size_t)plan->phases * plan->pitch);
    prefetch_band(plan, input, top + plan->band);
    multiply_band(plan, filters, inputs, products);
    WITH_POINTS(plan->points, transform_products, plan, products, top, sums, ring);
}
