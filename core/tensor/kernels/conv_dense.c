// The backward pass of a layer in which many sums have a gradient, as products like the forward pass's.
//
// The inputs' gradient is the convolution of the sums' gradient with the mirrored weights. The filters'
// gradient is, at each of Winograd's points, the product of the transformed inputs and gradients. That sums
// over pixels, so bands wait in slots until there are enough for a deep product. In bf16, two bands share a
// slot.
#include <sabir/tape.h>

#include "tensor/kernels/conv_bands.h"
#include "tensor/kernels/conv_method.h"
#include "tensor/kernels/conv_product.h"

enum { PIXELS_A_PRODUCT = 56 };

typedef struct {
    method_plan base;
    band_plan bands;
    conv_layer mirror;
    band_plan mirror_bands;
    int slots;
    // In the scratch, after sum_band's:
    size_t inputs_at;   // [point][slot][phase][pitch]
    size_t grads_at;    // [point][group of channels][slot][x][channel]
    size_t unpooled_at; // [y][x][depth]
} dense_plan;

// ---- Planning

static size_t inputs_a_point(const dense_plan *plan) {
    return (size_t)plan->slots * plan->bands.phases * plan->bands.pitch;
}

static size_t grads_a_point(const dense_plan *plan) {
    return plan->slots * sums_row_size(&plan->bands);
}

// [phase][span][depth]
static size_t sums_a_point(const band_plan *bands) {
    return (size_t)bands->phases * bands->span * bands->depth;
}

static bool is_pooled(const conv_layer *layer) {
    return layer->pool > 1 || layer->pool_stride > 1;
}

static void plan_mirror(dense_plan *plan, size_t *scratch) {
    const conv_layer *layer = plan->base.layer;
    plan->mirror = (conv_layer){.in = layer->sums,
                                .sums = layer->in,
                                .out = layer->in,
                                .kernel = layer->kernel,
                                .stride = 1,
                                .padding = layer->kernel - 1 - layer->padding,
                                .in_bf16 = layer->in_bf16};
    plan->mirror_bands = plan_bands(&plan->mirror);
    plan->base.cost += 0.55 * plan->mirror_bands.cost;
    reserve(&plan->base.shared_size, filters_size(&plan->mirror_bands));
    reserve(&plan->base.shared_size, (size_t)layer->kernel * plan->bands.span * layer->out.channels);
    reserve(scratch, band_scratch_size(&plan->mirror_bands));
}

static method_plan *plan_layer(const conv_layer *layer, bool passes_back) {
    if (passes_back && (layer->stride > 1 || layer->padding >= layer->kernel))
        return NULL;
    dense_plan *plan = sb_scratch(1, sizeof *plan);
    *plan = (dense_plan){.base = {layer, .passes_back = passes_back},
                         .bands = plan_bands(layer),
                         .slots = (PIXELS_A_PRODUCT + layer->sums.width - 1) / layer->sums.width};
    size_t *scratch = &plan->base.scratch_size, unpooled = is_pooled(layer) ? deep_size(layer->sums) : 0;
    plan->base.cost = 0.6 * plan->bands.cost + 3. * (double)unpooled / LANES;
    plan->base.sums_size = plan->bands.points * sums_a_point(&plan->bands);
    if (passes_back)
        plan_mirror(plan, scratch);
    plan->inputs_at = reserve(scratch, plan->bands.points * inputs_a_point(plan));
    plan->grads_at = reserve(scratch, plan->bands.points * grads_a_point(plan));
    plan->unpooled_at = reserve(scratch, unpooled);
    return &plan->base;
}

static void prepare(const method_plan *base, float *shared) {
    const dense_plan *plan = (const dense_plan *)base;
    const conv_layer *layer = base->layer;
    const size_t taps = (size_t)layer->kernel * layer->kernel, inputs = layer->in.channels,
                 outputs = layer->out.channels;
    conv_layer mirror = plan->mirror;
    band_plan bands = plan->mirror_bands;
    float *to = shared + filters_size(&bands);
    mirror.weight = to;
    bands.layer = &mirror;
    for (size_t tap = taps; tap-- > 0;)
        for (size_t output = 0; output < outputs; output++)
            for (size_t input = 0; input < inputs; input++)
                *to++ = layer->weight[(tap * inputs + input) * outputs + output];
    transform_filters(&bands, shared);
}

// ---- The sums' gradient

INLINE void unpool_with(int pool, const conv_layer *layer, const float *grads, const uint16_t *winners,
                        float *unpooled) {
    const size_t depth = depth_of(layer->out), pitch = layer->sums.width * depth, stride = layer->pool_stride;
    const size_t height = layer->out.height, width = layer->out.width, winner_step = winners_a_pixel(layer);
    memset(unpooled, 0, deep_size(layer->sums) * sizeof(float));
    for (size_t y = 0, pixel = 0; y < height; y++)
        for (size_t x = 0; x < width; x++, pixel++)
            for (size_t channel = 0; channel < depth; channel += LANES) {
                vfloat grad = load(grads + pixel * depth + channel);
                vint winner = pool > 1 ? load_winners(winners + pixel * winner_step + channel) : (vint){0};
                float *window = unpooled + (y * pitch + x * depth) * stride + channel;
                for (int dy = 0; dy < pool; dy++)
                    for (int dx = 0; dx < pool; dx++) {
                        float *to = window + dy * pitch + dx * depth;
                        store(to, load(to) + blend(winner == (dy << 8 | dx), grad, splat(0)));
                    }
            }
}

static float *grads_of_sums(const dense_plan *plan, const image_group *group, size_t image) {
    const conv_layer *layer = plan->base.layer;
    float *grads = group->grads + image * deep_size(layer->out),
          *unpooled = group->scratch + plan->unpooled_at;
    if (!is_pooled(layer))
        return grads;
    const uint16_t *winners = group->winners ? group->winners + image * winners_an_image(layer) : NULL;
    if (layer->pool == 2)
        unpool_with(2, layer, grads, winners, unpooled);
    else
        unpool_with(layer->pool, layer, grads, winners, unpooled);
    return unpooled;
}

// ---- The weights' gradient

INLINE void transform_grads(int points, const dense_plan *plan, const float *grads, int top,
                            band_format format, float *to, size_t slot) {
    const band_plan *bands = &plan->bands;
    const size_t width = bands->layer->sums.width, point_size = grads_a_point(plan);
    const int depth = bands->depth, count = SB_MIN(bands->band, bands->layer->sums.height - top);
    format = points > MOST_POINTS_IN_BF16 ? AS_FLOATS : format;
    const float *rows[MOST_POINTS];
    UNROLLED (y, points)
        rows[y] = y < count ? grads + (top + y) * width * depth : bands->zeros;
    const float *last = count == bands->band ? grads + (top + count - 1) * width * depth : bands->zeros;
    for (int first = 0, end; first < depth; first = end) {
        end = first + group_vectors(depth, first) * LANES;
        size_t place = ((size_t)first * plan->slots + slot * (end - first)) * width;
        for (size_t pixel = 0; pixel < width * depth; pixel += depth)
            for (size_t i = pixel + first; i < pixel + end; i += LANES, place += LANES) {
                vfloat column[MOST_POINTS], at[MOST_POINTS];
                UNROLLED (y, points)
                    column[y] = load(rows[y] + i);
                grads_to_points(points, column, load(last + i), at);
                UNROLLED (point, points)
                    store_as(format, to + point * point_size, place, at[point]);
            }
    }
}

static int bands_a_slot(const dense_plan *plan) {
    return plan->base.layer->in_bf16 ? 2 : 1;
}

// `waiting` bands are in the slots already.
static void add_band(const dense_plan *plan, float *scratch, int waiting, const void *input,
                     const float *grads, int top) {
    const band_plan *bands = &plan->bands;
    const size_t slot = waiting / bands_a_slot(plan);
    const band_format format = waiting % bands_a_slot(plan) ? IN_PAIRS : AS_FLOATS;
    transform_inputs(bands, input, top, format,
                     scratch + plan->inputs_at + slot * bands->phases * bands->pitch, inputs_a_point(plan));
    WITH_POINTS(bands->points, transform_grads, plan, grads, top, format, scratch + plan->grads_at, slot);
}

static void multiply_slots(const dense_plan *plan, const image_group *group, int slots) {
    const band_plan *bands = &plan->bands;
    const conv_layer *layer = bands->layer;
    conv_product product = {.rows = bands->span,
                            .runs = slots,
                            .steps = layer->sums.width,
                            .row_stride = sizeof(float),
                            .run_stride = (ptrdiff_t)sizeof(float) * bands->phases * bands->pitch,
                            .step_stride = (ptrdiff_t)sizeof(float) * layer->stride * layer->in.channels,
                            .b = group->scratch + plan->grads_at,
                            .out_stride = bands->depth,
                            .adds = true,
                            .in_bf16 = layer->in_bf16};
    for (int point = 0; point < bands->points; point++) {
        const float *inputs =
            group->scratch + plan->inputs_at + point * inputs_a_point(plan) + first_window(bands);
        for (int channel = 0; channel < bands->depth; channel += product.vectors * LANES) {
            product.vectors = group_vectors(bands->depth, channel);
            for (size_t phase = 0; phase < (size_t)phases_at(bands, point); phase++) {
                product.a = (const char *)(inputs + phase * bands->pitch);
                product.out =
                    group->sums + point * sums_a_point(bands) + phase * bands->span * bands->depth + channel;
                conv_multiply(&product);
            }
            product.b += (size_t)plan->slots * product.steps * product.vectors * LANES;
        }
    }
}

// Returns how many bands are left waiting.
static int add_bands(const dense_plan *plan, const image_group *group, int waiting, const void *input,
                     const float *grads) {
    for (int top = 0; top < plan->base.layer->sums.height; top += plan->bands.band) {
        add_band(plan, group->scratch, waiting++, input, grads, top);
        if (waiting == plan->slots * bands_a_slot(plan)) {
            multiply_slots(plan, group, plan->slots);
            waiting = 0;
        }
    }
    return waiting;
}

static void add_weight_grads(const method_plan *base, const float *sums) {
    const band_plan *bands = &((const dense_plan *)base)->bands;
    const conv_layer *layer = base->layer;
    const int outputs = layer->out.channels;
    float *to = layer->weight_grad;
    for (int y = 0; y < layer->kernel; y++) {
        const float *shares = bands->shares[y / bands->phases];
        const float *from = sums + (size_t)(y % bands->phases) * bands->span * bands->depth;
        for (int i = 0; i < bands->span; i++, to += outputs)
            for (int channel = 0; channel < outputs; channel += LANES, from += LANES) {
                vfloat total = splat(0);
                for (int point = 0; point < bands->points; point++)
                    total += shares[point] * load(from + point * sums_a_point(bands));
                store_part(to + channel, load_part(to + channel, outputs - channel) + total,
                           outputs - channel);
            }
    }
}

// ---- The inputs' gradient

// From [pixel][depth] to [pixel][channels].
static void close_gaps(conv_map map, float *values) {
    const size_t depth = depth_of(map), channels = map.channels;
    for (size_t pixel = 1; pixel < (size_t)map.height * map.width && channels < depth; pixel++)
        for (size_t channel = 0; channel < depth; channel += LANES)
            store(values + pixel * channels + channel, load(values + pixel * depth + channel));
}

static void pass_back(const dense_plan *plan, const image_group *group, size_t image, float *grads) {
    const conv_map map = plan->base.layer->in;
    close_gaps(plan->base.layer->sums, grads);
    for (int top = 0; top < map.height; top += plan->mirror_bands.band)
        sum_band(&plan->mirror_bands, group->shared, grads, top, group->scratch,
                 group->input_grads + image * deep_size(map), map.height);
}

static void run(const method_plan *base, image_group group) {
    const dense_plan *plan = (const dense_plan *)base;
    int waiting = 0;
    for (int image = 0; image < group.images; image++) {
        float *grads = grads_of_sums(plan, &group, image);
        if (group.sums)
            waiting = add_bands(plan, &group, waiting, group.inputs + image * input_size(base->layer), grads);
        if (base->passes_back)
            pass_back(plan, &group, image, grads);
    }
    if (waiting % bands_a_slot(plan)) // below the map, a band has no gradient
        add_band(plan, group.scratch, waiting++, group.inputs, NULL, base->layer->sums.height);
    if (waiting)
        multiply_slots(plan, &group, waiting / bands_a_slot(plan));
}

const conv_method SB_FOR_ISA(conv_dense) = {plan_layer, prepare, run, add_weight_grads};
