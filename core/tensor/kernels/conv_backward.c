// Behind a ReLU and a max-pool, most sums have no gradient, so this pass lists the live ones and visits no
// other. Each is a term of two weighted sums: its channel's weights gain its pixel's patch of inputs, and
// that patch's gradient gains the channel's weights.
//
// A patch is read as the vectors that cover its rows, in phases: kernel rows that are `stride` apart read the
// same input rows, so one phase of many rows fits the first-level cache. A padded input row is a run of
// cells, each the `stride` pixels between one patch and the next, and widened to whole vectors where aligned
// loads repay it.
#include <sabir/tape.h>
#include <sabir/threads.h>

#include "tensor/kernels/conv_terms.h"
#include "tensor/pass.h"

enum {
    BAND_FLOATS = 6500, // of input, to stay in the first-level cache while each channel reads them
    FEWEST_PIXELS = 64, // in a band, so that its lists are worth starting
};

// The weights that one vector of a patch meets.
typedef struct {
    int first, count; // along the first three axes of the weight
} weight_run;

typedef struct {
    const conv_layer *layer;
    bool passes_back;                 // whether a layer before this one wants a gradient
    int cell, cell_size;              // a cell's values, and its room
    int pitch;                        // of a padded input row
    int phases, row_vectors, vectors; // of a patch
    int depth, channel_bits;          // output channels, in whole vectors, and the bits that number them
    int band;                         // rows of sums listed at once
    int list_size;                    // room for one channel's terms
    int *places;                      // where the patch of each pixel of a band starts, in a phase's rows
    int *in_phase, *in_map;           // where each vector of a patch is, in its phase's rows and in all rows
    weight_run *runs;
    float *weights;                                                 // [channel][vector], if passes_back
    size_t weight_sums_at, bias_sums_at, padded_at, input_grads_at; // in a part's workspace
} layer_plan;

// What a part needs for one band of any layer.
typedef struct {
    float *inputs; // the padded rows of one phase
    float *row;    // the gradients of one row of sums
    int *keys;     // of the live sums: the pixel, then the channel's bits
    float *grads;  // of the live sums
    int *ends;     // of each pixel's live sums
    term *terms, **cursors;
    term_list *lists;
} band_space;

typedef struct {
    const conv_stack *stack;
    const float *output_grads;
    layer_plan *plans;
    int first, parts;                                // `first` is the first layer that wants a gradient
    size_t inputs_size, row_size, terms_size, lists; // the most that any layer's band needs
    size_t cleared_size, workspace_size;
    float *workspaces;
} backward_job;

// A map of gradients, which may have gaps between its rows and its pixels.
typedef struct {
    const float *values;
    size_t pitch, step;
} grad_map;

// ---- Planning

static int phase_taps(const layer_plan *plan, int phase) {
    return (plan->layer->kernel - phase + plan->phases - 1) / plan->phases;
}

static void plan_cells(layer_plan *plan) {
    const conv_layer *layer = plan->layer;
    int span = layer->kernel * layer->in.channels, padded_width = layer->in.width + 2 * layer->padding;
    plan->cell = plan->cell_size = SB_MIN(layer->stride, padded_width) * layer->in.channels;
    plan->row_vectors = round_up(span, LANES) / LANES;
    int wide_cell = round_up(plan->cell, LANES);
    int wide_vectors = (span / plan->cell * wide_cell + round_up(span % plan->cell, LANES)) / LANES;
    double unaligned_cost = 1 + 0.75 * LANES / 16; // a load takes twice as long if it crosses a cache line
    // The layer before reads its gradients at even steps.
    bool may_widen = layer->stride == 1 || !plan->passes_back;
    if (may_widen && wide_vectors < unaligned_cost * plan->row_vectors) {
        plan->cell_size = wide_cell;
        plan->row_vectors = wide_vectors;
    }
    plan->pitch = round_up((padded_width + layer->stride - 1) / layer->stride * plan->cell_size, LANES);
}

static void plan_patch(layer_plan *plan) {
    const conv_layer *layer = plan->layer;
    int span = layer->kernel * layer->in.channels, v = 0;
    plan->vectors = layer->kernel * plan->row_vectors;
    plan->in_phase = sb_scratch(plan->vectors, sizeof(int));
    plan->in_map = sb_scratch(plan->vectors, sizeof(int));
    plan->runs = sb_scratch(plan->vectors, sizeof(weight_run));
    for (int phase = 0; phase < plan->phases; phase++)
        for (int y = phase; y < layer->kernel; y += plan->phases)
            for (int at = 0; at < plan->row_vectors * LANES; at += LANES, v++) {
                int first = at / plan->cell_size * plan->cell + at % plan->cell_size;
                int room =
                    plan->cell_size > plan->cell ? SB_MIN(plan->cell - at % plan->cell_size, LANES) : LANES;
                plan->runs[v] = (weight_run){y * span + first, SB_MIN(span - first, room)};
                plan->in_phase[v] = y / plan->phases * plan->pitch + at;
                plan->in_map[v] = y * plan->pitch + at;
            }
}

static void plan_band(layer_plan *plan) {
    conv_map sums = plan->layer->sums;
    int longest = SB_MAX(BAND_FLOATS / plan->pitch, FEWEST_PIXELS / sums.width + 1);
    plan->band = piece_at(cut_evenly(sums.height, longest), 0);
    plan->list_size = plan->band * sums.width | 1; // odd, to spread the lists over the cache's sets
    int *place = plan->places = sb_scratch(plan->list_size, sizeof(int));
    for (int y = 0; y < plan->band; y++)
        for (int x = 0; x < sums.width; x++)
            *place++ = y * plan->pitch + x * plan->cell_size;
}

static layer_plan plan_layer(const conv_layer *layer, bool passes_back) {
    layer_plan plan = {.layer = layer, .passes_back = passes_back};
    plan.phases = SB_MIN(layer->stride, layer->kernel);
    plan.depth = round_up(layer->out.channels, LANES);
    plan.channel_bits = 32 - __builtin_clz(plan.depth - 1);
    plan_cells(&plan);
    plan_patch(&plan);
    plan_band(&plan);
    return plan;
}

// A patch's last vector may reach past the last row.
static size_t rows_size(const layer_plan *plan, int rows) {
    return (size_t)rows * plan->pitch + LANES;
}

// In bytes.
static size_t padded_pitch(const conv_layer *layer) {
    return (size_t)(layer->in.width + 2 * layer->padding) * layer->in.channels * input_value_size(layer);
}

// The last row is read up to a whole cell.
static size_t padded_size(const layer_plan *plan) {
    const conv_layer *layer = plan->layer;
    return (layer->in.height + 2 * layer->padding) * padded_pitch(layer) / sizeof(float) + plan->cell_size +
           2UL * LANES;
}

static size_t input_grads_size(const layer_plan *plan) {
    return plan->passes_back ? rows_size(plan, plan->layer->in.height + 2 * plan->layer->padding) : 0;
}

static size_t weights_size(const layer_plan *plan) {
    return (size_t)plan->layer->out.channels * plan->vectors * LANES;
}

// With no `workspace`, this only counts.
static void *take(float *workspace, size_t *used, size_t count, size_t size) {
    size_t at = reserve(used, count * size / sizeof(float));
    return workspace ? workspace + at : NULL;
}

static band_space lay_out_band(const backward_job *job, float *workspace, size_t *used) {
    band_space space;
    space.inputs = take(workspace, used, job->inputs_size, sizeof(float));
    space.row = take(workspace, used, job->row_size, sizeof(float));
    space.keys = take(workspace, used, job->terms_size + LANES, sizeof(int));
    space.grads = take(workspace, used, job->terms_size + LANES, sizeof(float));
    space.ends = take(workspace, used, job->lists, sizeof(int));
    space.terms = take(workspace, used, job->terms_size, sizeof(term));
    space.cursors = take(workspace, used, job->lists, sizeof(term *));
    space.lists = take(workspace, used, job->lists, sizeof(term_list));
    return space;
}

static void plan_job(backward_job *job) {
    size_t used = 0;
    for (int i = job->first; i < job->stack->count; i++) {
        layer_plan *plan = &job->plans[i];
        *plan = plan_layer(&job->stack->layers[i], i > job->first);
        plan->weight_sums_at = reserve(&used, weights_size(plan));
        plan->bias_sums_at = reserve(&used, plan->depth);
        plan->padded_at = reserve(&used, padded_size(plan));
        plan->input_grads_at = reserve(&used, input_grads_size(plan));
        job->inputs_size = SB_MAX(job->inputs_size, rows_size(plan, plan->band + phase_taps(plan, 0) - 1));
        job->row_size = SB_MAX(job->row_size, (size_t)plan->layer->sums.width * plan->depth);
        job->terms_size = SB_MAX(job->terms_size, (size_t)plan->list_size * plan->depth);
        job->lists = SB_MAX(job->lists, (size_t)SB_MAX(plan->list_size, plan->depth));
    }
    job->cleared_size = used;
    lay_out_band(job, NULL, &used);
    job->workspace_size = used;
}

// ---- Listing the live sums

// Carries the gradients of the positive outputs in row y to their winners, if those are `dy` rows down the
// window.
INLINE void unpool_outputs(int pool, const layer_plan *plan, size_t image, grad_map grads, size_t y, int dy,
                           float *row, float *bias_sums) {
    const conv_layer *layer = plan->layer;
    int channels = layer->out.channels;
    size_t depth = plan->depth, width = layer->out.width, step = layer->pool_stride * depth;
    size_t first_pixel = (image * layer->out.height + y) * width, winner_step = winners_a_pixel(layer);
    for (int channel = 0; channel < channels; channel += LANES) {
        const float *outputs = layer->outputs + first_pixel * channels + channel;
        const float *from = grads.values + y * grads.pitch + channel;
        const uint16_t *winners = pool > 1 ? layer->winners + first_pixel * winner_step + channel : NULL;
        vfloat total = splat(0);
        for (size_t x = 0; x < width; x++) {
            vint positive = load_part(outputs + x * channels, channels - channel) > 0;
            vfloat grad = blend(positive, load_part(from + x * grads.step, channels - channel), splat(0));
            total += grad;
            vint winner = pool > 1 ? load_winners(winners + x * winner_step) - dy * pool : (vint){0};
            float *to = row + x * step + channel;
            for (int dx = 0; dx < pool; dx++, to += depth)
                store(to, load(to) + blend(winner == dx, grad, splat(0)));
        }
        if (dy == 0)
            store(bias_sums + channel, load(bias_sums + channel) + total);
    }
}

// Adds the gradients of row y of the sums to `row`.
static void unpool_row(const layer_plan *plan, size_t image, grad_map grads, int y, float *row,
                       float *bias_sums) {
    int pool = plan->layer->pool, stride = plan->layer->pool_stride;
    for (int out_y = SB_MIN(y / stride, plan->layer->out.height - 1), dy = y - out_y * stride;
         out_y >= 0 && dy < pool; out_y--, dy += stride)
        if (pool == 2)
            unpool_outputs(2, plan, image, grads, out_y, dy, row, bias_sums);
        else if (pool == 3)
            unpool_outputs(3, plan, image, grads, out_y, dy, row, bias_sums);
        else
            unpool_outputs(pool, plan, image, grads, out_y, dy, row, bias_sums);
}

// Appends the lanes that are not zero, and returns how many they are. It may write LANES entries.
INLINE int append_live(const float *from, int first_key, int *keys, float *grads) {
#ifdef __AVX512F__
    __mmask16 live = _mm512_cmpneq_ps_mask(load(from), splat(0));
    store(grads, _mm512_maskz_compress_ps(live, load(from)));
    _mm512_storeu_si512(keys, _mm512_maskz_compress_epi32(live, (__m512i)(lane_numbers() + first_key)));
    return __builtin_popcount(live);
#else
    size_t count = 0;
    UNROLLED (lane, LANES) {
        uint32_t bits;
        memcpy(&bits, from + lane, sizeof bits);
        memcpy(grads + count, &bits, sizeof bits);
        keys[count] = first_key + lane;
        count += bits != 0;
    }
    return (int)count;
#endif
}

// Moves the live sums of `space.row`, which is row y of its band, to entries `end` on. Returns the new end.
static int list_row(const layer_plan *plan, band_space space, int y, int end) {
    int width = plan->layer->sums.width, depth = plan->depth, bits = plan->channel_bits;
    for (int pixel = y * width; pixel < (y + 1) * width; pixel++) {
        for (int channel = 0; channel < depth; channel += LANES, space.row += LANES) {
            end += append_live(space.row, pixel << bits | channel, space.keys + end, space.grads + end);
            store(space.row, splat(0));
        }
        space.ends[pixel] = end;
    }
    return end;
}

// ---- The two gradients of a band

// `padded` keeps the input's type, and its zeros stay from one image to the next.
static void pad_input(const layer_plan *plan, const void *input, char *padded) {
    const conv_layer *layer = plan->layer;
    size_t pixel = layer->in.channels * input_value_size(layer), pitch = padded_pitch(layer);
    padded += layer->padding * (pitch + pixel);
    for (int y = 0; y < layer->in.height; y++)
        memcpy(padded + y * pitch, input_row(layer, input, y), layer->in.width * pixel);
}

// A widened cell ends with a copy of the values that follow it, which meet no weight.
INLINE void spread_rows(bool bytes, const layer_plan *plan, const char *from, int rows, float *to) {
    bool widened = plan->cell_size > plan->cell;
    int pitch = plan->pitch, cell = widened ? plan->cell : LANES,
        cell_size = widened ? plan->cell_size : LANES;
    size_t step = plan->layer->stride * padded_pitch(plan->layer);
    for (int y = 0; y < rows; y++, to += pitch)
        for (int offset = 0; offset < cell_size; offset += LANES)
            for (ptrdiff_t place = offset, at = offset; place < pitch; place += cell_size, at += cell)
                store(to + place, load_input(from + y * step, bytes, at, LANES));
    store(to, splat(0));
}

// Returns how many lists there are.
static int sort_by_channel(const layer_plan *plan, band_space space, int live, float *sums) {
    size_t channels = plan->layer->out.channels, list_size = plan->list_size;
    const int *places = plan->places;
    int bits = plan->channel_bits, mask = (1 << bits) - 1, count = 0;
    for (size_t channel = 0; channel < channels; channel++)
        space.cursors[channel] = space.terms + channel * list_size;
    for (int i = 0; i < live; i++)
        *space.cursors[space.keys[i] & mask]++ = (term){places[space.keys[i] >> bits], space.grads[i]};
    for (size_t channel = 0; channel < channels; channel++) {
        term_list list = {space.terms + channel * list_size, space.cursors[channel],
                          sums + channel * plan->vectors * LANES};
        space.lists[count] = list;
        count += list.begin < list.end;
    }
    return count;
}

static void add_weight_grads(const layer_plan *plan, band_space space, const char *padded, int top, int rows,
                             float *sums) {
    int count = sort_by_channel(plan, space, space.ends[rows * plan->layer->sums.width - 1], sums);
    term_sums job = {space.lists, count, space.inputs, plan->in_phase};
    for (int phase = 0, v = 0; phase < plan->phases; phase++) {
        int taps = phase_taps(plan, phase), first = v;
        const char *from = padded + (top * plan->layer->stride + phase) * padded_pitch(plan->layer);
        if (plan->layer->reads_bytes)
            spread_rows(true, plan, from, rows + taps - 1, space.inputs);
        else
            spread_rows(false, plan, from, rows + taps - 1, space.inputs);
        v += taps * plan->row_vectors;
        gather_terms(&job, first, v);
    }
}

static void add_input_grads(const layer_plan *plan, band_space space, int top, int rows, float *input_grads) {
    int width = plan->layer->sums.width, patch_size = plan->vectors * LANES,
        mask = (1 << plan->channel_bits) - 1;
    for (int i = 0, live = space.ends[rows * width - 1]; i < live; i++)
        space.terms[i] = (term){(space.keys[i] & mask) * patch_size, space.grads[i]};
    term_sums job = {space.lists, 0, plan->weights, plan->in_map};
    term_list list = {.end = space.terms};
    for (int y = top; y < top + rows; y++) {
        float *row = input_grads + (size_t)y * plan->layer->stride * plan->pitch;
        for (int x = 0; x < width; x++) {
            list = (term_list){list.end, space.terms + *space.ends++, row + (size_t)x * plan->cell_size};
            space.lists[job.count] = list;
            job.count += list.begin < list.end;
        }
    }
    scatter_terms(&job, plan->vectors);
}

// ---- The stack

// Asks for row y's share of what the forward pass left of the image that comes next, which is the one before.
INLINE void prefetch_next(const conv_layer *layer, size_t image, const void *input, int y) {
    if (image == 0)
        return;
    size_t size = map_size(layer->in) * input_value_size(layer), share = size / layer->sums.height;
    prefetch((const char *)input - size + y * share, share);
    share = winners_an_image(layer) / layer->sums.height;
    if (layer->winners)
        prefetch(layer->winners + (image - 1) * winners_an_image(layer) + y * share,
                 share * sizeof(uint16_t));
}

static grad_map run_layer(const layer_plan *plan, size_t image, const void *input, grad_map grads,
                          float *workspace, band_space space) {
    const conv_layer *layer = plan->layer;
    float *input_grads = workspace + plan->input_grads_at;
    char *padded = (char *)(workspace + plan->padded_at);
    pad_input(plan, input, padded);
    memset(input_grads, 0, input_grads_size(plan) * sizeof(float));
    for (int top = 0; top < layer->sums.height; top += plan->band) {
        int rows = SB_MIN(plan->band, layer->sums.height - top), live = 0;
        for (int y = 0; y < rows; y++) {
            prefetch_next(layer, image, input, top + y);
            unpool_row(plan, image, grads, top + y, space.row, workspace + plan->bias_sums_at);
            live = list_row(plan, space, y, live);
        }
        if (live && layer->weight_grad)
            add_weight_grads(plan, space, padded, top, rows, workspace + plan->weight_sums_at);
        if (live && plan->passes_back)
            add_input_grads(plan, space, top, rows, input_grads);
    }
    size_t step = layer->stride == 1 ? plan->cell_size : layer->in.channels;
    return (grad_map){plan->passes_back ? input_grads + layer->padding * (plan->pitch + step) : NULL,
                      plan->pitch, step};
}

static void run_images(void *context, int begin, int end, int part) {
    const backward_job *job = context;
    const conv_stack *stack = job->stack;
    float *workspace = job->workspaces + part * job->workspace_size;
    size_t used = job->cleared_size;
    band_space space = lay_out_band(job, workspace, &used);
    memset(workspace, 0, job->cleared_size * sizeof(float));
    memset(space.row, 0, job->row_size * sizeof(float));
    conv_map out = stack->layers[stack->count - 1].out;
    for (size_t image = end; image-- > (size_t)begin;) { // the last are the likeliest to be in cache
        grad_map grads = {job->output_grads + image * map_size(out), (size_t)out.width * out.channels,
                          out.channels};
        for (int i = stack->count - 1; i >= job->first; i--) {
            size_t at = image * map_size(stack->layers[i].in);
            const void *input = i ? (const void *)(stack->layers[i - 1].outputs + at) : stack->pixels + at;
            grads = run_layer(&job->plans[i], image, input, grads, workspace, space);
        }
    }
}

// ---- Between the parameters' layout and that of patches. Each part takes a share of every layer.

static void pack_weights(void *context, int begin, int end, int part) {
    (void)part;
    const backward_job *job = context;
    for (const layer_plan *plan = job->plans + job->first + 1; plan < job->plans + job->stack->count;
         plan++) {
        size_t channels = plan->layer->out.channels, vectors = plan->vectors;
        for (size_t v = vectors * begin / job->parts; v < vectors * end / job->parts; v++) {
            weight_run run = plan->runs[v];
            const float *from = plan->layer->weight + run.first * channels;
            for (size_t channel = 0; channel < channels; channel++) {
                float *to = plan->weights + (channel * vectors + v) * LANES;
                store(to, splat(0));
                for (int lane = 0; lane < run.count; lane++)
                    to[lane] = from[lane * channels + channel];
            }
        }
    }
}

// Over the parts, in their order.
INLINE vfloat total_at(const backward_job *job, size_t at) {
    vfloat total = splat(0);
    for (int part = 0; part < job->parts; part++)
        total += load(job->workspaces + part * job->workspace_size + at);
    return total;
}

static void gather_weight_grads(void *context, int begin, int end, int part) {
    (void)part;
    const backward_job *job = context;
    for (const layer_plan *plan = job->plans + job->first; plan < job->plans + job->stack->count; plan++) {
        const conv_layer *layer = plan->layer;
        size_t channels = layer->out.channels, vectors = layer->weight_grad ? plan->vectors : 0;
        for (size_t v = vectors * begin / job->parts; v < vectors * end / job->parts; v++) {
            weight_run run = plan->runs[v];
            float *to = layer->weight_grad + run.first * channels;
            for (size_t channel = 0; channel < channels; channel++) {
                vfloat total = input_scale(layer) *
                               total_at(job, plan->weight_sums_at + (channel * vectors + v) * LANES);
                for (int lane = 0; lane < run.count; lane++)
                    to[lane * channels + channel] += total[lane];
            }
        }
    }
}

static void gather_bias_grads(const backward_job *job, const layer_plan *plan) {
    float *grad = plan->layer->bias_grad;
    for (int at = 0, left = plan->layer->out.channels; grad && left > 0; at += LANES, left -= LANES)
        store_part(grad + at, load_part(grad + at, left) + total_at(job, plan->bias_sums_at + at), left);
}

static void run(const conv_stack *stack, const float *output_grads) {
    backward_job job = {.stack = stack,
                        .output_grads = output_grads,
                        .plans = sb_scratch(stack->count, sizeof(layer_plan)),
                        .parts = sb_parts(stack->images, stack->cost)};
    while (job.first < stack->count - 1 && !stack->layers[job.first].weight_grad &&
           !stack->layers[job.first].bias_grad)
        job.first++;
    plan_job(&job);
    job.workspaces = sb_borrow(job.parts * job.workspace_size);
    for (int i = job.first + 1; i < stack->count; i++)
        job.plans[i].weights = sb_borrow(weights_size(&job.plans[i]));
    sb_parallel(job.parts, 8 * job.cleared_size, pack_weights, &job);
    sb_parallel(stack->images, stack->cost, run_images, &job);
    sb_parallel(job.parts, 8 * job.cleared_size, gather_weight_grads, &job);
    for (int i = job.first; i < stack->count; i++) {
        gather_bias_grads(&job, &job.plans[i]);
        sb_give_back(job.plans[i].weights, weights_size(&job.plans[i]));
    }
    sb_give_back(job.workspaces, job.parts * job.workspace_size);
}

const conv_backward_table SB_FOR_ISA(conv_backward) = {run};
