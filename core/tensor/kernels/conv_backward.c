// Behind a ReLU and a max-pool, most sums have no gradient, so this pass lists the ones that have and visits
// no other. Each is a term of two weighted sums: its channel's weights gain its pixel's patch of inputs, and
// that patch's gradient gains the channel's weights. A patch is read as the vectors that cover each of its
// rows.
#include <sabir/tape.h>
#include <sabir/threads.h>

#include "tensor/kernels/conv_common.h"
#include "tensor/pass.h"

enum {
    MOST_VECTORS = 11,  // summed at once; each takes a pointer register
    BAND_FLOATS = 6500, // of input, to stay in the first-level cache while each channel reads them
    FEWEST_PIXELS = 64, // in a band, so that its lists are worth starting
};

typedef struct {
    const conv_layer *layer;
    bool passes_back;        // whether a layer before this one wants a gradient
    int span, row_size;      // inputs under one kernel row, and the same in whole vectors
    int patch_size;          // kernel x row_size
    int depth;               // output channels, in whole vectors
    int pitch;               // of a padded input row
    int band;                // rows of sums listed at once
    int list_size;           // room for one channel's terms
    int *in_rows, *in_patch; // where each vector of a patch starts, in padded rows and packed
    float *weights;          // [channel][patch_size], if passes_back
    size_t weight_sums_at, bias_sums_at, input_grads_at; // in a part's workspace
} layer_plan;

typedef struct {
    int offset;
    float factor;
} term;

// A band's sums that have a gradient, pixel by pixel.
typedef struct {
    int *channels, *places; // a place is where the pixel's patch starts in the band's inputs
    float *grads;
    int *ends; // of each pixel's entries
} live_sums;

typedef struct {
    float *inputs; // the padded rows under the band
    float *row;    // the gradients of one row of sums
    live_sums live;
    term *terms; // [channel][list_size]
    int *term_counts;
} band_space;

typedef struct {
    const conv_stack *stack;
    const float *output_grads;
    layer_plan *plans;
    int first, parts;                                // the first layer that wants a gradient
    size_t inputs_size, row_size, terms_size, depth; // the most that any layer's band needs
    size_t sums_size, workspace_size;
    float *workspaces;
} backward_job;

// A map of gradients whose rows may have gaps between them.
typedef struct {
    const float *values;
    size_t pitch;
} grad_map;

// ---- Planning

static int rows_under(const conv_layer *layer, int band) {
    return (band - 1) * layer->stride + layer->kernel;
}

static layer_plan plan_layer(const conv_layer *layer, bool passes_back) {
    layer_plan plan = {.layer = layer, .passes_back = passes_back};
    plan.span = layer->kernel * layer->in.channels;
    plan.row_size = round_up(plan.span, LANES);
    plan.patch_size = layer->kernel * plan.row_size;
    plan.depth = round_up(layer->out.channels, LANES);
    plan.pitch = round_up((layer->in.width + 2 * layer->padding) * layer->in.channels, LANES);
    int band = SB_MAX(BAND_FLOATS / plan.pitch / layer->stride, FEWEST_PIXELS / layer->sums.width);
    plan.band = piece_at(cut_evenly(layer->sums.height, SB_MAX(band, 1)), 0);
    plan.list_size = plan.band * layer->sums.width | 1; // odd, to spread the lists over the cache's sets
    int vectors = plan.patch_size / LANES;
    plan.in_rows = sb_scratch(vectors, sizeof(int));
    plan.in_patch = sb_scratch(vectors, sizeof(int));
    for (int v = 0; v < vectors; v++) {
        plan.in_patch[v] = v * LANES;
        plan.in_rows[v] = v * LANES / plan.row_size * plan.pitch + v * LANES % plan.row_size;
    }
    return plan;
}

// A patch's last vector may reach past the last row.
static size_t rows_size(const layer_plan *plan, int rows) {
    return (size_t)rows * plan->pitch + LANES;
}

static size_t input_grads_size(const layer_plan *plan) {
    return plan->passes_back ? rows_size(plan, plan->layer->in.height + 2 * plan->layer->padding) : 0;
}

static size_t weights_size(const layer_plan *plan) {
    return (size_t)plan->layer->out.channels * plan->patch_size;
}

// Lays the band's arrays out from *used on; with no `workspace`, only counts them.
static band_space lay_out_band(const backward_job *job, float *workspace, size_t *used) {
    size_t entries = job->terms_size + LANES;
    size_t inputs = reserve(used, job->inputs_size), row = reserve(used, job->row_size);
    size_t channels = reserve(used, entries), places = reserve(used, entries), grads = reserve(used, entries);
    size_t ends = reserve(used, entries), terms = reserve(used, 2 * entries),
           counts = reserve(used, job->depth);
    if (!workspace)
        return (band_space){0};
    live_sums live = {(int *)(workspace + channels), (int *)(workspace + places), workspace + grads,
                      (int *)(workspace + ends)};
    return (band_space){workspace + inputs, workspace + row, live, (term *)(workspace + terms),
                        (int *)(workspace + counts)};
}

static void plan_job(backward_job *job) {
    const conv_stack *stack = job->stack;
    size_t used = 0;
    for (int i = job->first; i < stack->count; i++) {
        const conv_layer *layer = &stack->layers[i];
        layer_plan *plan = &job->plans[i];
        *plan = plan_layer(layer, i > job->first);
        plan->weight_sums_at = reserve(&used, weights_size(plan));
        plan->bias_sums_at = reserve(&used, plan->depth);
        plan->input_grads_at = reserve(&used, input_grads_size(plan));
        job->inputs_size = SB_MAX(job->inputs_size, rows_size(plan, rows_under(layer, plan->band)));
        job->row_size = SB_MAX(job->row_size, (size_t)layer->sums.width * plan->depth);
        job->terms_size = SB_MAX(job->terms_size, (size_t)plan->list_size * plan->depth);
        job->depth = SB_MAX(job->depth, (size_t)plan->depth);
    }
    job->sums_size = used;
    lay_out_band(job, NULL, &used);
    job->workspace_size = used;
}

// ---- Weighted sums

// to[to_at[v]] += the sum of factor x from[offset + from_at[v]], for `vectors` vectors.
INLINE void add_terms(int vectors, const term *terms, int count, const float *from, const int *from_at,
                      float *to, const int *to_at) {
    vfloat sums[MOST_VECTORS];
    const float *sources[MOST_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) {
        sums[v] = splat(0);
        sources[v] = from + from_at[v];
    }
    for (const term *t = terms; t < terms + count; t++)
        UNROLLED for (int v = 0; v < vectors; v++) sums[v] += t->factor * load(sources[v] + t->offset);
    UNROLLED for (int v = 0; v < vectors; v++) store(to + to_at[v], load(to + to_at[v]) + sums[v]);
}

typedef void terms_function(const term *terms, int count, const float *from, const int *from_at, float *to,
                            const int *to_at);

#define ADDER(vectors)                                                                             \
    static void add_##vectors(const term *terms, int count, const float *from, const int *from_at, \
                              float *to, const int *to_at) {                                       \
        add_terms(vectors, terms, count, from, from_at, to, to_at);                                \
    }
#define ADDER_NAME(vectors) add_##vectors,
#define UP_TO_11(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)

UP_TO_11(ADDER)

static terms_function *const adders[MOST_VECTORS] = {UP_TO_11(ADDER_NAME)};

static void add_weight_grads(const layer_plan *plan, const band_space *space, int live, float *sums) {
    int channels = plan->layer->out.channels, vectors = plan->patch_size / LANES;
    size_t list_size = plan->list_size;
    memset(space->term_counts, 0, channels * sizeof(int));
    for (int i = 0; i < live; i++) {
        int channel = space->live.channels[i];
        space->terms[channel * list_size + space->term_counts[channel]++] =
            (term){space->live.places[i], space->live.grads[i]};
    }
    even_cuts cuts = cut_evenly(vectors, MOST_VECTORS);
    for (int v = 0, piece; v < vectors; v += piece) {
        piece = piece_at(cuts, v);
        for (size_t channel = 0; channel < (size_t)channels; channel++)
            if (space->term_counts[channel])
                adders[piece - 1](space->terms + channel * list_size, space->term_counts[channel],
                                  space->inputs, plan->in_rows + v, sums + channel * plan->patch_size,
                                  plan->in_patch + v);
    }
}

static void add_input_grads(const layer_plan *plan, const band_space *space, int pixels, float *input_grads) {
    const live_sums *live = &space->live;
    int vectors = plan->patch_size / LANES, patch_size = plan->patch_size;
    for (int i = 0, end = live->ends[pixels - 1]; i < end; i++)
        space->terms[i] = (term){live->channels[i] * patch_size, live->grads[i]};
    even_cuts cuts = cut_evenly(vectors, MOST_VECTORS);
    for (int v = 0, piece; v < vectors; v += piece) {
        piece = piece_at(cuts, v);
        for (int pixel = 0, begin = 0; pixel < pixels; begin = live->ends[pixel++])
            if (live->ends[pixel] > begin)
                adders[piece - 1](space->terms + begin, live->ends[pixel] - begin, plan->weights,
                                  plan->in_patch + v, input_grads + live->places[begin], plan->in_rows + v);
    }
}

// ---- Listing

// Carries the gradients of the positive outputs back to the winners in row y of the sums.
static void unpool_row(const layer_plan *plan, size_t image, grad_map grads, int y, float *row,
                       float *bias_sums) {
    const conv_layer *layer = plan->layer;
    int pool = layer->pool, stride = layer->pool_stride, channels = layer->out.channels;
    size_t depth = plan->depth, width = layer->out.width, winner_step = winners_a_pixel(layer);
    memset(row, 0, layer->sums.width * depth * sizeof(float));
    for (int out_y = SB_MIN(y / stride, layer->out.height - 1); out_y >= 0 && y - out_y * stride < pool;
         out_y--) {
        size_t first_pixel = (image * layer->out.height + out_y) * width;
        int dy = y - out_y * stride;
        for (int channel = 0; channel < channels; channel += LANES) {
            vfloat total = splat(0);
            for (size_t x = 0; x < width; x++) {
                vfloat out =
                    load_part(layer->outputs + (first_pixel + x) * channels + channel, channels - channel);
                vfloat grad = load_part(grads.values + out_y * grads.pitch + x * channels + channel,
                                        channels - channel);
                grad = blend(out > 0, grad, splat(0));
                total += grad;
                vint winner = pool > 1
                                  ? load_winners(layer->winners + (first_pixel + x) * winner_step + channel)
                                  : (vint){0};
                winner -= dy * pool;
                float *to = row + x * stride * depth + channel;
                for (int dx = 0; dx < pool; dx++, to += depth, winner -= 1)
                    store(to, load(to) + blend(winner == 0, grad, splat(0)));
            }
            if (dy == 0)
                store(bias_sums + channel, load(bias_sums + channel) + total);
        }
    }
}

// Appends the lanes that are not zero at entry `end`, and returns the new end. It may write LANES entries.
INLINE int append_live(live_sums live, int end, const float *grads, int channel, int place) {
    vint places = (vint){0} + place;
    memcpy(live.places + end, &places, sizeof places);
#ifdef __AVX512F__
    __mmask16 alive = _mm512_cmpneq_ps_mask(load(grads), splat(0));
    store(live.grads + end, _mm512_maskz_compress_ps(alive, load(grads)));
    _mm512_storeu_si512(live.channels + end,
                        _mm512_maskz_compress_epi32(alive, (__m512i)(lane_numbers() + channel)));
    return end + __builtin_popcount(alive);
#else
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        uint32_t bits;
        memcpy(&bits, grads + lane, sizeof bits);
        memcpy(live.grads + end, &bits, sizeof bits);
        live.channels[end] = channel + lane;
        end += bits != 0;
    }
    return end;
#endif
}

static int list_row(const layer_plan *plan, const band_space *space, int band_y, int end) {
    const conv_layer *layer = plan->layer;
    live_sums live = space->live;
    int width = layer->sums.width, depth = plan->depth, step = layer->stride * layer->in.channels;
    int first_place = band_y * layer->stride * plan->pitch;
    const float *grads = space->row;
    for (int x = 0; x < width; x++) {
        for (int channel = 0; channel < depth; channel += LANES, grads += LANES)
            end = append_live(live, end, grads, channel, first_place + x * step);
        live.ends[band_y * width + x] = end;
    }
    return end;
}

// ---- The stack

static void pad_rows(const layer_plan *plan, const void *input, int top, int rows, float *to) {
    const conv_layer *layer = plan->layer;
    int length = layer->in.width * layer->in.channels, lead = layer->padding * layer->in.channels;
    int pitch = plan->pitch;
    bool bytes = layer->reads_bytes;
    for (int y = top; y < top + rows; y++, to += pitch) {
        const void *row = input_row(layer, input, y - layer->padding);
        int at = 0;
        for (; at < (row ? lead : pitch); at += LANES)
            store(to + at, splat(0));
        if (!row)
            continue;
        for (at = 0; at + LANES <= length; at += LANES)
            store(to + lead + at, load_input(row, bytes, at, LANES));
        for (; lead + at < pitch; at += LANES)
            store(to + lead + at, at < length ? load_input(row, bytes, at, length - at) : splat(0));
    }
    store(to, splat(0));
}

static grad_map run_layer(const layer_plan *plan, size_t image, const void *input, grad_map grads,
                          float *workspace, const band_space *space) {
    const conv_layer *layer = plan->layer;
    float *input_grads = workspace + plan->input_grads_at;
    memset(input_grads, 0, input_grads_size(plan) * sizeof(float));
    for (int top = 0; top < layer->sums.height; top += plan->band) {
        int rows = SB_MIN(plan->band, layer->sums.height - top), live = 0;
        for (int y = 0; y < rows; y++) {
            unpool_row(plan, image, grads, top + y, space->row, workspace + plan->bias_sums_at);
            live = list_row(plan, space, y, live);
        }
        if (live && layer->weight_grad) {
            pad_rows(plan, input, top * layer->stride, rows_under(layer, rows), space->inputs);
            add_weight_grads(plan, space, live, workspace + plan->weight_sums_at);
        }
        if (live && plan->passes_back)
            add_input_grads(plan, space, rows * layer->sums.width,
                            input_grads + (size_t)top * layer->stride * plan->pitch);
    }
    if (!plan->passes_back)
        return (grad_map){0};
    return (grad_map){input_grads + (size_t)layer->padding * (plan->pitch + layer->in.channels), plan->pitch};
}

static void run_images(void *context, int begin, int end, int part) {
    const backward_job *job = context;
    const conv_stack *stack = job->stack;
    float *workspace = job->workspaces + part * job->workspace_size;
    size_t used = job->sums_size;
    band_space space = lay_out_band(job, workspace, &used);
    memset(workspace, 0, job->sums_size * sizeof(float));
    conv_map out = stack->layers[stack->count - 1].out;
    for (size_t image = begin; image < (size_t)end; image++) {
        grad_map grads = {job->output_grads + image * map_size(out), (size_t)out.width * out.channels};
        for (int i = stack->count - 1; i >= job->first; i--) {
            size_t at = image * map_size(stack->layers[i].in);
            const void *input = i ? (const void *)(stack->layers[i - 1].outputs + at) : stack->pixels + at;
            grads = run_layer(&job->plans[i], image, input, grads, workspace, &space);
        }
    }
}

// ---- Between the parameters' layout and that of patches. Each part takes a share of every layer.

static void pack_weights(void *context, int begin, int end, int part) {
    (void)part;
    const backward_job *job = context;
    for (const layer_plan *plan = job->plans + job->first + 1; plan < job->plans + job->stack->count;
         plan++) {
        size_t channels = plan->layer->out.channels;
        for (size_t channel = channels * begin / job->parts; channel < channels * end / job->parts;
             channel++) {
            const float *from = plan->layer->weight + channel;
            float *to = plan->weights + channel * plan->patch_size;
            for (int y = 0; y < plan->layer->kernel; y++, to += plan->row_size) {
                store(to + plan->row_size - LANES, splat(0));
                for (int i = 0; i < plan->span; i++, from += channels)
                    to[i] = *from;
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
        size_t channels = layer->out.channels, vectors = layer->weight_grad ? plan->patch_size / LANES : 0;
        for (size_t v = vectors * begin / job->parts; v < vectors * end / job->parts; v++) {
            size_t y = v * LANES / plan->row_size, i = v * LANES % plan->row_size;
            size_t count = SB_MIN(plan->span - i, (size_t)LANES);
            float *to = layer->weight_grad + (y * plan->span + i) * channels;
            for (size_t channel = 0; channel < channels; channel++) {
                vfloat total = input_scale(layer) *
                               total_at(job, plan->weight_sums_at + channel * plan->patch_size + v * LANES);
                for (size_t lane = 0; lane < count; lane++)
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
    sb_parallel(job.parts, 8 * job.sums_size, pack_weights, &job);
    sb_parallel(stack->images, stack->cost, run_images, &job);
    sb_parallel(job.parts, 8 * job.sums_size, gather_weight_grads, &job);
    for (int i = job.first; i < stack->count; i++) {
        gather_bias_grads(&job, &job.plans[i]);
        sb_give_back(job.plans[i].weights, weights_size(&job.plans[i]));
    }
    sb_give_back(job.workspaces, job.parts * job.workspace_size);
}

const conv_backward_table SB_FOR_ISA(conv_backward) = {run};
