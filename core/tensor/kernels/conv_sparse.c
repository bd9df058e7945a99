// Behind a ReLU and a max-pool, most sums have no gradient, so this backward pass lists the live ones and
// visits no other. Each is a term of two sums: its channel's weights gain its patch of inputs, and that
// patch's gradient gains the channel's weights. It is always in fp32.
//
// The padded input is cut into cells of stride x stride pixels, so that a patch is a square of whole cells. A
// plane holds one vector of each cell: its loads are aligned, and a band of it fits the first-level cache.
#include <sabir/tape.h>

#include "tensor/kernels/conv_method.h"
#include "tensor/kernels/conv_terms.h"

enum {
    BAND_FLOATS = 7500, // of a plane, to stay in the first-level cache while each channel reads them
    FEWEST_PIXELS = 40, // of output in a band, so that its lists are worth starting
};

typedef struct {
    method_plan base;
    int phases; // the rows and columns of a cell that meet a weight
    int cell,
        planes; // a cell is [column][channel][phase]: its values, and the vectors that cover those in use
    int side;   // of a patch, in cells
    conv_map cells;
    int pitch; // of a plane
    int band;  // rows of outputs listed at once
    // In the scratch:
    size_t cells_at;   // [y][x][cell], in the input's type
    size_t zeros_at;   // a row of input
    size_t plane_at;   // one band's
    size_t grads_at;   // of the inputs: [plane][y][x]
    size_t offsets_at; // of the winners of a band's outputs
    size_t terms_at, ends_at;
} sparse_plan;

// ---- Planning

// The rows of cells under `rows` rows of outputs.
static int rows_under(const sparse_plan *plan, int rows) {
    return (rows - 1) * plan->base.layer->pool_stride + plan->base.layer->pool + plan->side - 1;
}

static size_t plane_size(const sparse_plan *plan) {
    return (size_t)plan->cells.height * plan->pitch;
}

// [channel][y][x]
static size_t filters_a_plane(const sparse_plan *plan) {
    return (size_t)plan->base.layer->out.channels * plan->side * plan->side * LANES;
}

static void plan_cells(sparse_plan *plan) {
    const conv_layer *layer = plan->base.layer;
    const int stride = layer->stride, padded_width = layer->in.width + 2 * layer->padding;
    plan->phases = SB_MIN(stride, layer->kernel);
    plan->side = (layer->kernel + stride - 1) / stride;
    plan->cell = SB_MIN(stride, padded_width) * layer->in.channels * plan->phases;
    plan->planes = round_up(plan->phases * layer->in.channels * plan->phases, LANES) / LANES;
    plan->cells = (conv_map){(layer->in.height + 2 * layer->padding + stride - 1) / stride,
                             (padded_width + stride - 1) / stride, plan->cell};
    plan->pitch = plan->cells.width * LANES;
    int fitting = (BAND_FLOATS / plan->pitch - rows_under(plan, 1)) / layer->pool_stride + 1;
    plan->band =
        piece_at(cut_evenly(layer->out.height, SB_MAX(fitting, FEWEST_PIXELS / layer->out.width + 1)), 0);
}

static double cost_of(const sparse_plan *plan) {
    const conv_layer *layer = plan->base.layer;
    const double outputs = (double)map_size(layer->out), live = 0.55 * outputs, back = plan->base.passes_back;
    const double lists = layer->out.channels * (double)layer->out.height / plan->band;
    const double patch = plan->side * plan->side, cells = (double)plan->cells.height * plan->cells.width;
    return 3 * outputs + plan->planes * (live * patch * (0.8 + 1.35 * back) +
                                         lists * (patch + 20) * (1 + back) + cells * 2 * (1 + back));
}

static method_plan *plan_layer(const conv_layer *layer, bool passes_back) {
    sparse_plan *plan = sb_scratch(1, sizeof *plan);
    *plan = (sparse_plan){.base = {layer, .passes_back = passes_back}};
    plan_cells(plan);
    plan->base.cost = cost_of(plan);
    plan->base.sums_size = plan->planes * filters_a_plane(plan);
    plan->base.shared_size = passes_back ? plan->base.sums_size : 0;
    size_t *scratch = &plan->base.scratch_size,
           listed = (size_t)plan->band * layer->out.width * depth_of(layer->out);
    plan->cells_at =
        reserve(scratch, map_size(plan->cells) * input_value_size(layer) / sizeof(float) + LANES);
    plan->zeros_at = reserve(scratch, (size_t)layer->in.width * layer->in.channels);
    plan->plane_at = reserve(scratch, (size_t)rows_under(plan, plan->band) * plan->pitch);
    plan->grads_at = reserve(scratch, passes_back ? plan->planes * plane_size(plan) : 0);
    plan->offsets_at = reserve(scratch, listed);
    plan->terms_at = reserve(scratch, listed * sizeof(term) / sizeof(float));
    plan->ends_at = reserve(scratch, layer->out.channels);
    return &plan->base;
}

// ---- Between the weights' layout and that of planes

// Where the first channel's filter has the weight for this row, column and input.
static size_t place_in_filters(const sparse_plan *plan, int y, int x, int input) {
    const conv_layer *layer = plan->base.layer;
    const size_t value =
        ((size_t)(x % layer->stride) * layer->in.channels + input) * plan->phases + y % layer->stride;
    return value / LANES * filters_a_plane(plan) +
           ((size_t)(y / layer->stride) * plan->side + x / layer->stride) * LANES + value % LANES;
}

static void prepare(const method_plan *base, float *filters) {
    const sparse_plan *plan = (const sparse_plan *)base;
    const conv_layer *layer = base->layer;
    const size_t filter_size = (size_t)plan->side * plan->side * LANES;
    const float *weight = layer->weight;
    memset(filters, 0, base->shared_size * sizeof(float));
    for (int tap = 0; tap < layer->kernel * layer->kernel; tap++)
        for (int input = 0; input < layer->in.channels; input++) {
            float *to = filters + place_in_filters(plan, tap / layer->kernel, tap % layer->kernel, input);
            for (int channel = 0; channel < layer->out.channels; channel++)
                to[channel * filter_size] = *weight++;
        }
}

static void add_weight_grads(const method_plan *base, const float *sums) {
    const sparse_plan *plan = (const sparse_plan *)base;
    const conv_layer *layer = base->layer;
    const size_t filter_size = (size_t)plan->side * plan->side * LANES;
    float *grad = layer->weight_grad;
    for (int tap = 0; tap < layer->kernel * layer->kernel; tap++)
        for (int input = 0; input < layer->in.channels; input++) {
            const float *from =
                sums + place_in_filters(plan, tap / layer->kernel, tap % layer->kernel, input);
            for (int channel = 0; channel < layer->out.channels; channel++)
                *grad++ += input_scale(layer) * from[channel * filter_size];
        }
}

// ---- Between maps and planes

// With constant `phases` and `size`, the compiler makes shuffles of the loop.
INLINE void interleave_rows(int phases, size_t size, const conv_layer *layer, const void *input, int64_t top,
                            const char *zeros, char *restrict to) {
    const size_t length = (size_t)layer->in.width * layer->in.channels;
    const char *rows[phases];
    for (int phase = 0; phase < phases; phase++)
        rows[phase] = input_row(layer, input, top + phase) ?: zeros;
    for (size_t i = 0; i < length; i++)
        for (int phase = 0; phase < phases; phase++)
            memcpy(to + (i * phases + phase) * size, rows[phase] + i * size, size);
}

// Leaves the padding at the sides alone.
static void make_cells(const sparse_plan *plan, const void *input, float *scratch) {
    const conv_layer *layer = plan->base.layer;
    const size_t size = input_value_size(layer), pitch = size * plan->cells.width * plan->cell;
    const char *zeros = (const char *)(scratch + plan->zeros_at);
    char *to = (char *)(scratch + plan->cells_at) + size * layer->padding * layer->in.channels * plan->phases;
    for (int64_t y = 0, top = -layer->padding; y < plan->cells.height; y++, top += layer->stride, to += pitch)
        if (plan->phases == 1)
            memcpy(to, input_row(layer, input, top) ?: zeros, size * layer->in.width * layer->in.channels);
        else if (!layer->reads_bytes)
            interleave_rows(plan->phases, sizeof(float), layer, input, top, zeros, to);
        else if (plan->phases == 2)
            interleave_rows(2, 1, layer, input, top, zeros, to);
        else if (plan->phases == 4)
            interleave_rows(4, 1, layer, input, top, zeros, to);
        else
            interleave_rows(plan->phases, 1, layer, input, top, zeros, to);
}

// The last plane ends with values of the next cell, which meet no weight.
INLINE void make_plane(bool bytes, const sparse_plan *plan, int plane, int top, int rows, float *scratch) {
    const float *cells = scratch + plan->cells_at;
    const ptrdiff_t cell = plan->cell;
    ptrdiff_t at = cell * plan->cells.width * top + (ptrdiff_t)plane * LANES;
    for (float *to = scratch + plan->plane_at, *end = to + (size_t)rows * plan->pitch; to < end;
         to += LANES, at += cell)
        store(to, load_input(cells, bytes, at, LANES));
}

static void read_planes(const sparse_plan *plan, const float *planes, float *to) {
    const conv_layer *layer = plan->base.layer;
    const int stride = layer->stride, phases = plan->phases, channels = layer->in.channels,
              depth = depth_of(layer->in);
    const size_t size = plane_size(plan);
    for (int y = layer->padding; y < layer->padding + layer->in.height; y++)
        for (int x = layer->padding; x < layer->padding + layer->in.width; x++, to += depth) {
            if (stride == 1) {
                for (int channel = 0; channel < depth; channel += LANES)
                    store(to + channel, load(planes + channel / LANES * size + (size_t)y * plan->pitch +
                                             (size_t)x * LANES));
                continue;
            }
            const float *cell = planes + (size_t)(y / stride) * plan->pitch + (size_t)(x / stride) * LANES;
            memset(to, 0, depth * sizeof(float));
            for (int channel = 0; channel < channels && y % stride < phases && x % stride < phases;
                 channel++) {
                const int value = (x % stride * channels + channel) * phases + y % stride;
                to[channel] = cell[value / LANES * size + value % LANES];
            }
        }
}

// ---- Listing the live sums

// Windows that overlap often share their winner, which then needs only one term.
INLINE vfloat take_if_same(vint offset, const float *other_offset, float *other_grad) {
    vint same = offset == (vint)load(other_offset);
    vfloat grad = load(other_grad);
    store(other_grad, blend(same, splat(0), grad));
    return blend(same, grad, splat(0));
}

// For a band of `rows` rows of outputs, from its first cell.
static void find_offsets(const sparse_plan *plan, const uint16_t *winners, int rows, float *grads,
                         float *offsets) {
    const conv_layer *layer = plan->base.layer;
    const int depth = depth_of(layer->out), width = layer->out.width, stride = layer->pool_stride,
              pitch = plan->pitch;
    const ptrdiff_t above = (ptrdiff_t)width * depth, winner_step = winners_a_pixel(layer);
    const bool overlap = layer->pool > stride;
    for (int y = 0, pixel = 0; y < rows; y++)
        for (int x = 0; x < width; x++, pixel++)
            for (int channel = 0; channel < depth; channel += LANES, grads += LANES, offsets += LANES) {
                vint winner = winners ? load_winners(winners + pixel * winner_step + channel) : (vint){0};
                vint offset = (y * stride + (winner >> 8)) * pitch + (x * stride + (winner & 255)) * LANES;
                vfloat grad = load(grads);
                if (overlap && x > 0)
                    grad += take_if_same(offset, offsets - depth, grads - depth);
                if (overlap && y > 0)
                    grad += take_if_same(offset, offsets - above, grads - above);
                store(grads, grad);
                store(offsets, (vfloat)offset);
            }
}

static void list_terms(conv_map band, const float *grads, const float *offsets, term *terms, int *ends) {
    const size_t depth = depth_of(band), size = deep_size(band);
    size_t count = 0;
    for (int channel = 0; channel < band.channels; channel++) {
        for (size_t at = channel; at < size; at += depth) {
            uint32_t bits;
            memcpy(&bits, grads + at, sizeof bits);
            memcpy(&terms[count].factor, &bits, sizeof bits);
            memcpy(&terms[count].offset, offsets + at, sizeof(int));
            count += bits != 0;
        }
        ends[channel] = (int)count;
    }
}

// ---- The two gradients

static void run_band(const sparse_plan *plan, const image_group *group, size_t image, int first) {
    const conv_layer *layer = plan->base.layer;
    const conv_map band = {SB_MIN(plan->band, layer->out.height - first), layer->out.width,
                           layer->out.channels};
    const size_t pixel = (image * layer->out.height + first) * band.width;
    float *scratch = group->scratch, *grads = group->grads + pixel * depth_of(band),
          *offsets = scratch + plan->offsets_at;
    term *terms = (term *)(scratch + plan->terms_at);
    int *ends = (int *)(scratch + plan->ends_at), top = first * layer->pool_stride;
    find_offsets(plan, group->winners ? group->winners + pixel * winners_a_pixel(layer) : NULL, band.height,
                 grads, offsets);
    list_terms(band, grads, offsets, terms, ends);
    term_job job = {band.channels,
                    plan->side,
                    terms,
                    ends,
                    plan->pitch,
                    .gathers = true,
                    .from = scratch + plan->plane_at};
    for (int plane = 0; plane < plan->planes && group->sums; plane++) {
        if (layer->reads_bytes)
            make_plane(true, plan, plane, top, rows_under(plan, band.height), scratch);
        else
            make_plane(false, plan, plane, top, rows_under(plan, band.height), scratch);
        job.to = group->sums + plane * filters_a_plane(plan);
        add_terms(&job);
    }
    job.gathers = false;
    for (int plane = 0; plane < plan->planes && plan->base.passes_back; plane++) {
        job.from = group->shared + plane * filters_a_plane(plan);
        job.to = scratch + plan->grads_at + plane * plane_size(plan) + (size_t)top * plan->pitch;
        add_terms(&job);
    }
}

static void run(const method_plan *base, image_group group) {
    const sparse_plan *plan = (const sparse_plan *)base;
    const conv_layer *layer = base->layer;
    float *planes = group.scratch + plan->grads_at;
    memset(group.scratch, 0, plan->plane_at * sizeof(float));
    for (size_t image = 0; image < (size_t)group.images; image++) {
        make_cells(plan, group.inputs + image * input_size(layer), group.scratch);
        if (base->passes_back)
            memset(planes, 0, plan->planes * plane_size(plan) * sizeof(float));
        for (int first = 0; first < layer->out.height; first += plan->band)
            run_band(plan, &group, image, first);
        if (base->passes_back)
            read_planes(plan, planes, group.input_grads + image * deep_size(layer->in));
    }
}

const conv_method SB_FOR_ISA(conv_sparse) = {plan_layer, prepare, run, add_weight_grads};
