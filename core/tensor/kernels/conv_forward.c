// A layer's sums are made a band of rows at a time: by Winograd's method down the columns, which saves about
// half of the products, and directly along the rows, where a kernel row's inputs are contiguous.
//
// Kernel rows that are `stride` apart form a phase, which is a filter of stride 1 over every `stride`th input
// row. The direct method is the case of one point, with each kernel row a phase of one tap.
#include <sabir/tape.h>
#include <sabir/threads.h>

#include "tensor/kernels/winograd.h"
#include "tensor/pass.h"

#include <stdatomic.h>

typedef struct {
    const conv_layer *layer;
    int points, taps, phases;
    int band;          // rows of sums made at once
    int span;          // inputs under one kernel row
    int depth;         // output channels, in whole vectors
    int lead, pitch;   // of a transformed row: the zeros before its values, and its whole length
    int ring;          // rows of sums kept for pooling
    size_t filters_at; // shared: [point][group of channels][phase][span][channel]
    size_t inputs_at;  // the rest are in a part's workspace: [point][phase][pitch]
    size_t products_at, sums_at,
        output_at; // [point][x][depth], [ring][x][depth], and the map if it is not saved
} layer_plan;

typedef struct {
    const conv_stack *stack;
    layer_plan *plans;
    float *filters, *workspaces;
    size_t workspace_size, cleared_size; // a workspace starts with a row of zeros, then each layer's `inputs`
    atomic_size_t next_image;
} forward_job;

// ---- Planning

static layer_plan plan_with(const conv_layer *layer, int points) {
    layer_plan plan = {.layer = layer, .points = points};
    plan.phases = points == 1 ? layer->kernel : SB_MIN(layer->stride, layer->kernel);
    plan.taps = (layer->kernel + plan.phases - 1) / plan.phases;
    plan.band = points - plan.taps + 1;
    plan.span = layer->kernel * layer->in.channels;
    plan.depth = round_up(layer->out.channels, LANES);
    plan.lead = round_up(layer->padding * layer->in.channels, LANES);
    plan.pitch = plan.lead + round_up((layer->in.width + layer->padding) * layer->in.channels, LANES);
    plan.ring = plan.band + layer->pool - 1;
    return plan;
}

// In vector operations.
static double plan_cost(const layer_plan *plan) {
    const int transform = 4;
    double bands = round_up(plan->layer->sums.height, plan->band) / (double)plan->band;
    double products = (double)plan->layer->sums.width * plan->depth * (plan->phases * plan->span + transform);
    return bands * plan->points * (products + (double)transform * plan->phases * plan->pitch) / LANES;
}

static layer_plan cheapest_plan(const conv_layer *layer) {
    layer_plan best = plan_with(layer, 1);
    for (int points = 6; points <= MOST_POINTS; points += 2) {
        layer_plan plan = plan_with(layer, points);
        // More points round worse, so they must earn their place.
        if (plan.band > 1 && plan_cost(&plan) < 0.9 * plan_cost(&best))
            best = plan;
    }
    return best;
}

// Returns the size of the filters.
static size_t plan_job(forward_job *job) {
    size_t filters = 0, used = 0, longest_row = 0;
    int count = job->stack->count;
    for (int i = 0; i < count; i++) {
        job->plans[i] = cheapest_plan(&job->stack->layers[i]);
        longest_row = SB_MAX(longest_row, (size_t)job->plans[i].pitch);
    }
    reserve(&used, longest_row);
    for (layer_plan *plan = job->plans; plan < job->plans + count; plan++) {
        plan->filters_at = reserve(&filters, (size_t)plan->points * plan->phases * plan->span * plan->depth);
        plan->inputs_at = reserve(&used, (size_t)plan->points * plan->phases * plan->pitch);
    }
    job->cleared_size = used;
    for (layer_plan *plan = job->plans; plan < job->plans + count; plan++) {
        size_t row = (size_t)plan->layer->sums.width * plan->depth, scratch = job->cleared_size;
        plan->products_at = reserve(&scratch, plan->points * row);
        plan->sums_at = reserve(&scratch, plan->ring * row);
        used = SB_MAX(used, scratch);
    }
    for (layer_plan *plan = job->plans; plan < job->plans + count; plan++)
        plan->output_at = reserve(&used, plan->layer->outputs ? 0 : map_size(plan->layer->out));
    job->workspace_size = used;
    return filters;
}

// ---- Products

enum { MOST_VECTORS = 3, MOST_PIXELS = 11 }; // in a tile; each pixel takes a pointer register

// Channels go in groups of three vectors, then of two; one is left alone only if it is the only one.
INLINE int group_vectors(int depth, int channel) {
    int left = (depth - channel) / LANES;
    return left == 4 ? 2 : SB_MIN(left, MOST_VECTORS);
}

INLINE int tile_pixels(int vectors) {
    return SB_MIN((REGISTERS - 1) / vectors - 1, vectors == 1 ? MOST_PIXELS : 8);
}

INLINE void multiply_tile(const layer_plan *plan, int pixels, int vectors, int phases, const float *in,
                          const float *filter, float *out) {
    vfloat sums[MOST_PIXELS][MOST_VECTORS];
    UNROLLED (p, pixels)
        UNROLLED (v, vectors)
            sums[p][v] = splat(0);
    ptrdiff_t step = (ptrdiff_t)plan->layer->stride * plan->layer->in.channels, depth = plan->depth;
    for (int phase = 0; phase < phases; phase++, in += plan->pitch)
        for (const float *x = in, *end = in + plan->span; x < end;
             x++, filter += (ptrdiff_t)vectors * LANES) {
            vfloat weights[MOST_VECTORS];
            UNROLLED (v, vectors)
                weights[v] = load(filter + (ptrdiff_t)v * LANES);
            UNROLLED (p, pixels)
                UNROLLED (v, vectors)
                    sums[p][v] += x[p * step] * weights[v];
        }
    UNROLLED (p, pixels)
        UNROLLED (v, vectors)
            store(out + p * depth + (ptrdiff_t)v * LANES, sums[p][v]);
}

typedef void tile_function(const layer_plan *plan, int phases, const float *in, const float *filter,
                           float *out);

#define TILE(pixels, vectors)                                                                  \
    static void tile_##pixels##_##vectors(const layer_plan *plan, int phases, const float *in, \
                                          const float *filter, float *out) {                   \
        if ((pixels) <= tile_pixels(vectors))                                                  \
            multiply_tile(plan, pixels, vectors, phases, in, filter, out);                     \
    }
#define TILE_NAME(pixels, vectors) tile_##pixels##_##vectors,

UP_TO_11(TILE, 1)
UP_TO_8(TILE, 2)
UP_TO_8(TILE, 3)

static tile_function *const tiles[MOST_VECTORS][MOST_PIXELS] = {
    {UP_TO_11(TILE_NAME, 1)}, {UP_TO_8(TILE_NAME, 2)}, {UP_TO_8(TILE_NAME, 3)}};

static void multiply_band(const layer_plan *plan, const float *filters, const float *inputs,
                          float *products) {
    const conv_layer *layer = plan->layer;
    int width = layer->sums.width;
    size_t step = (size_t)layer->stride * layer->in.channels, filter_rows = (size_t)plan->phases * plan->span;
    // The last point's filter is the last tap, which the other phases lack.
    int full_phases = layer->kernel - (plan->taps - 1) * plan->phases;
    inputs += plan->lead - layer->padding * layer->in.channels;
    for (int channel = 0, vectors; channel < plan->depth; channel += vectors * LANES) {
        vectors = group_vectors(plan->depth, channel);
        even_cuts cuts = cut_evenly(width, tile_pixels(vectors));
        for (size_t point = 0; point < (size_t)plan->points; point++) {
            int phases = point + 1 < (size_t)plan->points ? plan->phases : full_phases;
            const float *in = inputs + point * plan->phases * plan->pitch;
            const float *filter = filters + (point * plan->depth + channel) * filter_rows;
            float *out = products + point * width * plan->depth + channel;
            for (int x = 0, pixels; x < width; x += pixels) {
                pixels = piece_at(cuts, x);
                tiles[vectors - 1][pixels - 1](plan, phases, in + x * step, filter,
                                               out + (size_t)x * plan->depth);
            }
        }
    }
}

// ---- Transforms

static void transform_filter(const layer_plan *plan, int point, float *to) {
    const conv_layer *layer = plan->layer;
    int outputs = layer->out.channels;
    size_t kernel_row = (size_t)plan->span * outputs;
    float shares[MOST_POINTS];
    for (int tap = 0; tap < plan->taps; tap++)
        shares[tap] = (float)tap_share(plan->points, point, tap, plan->taps) * input_scale(layer);
    for (int first = 0, end; first < plan->depth; first = end) {
        end = first + group_vectors(plan->depth, first) * LANES;
        for (int phase = 0; phase < plan->phases; phase++)
            for (size_t i = 0; i < kernel_row; i += outputs)
                for (int channel = first; channel < end; channel += LANES, to += LANES) {
                    vfloat sum = splat(0);
                    for (int tap = 0, y = phase; y < layer->kernel; tap++, y += plan->phases)
                        sum += shares[tap] *
                               load_part(layer->weight + y * kernel_row + i + channel, outputs - channel);
                    store(to, sum);
                }
    }
}

// Item i is point i of each layer that has one.
static void transform_filters(void *context, int begin, int end, int part) {
    (void)part;
    const forward_job *job = context;
    for (const layer_plan *plan = job->plans; plan < job->plans + job->stack->count; plan++) {
        size_t size = (size_t)plan->phases * plan->span * plan->depth;
        for (int point = begin * plan->points / MOST_POINTS; point < end * plan->points / MOST_POINTS;
             point++)
            transform_filter(plan, point, job->filters + plan->filters_at + point * size);
    }
}

INLINE void transform_column(int points, bool bytes, const void *const *rows, int at, int count, float *to,
                             size_t point_size) {
    vfloat in[MOST_POINTS], out[MOST_POINTS];
    UNROLLED (i, points)
        in[i] = load_input(rows[i], bytes, at, count);
    inputs_to_points(points, in, out);
    UNROLLED (i, points)
        store(to + i * point_size + at, out[i]);
}

INLINE void transform_inputs(int points, bool bytes, const layer_plan *plan, const void *input, int top,
                             float *workspace) {
    const conv_layer *layer = plan->layer;
    int length = layer->in.width * layer->in.channels;
    size_t point_size = (size_t)plan->phases * plan->pitch;
    for (int phase = 0; phase < plan->phases; phase++) {
        const void *rows[MOST_POINTS];
        UNROLLED (i, points) {
            const void *row =
                input_row(layer, input, (int64_t)(top + i) * layer->stride + phase - layer->padding);
            rows[i] = row ? row : workspace;
        }
        float *to = workspace + plan->inputs_at + (size_t)phase * plan->pitch + plan->lead;
        int at = 0;
        for (; at + LANES <= length; at += LANES)
            transform_column(points, bytes, rows, at, LANES, to, point_size);
        if (at < length)
            transform_column(points, bytes, rows, at, length - at, to, point_size);
    }
}

INLINE float *sums_row(const layer_plan *plan, float *workspace, int y) {
    return workspace + plan->sums_at + (size_t)(y % plan->ring) * plan->layer->sums.width * plan->depth;
}

INLINE void transform_products(int points, const layer_plan *plan, int top, float *workspace) {
    size_t length = (size_t)plan->layer->sums.width * plan->depth;
    const float *products = workspace + plan->products_at;
    int band = plan->band;
    float *rows[MOST_POINTS];
    UNROLLED (y, points)
        rows[y] = sums_row(plan, workspace, top + y);
    for (size_t i = 0; i < length; i += LANES) {
        vfloat at[MOST_POINTS];
        UNROLLED (point, points)
            at[point] = load(products + point * length + i);
        UNROLLED (y, points)
            if (y < band)
                store(rows[y] + i, points_to_output(points, at, y, band));
    }
}

// The rows that the band at `top` is the first to read. Only pixels are not yet in cache.
INLINE void prefetch_band(const layer_plan *plan, const void *input, int top) {
    const conv_layer *layer = plan->layer;
    int64_t first = (int64_t)(top + plan->taps - 1) * layer->stride - layer->padding;
    int64_t rows = SB_MIN((int64_t)plan->band * layer->stride, layer->in.height - first);
    if (layer->reads_bytes && first >= 0 && rows > 0)
        prefetch(input_row(layer, input, first), (size_t)rows * layer->in.width * layer->in.channels);
}

INLINE void sum_band_with(int points, const layer_plan *plan, const float *filters, const void *input,
                          int top, float *workspace) {
    if (plan->layer->reads_bytes)
        transform_inputs(points, true, plan, input, top, workspace);
    else
        transform_inputs(points, false, plan, input, top, workspace);
    prefetch_band(plan, input, top + plan->band);
    multiply_band(plan, filters + plan->filters_at, workspace + plan->inputs_at,
                  workspace + plan->products_at);
    transform_products(points, plan, top, workspace);
}

static void sum_band(const layer_plan *plan, const float *filters, const void *input, int top,
                     float *workspace) {
    if (plan->points == 1)
        sum_band_with(1, plan, filters, input, top, workspace);
    else if (plan->points == 6)
        sum_band_with(6, plan, filters, input, top, workspace);
    else
        sum_band_with(MOST_POINTS, plan, filters, input, top, workspace);
}

// ---- Pooling, then the bias and the ReLU, which do not change a window's winner

INLINE void pool_row_with(int pool, const layer_plan *plan, int y, float *workspace, float *out,
                          uint16_t *winners) {
    const conv_layer *layer = plan->layer;
    size_t channels = layer->out.channels, depth = plan->depth, width = layer->out.width;
    size_t step = layer->pool_stride * depth, winner_step = winners_a_pixel(layer);
    const float *rows[WIDEST_POOL];
    rows[0] = sums_row(plan, workspace, y * layer->pool_stride);
    for (int dy = 1; dy < pool; dy++)
        rows[dy] = sums_row(plan, workspace, y * layer->pool_stride + dy);
    for (size_t channel = 0; channel < channels; channel += LANES) {
        int count = (int)(channels - channel);
        vfloat bias = load_part(layer->bias + channel, count);
        for (size_t x = 0; x < width; x++) {
            vfloat best = load(rows[0] + x * step + channel);
            vint winner = {0};
            for (int dy = 0; dy < pool; dy++)
                for (int dx = dy == 0; dx < pool; dx++) {
                    vfloat sum = load(rows[dy] + x * step + dx * depth + channel);
                    winner = (vint)blend(sum > best, (vfloat)((vint){0} + dy * pool + dx), (vfloat)winner);
                    best = vmax(sum, best);
                }
            store_part(out + (y * width + x) * channels + channel, vmax(splat(0), best + bias), count);
            if (pool > 1 && winners)
                store_winners(winners + (y * width + x) * winner_step + channel, winner);
        }
    }
}

static void pool_row(const layer_plan *plan, int y, float *workspace, float *out, uint16_t *winners) {
    if (plan->layer->pool == 1)
        pool_row_with(1, plan, y, workspace, out, winners);
    else if (plan->layer->pool == 2)
        pool_row_with(2, plan, y, workspace, out, winners);
    else if (plan->layer->pool == 3)
        pool_row_with(3, plan, y, workspace, out, winners);
    else
        pool_row_with(plan->layer->pool, plan, y, workspace, out, winners);
}

// ---- The stack

static const float *run_layer(const layer_plan *plan, const float *filters, const void *input, size_t image,
                              float *workspace) {
    const conv_layer *layer = plan->layer;
    float *out = layer->outputs ? layer->outputs + image * map_size(layer->out) : workspace + plan->output_at;
    uint16_t *winners = layer->winners ? layer->winners + image * winners_an_image(layer) : NULL;
    for (int y = 0, summed = 0; y < layer->out.height; y++) {
        for (; summed < y * layer->pool_stride + layer->pool; summed += plan->band)
            sum_band(plan, filters, input, summed, workspace);
        pool_row(plan, y, workspace, out, winners);
    }
    return out;
}

// Any part gives an image the same result, so each takes the next that is free, and none waits for a slow
// core.
static void run_images(void *context, int begin, int end, int part) {
    (void)begin, (void)end;
    forward_job *job = context;
    const conv_stack *stack = job->stack;
    float *workspace = job->workspaces + part * job->workspace_size;
    memset(workspace, 0, job->cleared_size * sizeof(float));
    for (size_t image; (image = atomic_fetch_add(&job->next_image, 1)) < (size_t)stack->images;) {
        const void *map = stack->pixels + image * map_size(stack->layers[0].in);
        for (int i = 0; i < stack->count; i++)
            map = run_layer(&job->plans[i], job->filters, map, image, workspace);
    }
}

static void run(const conv_stack *stack) {
    forward_job job = {.stack = stack, .plans = sb_scratch(stack->count, sizeof(layer_plan))};
    size_t filters_size = plan_job(&job);
    size_t size = filters_size + sb_parts(stack->images, stack->cost) * job.workspace_size;
    job.filters = sb_borrow(size);
    job.workspaces = job.filters + filters_size;
    sb_parallel(MOST_POINTS, filters_size, transform_filters, &job);
    sb_parallel(stack->images, stack->cost, run_images, &job);
    sb_give_back(job.filters, size);
}

const conv_forward_table SB_FOR_ISA(conv_forward) = {run};
