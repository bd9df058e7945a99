#include "tensor/stack.h"

#include "tensor/kernels/rowwise.h"
#include "tensor/ops/common.h"

#include <string.h>

enum { BLOCK_ROWS = 252, TILE_ROWS = 6 };

typedef struct {
    const sb_layer_stack *stack;
    int parts;
    int block_rows, unit; // a block is a whole number of units, unless it is a part's last
    int lowest;           // the first layer that the pass must reach
    bool is_alone;        // no other stack runs beside it
    size_t block_size;
    float *memory; // two blocks for each part
} sweep;

// Some rows in the hands of one part.
typedef struct {
    size_t row;
    int rows, next_rows, part;
    bool is_first;
} block;

static size_t whole_lines(size_t floats) {
    return (floats + 15) / 16 * 16;
}

static int groups_of(const sb_layer_stack *s) {
    return s->rows / s->pool.items;
}

static size_t group_cost(const sb_layer_stack *s) {
    return s->cost * s->pool.items;
}

static int parts_of(const sb_layer_stack *s) {
    int parts = s->rows < 2 * SB_LEAST_ROWS ? 1 : sb_parts(groups_of(s), group_cost(s));
    return s->rows / SB_LEAST_ROWS < parts ? 1 : parts;
}

static int unit_of(int items) {
    int unit = items;
    while (unit % TILE_ROWS && unit <= BLOCK_ROWS / 2)
        unit += items;
    return unit <= BLOCK_ROWS / 2 ? unit : items;
}

static sweep plan_sweep(const sb_layer_stack *s) {
    sweep w = {s, parts_of(s), .unit = unit_of(s->pool.items), .is_alone = true};
    w.block_rows = SB_MIN(s->rows, SB_MAX(BLOCK_ROWS / w.unit, 1) * w.unit);
    w.block_size = whole_lines((size_t)w.block_rows * s->widest);
    w.memory = sb_borrow(2 * w.block_size * w.parts);
    return w;
}

// Last first, so that the next pass gives each the memory that is already in its thread's cache.
static void end_sweeps(const sweep *sweeps, int count) {
    for (int i = count - 1; i >= 0; i--)
        sb_give_back(sweeps[i].memory, 2 * sweeps[i].block_size * sweeps[i].parts);
}

// A single block packs each panel as it goes.
static bool is_worth_packing(const sweep *w) {
    return w->stack->rows / w->parts > BLOCK_ROWS;
}

typedef struct {
    sweep *sweeps;
    sb_task *task;
} sweeps_job;

static void fetch(const void *start, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 64)
        __builtin_prefetch((const char *)start + at);
}

static void run_whole_sweeps(void *context, int begin, int end, int part) {
    const sweeps_job *job = context;
    for (sweep *w = job->sweeps + begin; w < job->sweeps + end; w++) {
        const sb_layer_stack *s = w->stack;
        // These are in the caller's cache, from which a product would await them a line at a time.
        if (part) {
            fetch(s, sizeof *s + s->count * sizeof(sb_layer));
            fetch(s->x ?: (const void *)s->places,
                  (size_t)s->rows * (s->ones ?: s->layers->inputs) * sizeof(float));
        }
        job->task(w, 0, groups_of(s), 0);
    }
}

// With rows too few to share, a stack for each thread is the best cut: its weights stay in one cache.
static void run_sweeps(sweep *sweeps, int count, sb_task *task) {
    bool are_whole = true;
    for (int i = 0; i < count; i++)
        are_whole &= sweeps[i].parts == 1;
    size_t cost = sweeps->stack->rows * sweeps->stack->cost;
    if (are_whole && sb_parts(count, cost) > 1) {
        for (int i = 0; i < count; i++)
            sweeps[i].is_alone = false;
        // So little moves between the caches that a far smaller job than usual is worth sharing.
        sb_parallel(count, 8 * cost, run_whole_sweeps, &(sweeps_job){sweeps, task});
        return;
    }
    for (sweep *w = sweeps; w < sweeps + count; w++) {
        if (w->parts > 1)
            sb_parallel(groups_of(w->stack), group_cost(w->stack), task, w);
        else
            task(w, 0, groups_of(w->stack), 0);
    }
}

static float *spare_block(const sweep *w, block b, int number) {
    return w->memory + (2 * b.part + number % 2) * w->block_size;
}

// The rows in the next of the fewest even blocks.
static int next_rows(const sweep *w, int left) {
    if (left <= w->block_rows)
        return left;
    int blocks = (left - 1) / w->block_rows + 1;
    return ((left - 1) / blocks / w->unit + 1) * w->unit;
}

static void each_block(const sweep *w, int begin, int end, int part, void work(const sweep *, block)) {
    const int items = w->stack->pool.items;
    block b = {(size_t)begin * items, next_rows(w, (end - begin) * items), .part = part, .is_first = true};
    do {
        b.next_rows = next_rows(w, end * items - (int)b.row - b.rows);
        work(w, b);
        b = (block){b.row + b.rows, b.next_rows, .part = part};
    } while (b.rows);
}

static sb_region in_next_block(const sb_layer *l, block b) {
    if (!l->y)
        return (sb_region){0};
    return (sb_region){l->y + (b.row + b.rows) * l->outputs, (size_t)b.next_rows * l->outputs};
}

static void multiply(const sweep *w, const sb_product *product) {
    if (w->parts > 1 || !w->is_alone)
        sb_products()->multiply(product);
    else
        sb_multiply(product);
}

static const sb_layer *top_of(const sb_layer_stack *s) {
    return &s->layers[s->count - 1];
}

// Copies the columns that are not pooled.
static void copy_rest(const sb_layer_stack *s, int rows, float *to, size_t to_stride, const float *from,
                      size_t from_stride) {
    sb_job copy = {{to, false},
                   from,
                   .width = top_of(s)->outputs - s->pool.width,
                   .out_stride = to_stride,
                   .x_stride = from_stride};
    sb_pointwise()->copy_rows(&copy, 0, rows);
}

static const float *input_of(const sb_layer_stack *s, block b) {
    return s->x ? s->x + b.row * s->layers->inputs : NULL;
}

// Runs a kernel that stands for the first layer's product with one-hot rows.
static void look_up(const sb_layer_stack *s, block b, sb_kernel *kernel, sb_job job) {
    job.ids = s->places + b.row * s->ones;
    job.items = s->ones;
    job.width = s->layers->outputs;
    kernel(&job, 0, b.rows);
}

// ---- Forward

static void pool_block(const sb_layer_stack *s, block b, float *y) {
    const sb_stack_pool *pool = &s->pool;
    const size_t outputs = top_of(s)->outputs, others = outputs - pool->width;
    sb_pooling p = {pool->items, pool->width,
                    outputs,     top_of(s)->y ? y : NULL,
                    y,           .out = {pool->y + b.row / pool->items * pool->width, false}};
    sb_rowwise()->softmax_pool(&p, 0, b.rows / pool->items);
    if (pool->rest)
        copy_rest(s, b.rows, pool->rest + b.row * others, others, y + pool->width, outputs);
}

static void forward_block(const sweep *w, block b) {
    const sb_layer_stack *s = w->stack;
    const float *x = input_of(s, b);
    float *y = NULL;
    for (int i = 0; i < s->count; i++, x = y) {
        const sb_layer *l = &s->layers[i];
        y = l->y ? l->y + b.row * l->outputs : spare_block(w, b, i);
        sb_product p = {b.rows,
                        l->inputs,
                        l->outputs,
                        sb_by_rows(x, l->inputs),
                        sb_by_rows(l->weight, l->outputs),
                        l->packed,
                        .bias = l->bias,
                        {y, false},
                        l->outputs};
        if (i == s->count - 1) // a shallow first layer would wait for its stores
            p.upcoming = in_next_block(s->layers, b);
        if (x)
            multiply(w, &p);
        else
            look_up(s, b, sb_pointwise()->look_up, (sb_job){{y, false}, l->weight, .y = l->bias});
        sb_job job = {{y, false},
                      y,
                      .key = l->key,
                      .first = b.row * l->outputs,
                      .dropout = l->dropout,
                      .function = (int)l->activation};
        if (!sb_is_linear(l))
            sb_pointwise()->apply(&job, 0, (size_t)b.rows * l->outputs);
    }
    if (s->pool.width)
        pool_block(s, b, y);
}

static void forward_rows(void *context, int begin, int end, int part) {
    each_block(context, begin, end, part, forward_block);
}

void sb_stacks_forward(sb_layer_stack *const *stacks, int count, bool is_recorded) {
    sweep *sweeps = sb_scratch(count, sizeof *sweeps);
    for (int i = 0; i < count; i++) {
        sweeps[i] = plan_sweep(stacks[i]);
        const bool packs = is_worth_packing(&sweeps[i]);
        for (sb_layer *l = stacks[i]->layers; l <= top_of(stacks[i]); l++)
            l->packed = packs && (l > stacks[i]->layers || stacks[i]->x)
                            ? sb_packed_weight(l->weight, l->inputs, l->outputs, is_recorded)
                            : NULL;
    }
    run_sweeps(sweeps, count, forward_rows);
    end_sweeps(sweeps, count);
}

// ---- Backward

// The gradient of the last layer's outputs.
static const float *top_grad(const sweep *w, block b) {
    const sb_layer_stack *s = w->stack;
    const sb_stack_pool *pool = &s->pool;
    const size_t outputs = top_of(s)->outputs, others = outputs - pool->width;
    if (!pool->width)
        return s->dy + b.row * outputs;
    float *dy = spare_block(w, b, s->count);
    if (!s->dy || (others && !s->d_rest))
        memset(dy, 0, b.rows * outputs * sizeof(float));
    if (s->dy) {
        sb_pooling p = {pool->items,
                        pool->width,
                        outputs,
                        top_of(s)->y + b.row * outputs,
                        .dy = s->dy + b.row / pool->items * pool->width,
                        {dy, false}};
        sb_rowwise()->softmax_pool_backward(&p, 0, b.rows / pool->items);
    }
    if (s->d_rest)
        copy_rest(s, b.rows, dy + pool->width, outputs, s->d_rest + b.row * others, others);
    return dy;
}

static void add_layer_grads(const sweep *w, const sb_layer *l, block b, const float *x, const float *dy) {
    const sb_sink d_weight = sb_part_sink(l->d_weight, b.part, !b.is_first);
    sb_put_bias_grad(sb_part_sink(l->d_bias, b.part, !b.is_first), dy, b.rows, l->outputs);
    sb_product p = {
        l->inputs,     b.rows,    l->outputs, sb_transposed(x, l->inputs), sb_by_rows(dy, l->outputs),
        .c = d_weight, l->outputs};
    if (w->stack->pool.width && l == &w->stack->layers[1])
        p.upcoming = in_next_block(top_of(w->stack), b);
    if (d_weight.data && x) {
        multiply(w, &p);
    } else if (d_weight.data) {
        if (!d_weight.add)
            memset(d_weight.data, 0, sb_weight_size(l) * sizeof(float));
        look_up(w->stack, b, sb_pointwise()->look_up_back, (sb_job){d_weight, .dy = dy});
    }
}

static void backward_block(const sweep *w, block b) {
    const sb_layer_stack *s = w->stack;
    const float *dy = top_grad(w, b);
    for (int i = s->count - 1; i >= w->lowest; i--) {
        const sb_layer *l = &s->layers[i];
        if (!sb_is_linear(l)) {
            sb_job job = {{spare_block(w, b, i + 1), false},
                          .y = l->y + b.row * l->outputs,
                          .dy = dy,
                          .dropout = l->dropout,
                          .function = (int)l->activation};
            sb_pointwise()->slope(&job, 0, (size_t)b.rows * l->outputs);
            dy = job.out.data;
        }
        const float *x = i ? l[-1].y + b.row * l->inputs : input_of(s, b);
        sb_sink dx = {0};
        if (i > w->lowest || s->dx.data) {
            dx = i ? (sb_sink){spare_block(w, b, i), false}
                   : (sb_sink){s->dx.data + b.row * l->inputs, s->dx.add};
            sb_product p = {b.rows,
                            l->outputs,
                            l->inputs,
                            sb_by_rows(dy, l->outputs),
                            sb_transposed(l->weight, l->outputs),
                            l->packed,
                            .c = dx,
                            l->inputs,
                            {x, (size_t)b.rows * l->inputs}};
            multiply(w, &p);
        }
        add_layer_grads(w, l, b, x, dy);
        dy = dx.data;
    }
}

static void backward_rows(void *context, int begin, int end, int part) {
    each_block(context, begin, end, part, backward_block);
}

static sweep plan_backward(sb_layer_stack *s) {
    sweep w = plan_sweep(s);
    for (int i = s->count - 1; i >= 0; i--) {
        sb_layer *l = &s->layers[i];
        l->d_weight = sb_split_grad(l->parameters[0], w.parts);
        l->d_bias = sb_split_grad(l->parameters[1], w.parts);
        if (s->dx.data || l->d_weight.first.data || l->d_bias.first.data)
            w.lowest = i;
    }
    for (int i = w.lowest; i < s->count; i++) {
        sb_layer *l = &s->layers[i];
        const bool packs = is_worth_packing(&w) && (i > w.lowest || s->dx.data);
        l->packed = packs ? sb_packed_transpose(l->weight, l->inputs, l->outputs) : NULL;
    }
    return w;
}

void sb_stacks_backward(sb_layer_stack *const *stacks, int count) {
    sweep *sweeps = sb_scratch(count, sizeof *sweeps);
    for (int i = 0; i < count; i++)
        sweeps[i] = plan_backward(stacks[i]);
    run_sweeps(sweeps, count, backward_rows);
    for (const sweep *w = sweeps; w < sweeps + count; w++) {
        for (const sb_layer *l = w->stack->layers; l <= top_of(w->stack) && w->parts > 1; l++) {
            sb_join_grad(l->parameters[0]);
            sb_join_grad(l->parameters[1]);
        }
    }
    end_sweeps(sweeps, count);
}
