// Each image goes through all the layers while it is in cache, and a layer's sums are pooled as they are
// made.
#include <sabir/tape.h>
#include <sabir/threads.h>

#include "tensor/kernels/conv_bands.h"
#include "tensor/pass.h"

#include <stdatomic.h>

typedef struct {
    band_plan bands;
    int ring;          // rows of sums kept for pooling
    size_t filters_at; // shared
    size_t sums_at;    // in a part's workspace, after sum_band's scratch: [ring][x][depth]
    size_t output_at;  // there too, if the map is not saved
} layer_plan;

typedef struct {
    const conv_stack *stack;
    layer_plan *plans;
    int parts;
    size_t filters_size, workspace_size;
    float *filters, *workspaces;
    atomic_size_t next_image;
} forward_job;

static void plan_job(forward_job *job) {
    const conv_stack *stack = job->stack;
    for (int i = 0; i < stack->count; i++) {
        layer_plan *plan = &job->plans[i];
        plan->bands = plan_bands(&stack->layers[i]);
        plan->ring = plan->bands.band + stack->layers[i].pool - 1;
        plan->filters_at = reserve(&job->filters_size, filters_size(&plan->bands));
        size_t used = 0;
        reserve(&used, band_scratch_size(&plan->bands));
        plan->sums_at = reserve(&used, plan->ring * sums_row_size(&plan->bands));
        job->workspace_size = SB_MAX(job->workspace_size, used);
    }
    for (int i = 0; i < stack->count; i++)
        if (!stack->layers[i].outputs)
            job->plans[i].output_at = reserve(&job->workspace_size, map_size(stack->layers[i].out));
}

// ---- Pooling, then the bias and the ReLU, which do not change a window's winner

INLINE void pool_row_with(int pool, const layer_plan *plan, const float *sums, int y, float *out,
                          uint16_t *winners) {
    const conv_layer *layer = plan->bands.layer;
    size_t channels = layer->out.channels, depth = plan->bands.depth, width = layer->out.width;
    size_t step = layer->pool_stride * depth, winner_step = winners_a_pixel(layer);
    const float *rows[WIDEST_POOL];
    for (int dy = 0; dy == 0 || dy < pool; dy++)
        rows[dy] = sums + (y * layer->pool_stride + dy) % plan->ring * sums_row_size(&plan->bands);
    for (size_t channel = 0; channel < channels; channel += LANES) {
        int count = (int)(channels - channel);
        vfloat bias = load_part(layer->bias + channel, count);
        for (size_t x = 0; x < width; x++) {
            vfloat best = load(rows[0] + x * step + channel);
            vint winner = {0};
            for (int dy = 0; dy < pool; dy++)
                for (int dx = dy == 0; dx < pool; dx++) {
                    vfloat sum = load(rows[dy] + x * step + dx * depth + channel);
                    winner = (vint)blend(sum > best, (vfloat)((vint){0} + (dy << 8 | dx)), (vfloat)winner);
                    best = vmax(sum, best);
                }
            store_part(out + (y * width + x) * channels + channel, vmax(splat(0), best + bias), count);
            if (pool > 1 && winners)
                store_winners(winners + (y * width + x) * winner_step + channel, winner);
        }
    }
}

static void pool_row(const layer_plan *plan, const float *sums, int y, float *out, uint16_t *winners) {
    const int pool = plan->bands.layer->pool;
    if (pool == 1)
        pool_row_with(1, plan, sums, y, out, winners);
    else if (pool == 2)
        pool_row_with(2, plan, sums, y, out, winners);
    else if (pool == 3)
        pool_row_with(3, plan, sums, y, out, winners);
    else
        pool_row_with(pool, plan, sums, y, out, winners);
}

// ---- The stack

static const float *run_layer(const layer_plan *plan, const float *filters, const void *input, size_t image,
                              float *workspace) {
    const conv_layer *layer = plan->bands.layer;
    float *out = layer->outputs ? layer->outputs + image * map_size(layer->out) : workspace + plan->output_at;
    uint16_t *winners = layer->winners ? layer->winners + image * winners_an_image(layer) : NULL;
    float *sums = workspace + plan->sums_at;
    for (int y = 0, summed = 0; y < layer->out.height; y++) {
        for (; summed < y * layer->pool_stride + layer->pool; summed += plan->bands.band)
            sum_band(&plan->bands, filters + plan->filters_at, input, summed, workspace, sums, plan->ring);
        pool_row(plan, sums, y, out, winners);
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
    for (size_t image; (image = atomic_fetch_add(&job->next_image, 1)) < (size_t)stack->images;) {
        const void *map = stack->pixels + image * map_size(stack->layers[0].in);
        for (int i = 0; i < stack->count; i++)
            map = run_layer(&job->plans[i], job->filters, map, image, workspace);
    }
}

// Neighbouring layers are alike in size, so the parts take them in turn.
static void prepare_layers(void *context, int begin, int end, int part) {
    (void)part;
    const forward_job *job = context;
    for (int turn = begin; turn < end; turn++)
        for (int i = turn; i < job->stack->count; i += job->parts)
            transform_filters(&job->plans[i].bands, job->filters + job->plans[i].filters_at);
}

static void run(const conv_stack *stack) {
    forward_job job = {.stack = stack,
                       .plans = sb_scratch(stack->count, sizeof(layer_plan)),
                       .parts = sb_parts(stack->images, stack->cost)};
    plan_job(&job);
    size_t size = job.filters_size + job.parts * job.workspace_size;
    job.filters = sb_borrow(size);
    job.workspaces = job.filters + job.filters_size;
    sb_parallel(job.parts, job.filters_size, prepare_layers, &job);
    sb_parallel(stack->images, stack->cost, run_images, &job);
    sb_give_back(job.filters, size);
}

const conv_forward_table SB_FOR_ISA(conv_forward) = {run};
