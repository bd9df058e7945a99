// A few images at a time go back through the layers, so that a layer's weights and sums stay in cache while
// they serve them all. Each part sums the gradients of its own images, and the parts are added in their
// order.
#include <sabir/tape.h>
#include <sabir/threads.h>

#include "tensor/kernels/conv_method.h"
#include "tensor/pass.h"

enum { GROUP_FLOATS = 1 << 15 }; // in the largest map of gradients of a group of images

typedef struct {
    const conv_method *method;
    const method_plan *plan;
    size_t shared_at;
    size_t sums_at, bias_sums_at, sums_end; // in a part's workspace
} layer_job;

typedef struct {
    const conv_stack *stack;
    const float *output_grads;
    layer_job *layers;
    int first; // the first layer that wants a gradient
    int parts, group;
    size_t shared_size, workspace_size;
    size_t sums_size, grads_at[2], scratch_at; // a workspace starts with all layers' sums
    float *shared, *workspaces;
} backward_job;

// ---- Planning

static layer_job cheapest_method(const conv_layer *layer, bool passes_back) {
    const conv_method *dense = &SB_FOR_ISA(conv_dense), *sparse = &SB_FOR_ISA(conv_sparse);
    const method_plan *dense_plan = dense->plan(layer, passes_back),
                      *sparse_plan = sparse->plan(layer, passes_back);
    if (dense_plan && dense_plan->cost < sparse_plan->cost)
        return (layer_job){.method = dense, .plan = dense_plan};
    return (layer_job){.method = sparse, .plan = sparse_plan};
}

static void plan_job(backward_job *job) {
    const conv_layer *layers = job->stack->layers;
    while (job->first < job->stack->count - 1 && !layers[job->first].weight_grad &&
           !layers[job->first].bias_grad)
        job->first++;
    size_t used = 0, largest_map = 1, scratch_size = 0;
    for (int i = job->first; i < job->stack->count; i++) {
        layer_job *each = &job->layers[i];
        *each = cheapest_method(&layers[i], i > job->first);
        each->shared_at = reserve(&job->shared_size, each->plan->shared_size);
        each->sums_at = reserve(&used, each->plan->sums_size);
        each->bias_sums_at = reserve(&used, depth_of(layers[i].out));
        each->sums_end = used;
        largest_map = SB_MAX(largest_map, deep_size(layers[i].out));
        scratch_size = SB_MAX(scratch_size, each->plan->scratch_size);
    }
    job->sums_size = used;
    job->group = (int)SB_MAX(1, GROUP_FLOATS / largest_map);
    for (int i = 0; i < 2; i++)
        job->grads_at[i] = reserve(&used, job->group * largest_map);
    job->scratch_at = reserve(&used, scratch_size);
    job->workspace_size = used;
}

// ---- The images

// Keeps the gradients of the positive outputs, and adds them to the bias's. `from` has `step` floats a pixel.
static void undo_relu(conv_map map, const float *outputs, const float *from, size_t step, float *to,
                      float *bias_sums) {
    const size_t pixels = (size_t)map.height * map.width, depth = depth_of(map);
    for (int channel = 0, count = map.channels; count > 0; channel += LANES, count -= LANES) {
        vfloat total = splat(0);
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            vint positive = load_part(outputs + pixel * map.channels + channel, count) > 0;
            vfloat grad = blend(positive, load_part(from + pixel * step + channel, count), splat(0));
            store(to + pixel * depth + channel, grad);
            total += grad;
        }
        store(bias_sums + channel, load(bias_sums + channel) + total);
    }
}

static void run_group(const backward_job *job, size_t first_image, int images, float *workspace) {
    const conv_stack *stack = job->stack;
    for (int i = stack->count - 1; i >= job->first; i--) {
        const conv_layer *layer = &stack->layers[i];
        const layer_job *each = &job->layers[i];
        const void *inputs = i ? (const void *)layer[-1].outputs : stack->pixels;
        const image_group group = {
            .images = images,
            .inputs = (const char *)inputs + first_image * input_size(layer),
            .winners = layer->winners ? layer->winners + first_image * winners_an_image(layer) : NULL,
            .grads = workspace + job->grads_at[i % 2],
            .input_grads = workspace + job->grads_at[1 - i % 2],
            .shared = job->shared + each->shared_at,
            .sums = layer->weight_grad ? workspace + each->sums_at : NULL,
            .scratch = workspace + job->scratch_at};
        const size_t size = map_size(layer->out), deep = deep_size(layer->out);
        const bool is_last = i == stack->count - 1;
        for (size_t image = 0; image < (size_t)images; image++)
            undo_relu(layer->out, layer->outputs + (first_image + image) * size,
                      is_last ? job->output_grads + (first_image + image) * size : group.grads + image * deep,
                      is_last ? layer->out.channels : depth_of(layer->out), group.grads + image * deep,
                      workspace + each->bias_sums_at);
        each->method->run(each->plan, group);
    }
}

static void run_images(void *context, int begin, int end, int part) {
    const backward_job *job = context;
    float *workspace = job->workspaces + part * job->workspace_size;
    memset(workspace, 0, job->sums_size * sizeof(float));
    even_cuts cuts = cut_evenly(end - begin, job->group);
    for (int done = 0, images; done < end - begin; done += images) {
        images = piece_at(cuts, done);
        run_group(job, end - done - images, images, workspace); // the last are the likeliest to be in cache
    }
}

// ---- The parameters. Neighbouring layers are alike in size, so the parts take them in turn.

static void prepare_layers(void *context, int begin, int end, int part) {
    (void)part;
    const backward_job *job = context;
    for (int turn = begin; turn < end; turn++)
        for (int i = job->first + 1 + turn; i < job->stack->count; i += job->parts)
            job->layers[i].method->prepare(job->layers[i].plan, job->shared + job->layers[i].shared_at);
}

static void finish_layer(const backward_job *job, const layer_job *each) {
    float *sums = job->workspaces;
    for (size_t part = 1; part < (size_t)job->parts; part++)
        for (size_t at = each->sums_at; at < each->sums_end; at += LANES)
            store(sums + at, load(sums + at) + load(sums + part * job->workspace_size + at));
    const conv_layer *layer = each->plan->layer;
    if (layer->weight_grad)
        each->method->add_weight_grads(each->plan, sums + each->sums_at);
    for (int channel = 0; layer->bias_grad && channel < layer->out.channels; channel++)
        layer->bias_grad[channel] += sums[each->bias_sums_at + channel];
}

static void finish_layers(void *context, int begin, int end, int part) {
    (void)part;
    const backward_job *job = context;
    for (int turn = begin; turn < end; turn++)
        for (int i = job->first + turn; i < job->stack->count; i += job->parts)
            finish_layer(job, &job->layers[i]);
}

static void run(const conv_stack *stack, const float *output_grads) {
    backward_job job = {.stack = stack,
                        .output_grads = output_grads,
                        .layers = sb_scratch(stack->count, sizeof(layer_job)),
                        .parts = sb_parts(stack->images, stack->cost)};
    plan_job(&job);
    size_t size = job.shared_size + job.parts * job.workspace_size;
    job.shared = sb_borrow(size);
    job.workspaces = job.shared + job.shared_size;
    sb_parallel(job.parts, 8 * job.shared_size, prepare_layers, &job);
    sb_parallel(stack->images, stack->cost, run_images, &job);
    sb_parallel(job.parts, 8 * job.sums_size, finish_layers, &job);
    sb_give_back(job.shared, size);
}

const conv_backward_table SB_FOR_ISA(conv_backward) = {run};
