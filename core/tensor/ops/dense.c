// A stack of dense layers. A block of rows goes through all of them while it is in cache.
#include "tensor/multiply.h"
#include "tensor/ops/common.h"

#include <string.h>

// With fewer rows than LEAST_ROWS for each, threads share every product instead of the rows.
enum { BLOCK_ROWS = 252, LEAST_ROWS = 48 };

typedef struct {
    int inputs, outputs;
    const float *weight, *bias;
    sb_activation activation;
    float dropout;
    uint64_t key;
    float *y; // [rows, outputs], or NULL if no one will read it again
    // While the backward function runs.
    sb_sink d_weight;
    float *d_bias;
    size_t offset; // of both, in a part's own sums
} layer;

typedef struct {
    int rows, count, widest;
    size_t cost; // of a row
    const float *x;
    layer layers[];
} stack;

typedef struct {
    const stack *stack;
    int parts, block_rows;
    bool is_alone; // no other stack runs beside it
    size_t block_size, part_size;
    float *memory; // for each part: two blocks, then its own sums of gradients if there are several parts
    // Backward only.
    const float *dy;
    sb_sink dx;
    int lowest; // the first layer that a gradient must reach
} sweep;

static size_t whole_lines(size_t floats) {
    return (floats + 15) / 16 * 16;
}

static int parts_of(const stack *s) {
    int parts = s->rows < 2 * LEAST_ROWS ? 1 : sb_parts(s->rows, s->cost);
    return s->rows / LEAST_ROWS < parts ? 1 : parts;
}

static sweep plan_sweep(const stack *s, size_t sums) {
    sweep w = {s, parts_of(s), SB_MIN(s->rows, BLOCK_ROWS), .is_alone = true};
    w.block_size = whole_lines((size_t)w.block_rows * s->widest);
    w.part_size = 2 * w.block_size + (w.parts > 1 ? sums : 0);
    w.memory = sb_borrow(w.parts * w.part_size);
    return w;
}

typedef struct {
    sweep *sweeps;
    sb_task *task;
} sweeps_job;

static void run_whole_sweeps(void *context, int begin, int end, int part) {
    (void)part;
    const sweeps_job *job = context;
    for (sweep *w = job->sweeps + begin; w < job->sweeps + end; w++)
        job->task(w, 0, w->stack->rows, 0);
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
        sb_parallel(count, cost, run_whole_sweeps, &(sweeps_job){sweeps, task});
        return;
    }
    for (sweep *w = sweeps; w < sweeps + count; w++) {
        if (w->parts > 1)
            sb_parallel(w->stack->rows, w->stack->cost, task, w);
        else
            task(w, 0, w->stack->rows, 0);
    }
}

static float *spare_block(const sweep *w, int part, int number) {
    return w->memory + part * w->part_size + number % 2 * w->block_size;
}

// The rows in the next of the fewest even blocks.
static int next_block(int left) {
    if (left <= BLOCK_ROWS)
        return left;
    int blocks = (left - 1) / BLOCK_ROWS + 1;
    return ((left - 1) / blocks / 6 + 1) * 6;
}

static void multiply(const sweep *w, const sb_product *product) {
    if (w->parts > 1 || !w->is_alone)
        sb_products()->multiply(product);
    else
        sb_multiply(product);
}

static bool is_linear(const layer *l) {
    return l->activation == SB_IDENTITY && l->dropout == 0;
}

// ---- Forward

static void forward_block(const sweep *w, size_t row, int rows, int part) {
    const stack *s = w->stack;
    const float *x = s->x + row * s->layers->inputs;
    for (int i = 0; i < s->count; i++) {
        const layer *l = &s->layers[i];
        float *y = l->y ? l->y + row * l->outputs : spare_block(w, part, i);
        multiply(w, &(sb_product){rows,
                                  l->inputs,
                                  l->outputs,
                                  sb_by_rows(x, l->inputs),
                                  sb_by_rows(l->weight, l->outputs),
                                  NULL,
                                  l->bias,
                                  {y, false},
                                  l->outputs});
        sb_job job = {{y, false},
                      y,
                      .key = l->key,
                      .first = row * l->outputs,
                      .dropout = l->dropout,
                      .function = (int)l->activation};
        if (!is_linear(l))
            sb_pointwise()->apply(&job, 0, (size_t)rows * l->outputs);
        x = y;
    }
}

static void forward_rows(void *context, int begin, int end, int part) {
    for (int rows; begin < end; begin += rows) {
        rows = next_block(end - begin);
        forward_block(context, begin, rows, part);
    }
}

// ---- Backward

static size_t weight_size(const layer *l) {
    return (size_t)l->inputs * l->outputs;
}

static float *own_sums(const sweep *w, int part, const layer *l) {
    return w->memory + part * w->part_size + 2 * w->block_size + l->offset;
}

// `begun` is false for a part's first block.
static void add_layer_grads(const sweep *w, const layer *l, sb_use use, int part, bool begun) {
    sb_sink d_weight = {l->d_weight.data, l->d_weight.add || begun};
    float *d_bias = l->d_bias;
    if (w->parts > 1) {
        d_weight = (sb_sink){own_sums(w, part, l), begun};
        d_bias = d_weight.data + weight_size(l);
        if (!begun)
            memset(d_bias, 0, l->outputs * sizeof(float));
    }
    if (l->d_bias)
        sb_pointwise()->add_columns(d_bias, use.dy, l->outputs, use.rows, l->outputs);
    if (l->d_weight.data)
        multiply(w, &(sb_product){l->inputs, use.rows, l->outputs, sb_transposed(use.x, l->inputs),
                                  sb_by_rows(use.dy, l->outputs), .c = d_weight, l->outputs});
}

static void backward_block(const sweep *w, size_t row, int rows, int part, bool begun) {
    const stack *s = w->stack;
    const float *dy = w->dy + row * s->layers[s->count - 1].outputs;
    for (int i = s->count - 1; i >= w->lowest; i--) {
        const layer *l = &s->layers[i];
        if (!is_linear(l)) {
            sb_job job = {{spare_block(w, part, i + 1), false},
                          .y = l->y + row * l->outputs,
                          .dy = dy,
                          .dropout = l->dropout,
                          .function = (int)l->activation};
            sb_pointwise()->slope(&job, 0, (size_t)rows * l->outputs);
            dy = job.out.data;
        }
        const float *x = (i ? l[-1].y : s->x) + row * l->inputs;
        add_layer_grads(w, l, (sb_use){rows, x, NULL, dy}, part, begun);
        if (i == w->lowest && !w->dx.data)
            return;
        sb_sink dx = i ? (sb_sink){spare_block(w, part, i), false}
                       : (sb_sink){w->dx.data + row * l->inputs, w->dx.add};
        multiply(w, &(sb_product){rows, l->outputs, l->inputs, sb_by_rows(dy, l->outputs),
                                  sb_transposed(l->weight, l->outputs), .c = dx, l->inputs});
        dy = dx.data;
    }
}

static void backward_rows(void *context, int begin, int end, int part) {
    for (int row = begin, rows; row < end; row += rows) {
        rows = next_block(end - row);
        backward_block(context, row, rows, part, row > begin);
    }
}

typedef struct {
    const sweep *sweep;
    const float *first_part;
    float *total;
} gathering;

static void gather_sums(void *context, int begin, int end, int part) {
    (void)part;
    const gathering *g = context;
    sb_pointwise()->add_columns(g->total + begin, g->first_part + begin, g->sweep->part_size, g->sweep->parts,
                                end - begin);
}

static void gather_layer(const sweep *w, const layer *l) {
    const float *sums = own_sums(w, 0, l);
    size_t cost = (size_t)w->parts * SB_COPY_COST;
    if (l->d_weight.data)
        sb_parallel((int)weight_size(l), cost, gather_sums, &(gathering){w, sums, l->d_weight.data});
    if (l->d_bias)
        sb_parallel(l->outputs, cost, gather_sums, &(gathering){w, sums + weight_size(l), l->d_bias});
}

// `weights` holds each layer's weight and bias in turn.
static sweep plan_backward(stack *s, sb_tensor *const *weights, const float *dy, sb_sink dx) {
    size_t sums = 0;
    int lowest = 0;
    for (int i = s->count - 1; i >= 0; i--) {
        layer *l = &s->layers[i];
        sb_tensor *weight = weights[2 * (size_t)i];
        l->d_weight = parts_of(s) > 1 ? (sb_sink){sb_grad(weight), true} : sb_grad_sink(weight);
        l->d_bias = sb_grad(weights[2 * i + 1]);
        l->offset = sums;
        sums += whole_lines(weight_size(l) + l->outputs);
        if (l->d_weight.data || l->d_bias)
            lowest = i;
    }
    sweep w = plan_sweep(s, sums);
    w.dy = dy;
    w.dx = dx;
    w.lowest = dx.data ? 0 : lowest;
    return w;
}

static void finish_backward(const sweep *w) {
    for (int i = w->lowest; i < w->stack->count && w->parts > 1; i++)
        gather_layer(w, &w->stack->layers[i]);
    sb_give_back(w->memory, w->parts * w->part_size);
}

// The op's inputs are x, then the weights and biases of each stack. Stacks may run at once, so all but the
// first write x's gradient apart.
static void dense_backward(const sb_op *op) {
    stack *const *stacks = op->saved;
    sb_tensor *x = sb_operand(op, 0), *const *weights = op->inputs.items + 1;
    const sb_sink dx = sb_grad_sink(x);
    sweep *sweeps = sb_scratch(op->outputs.count, sizeof *sweeps);
    int count = 0;
    for (int i = 0; i < op->outputs.count; weights += 2 * (size_t)stacks[i++]->count) {
        const float *dy = sb_grad_if_any(op->outputs.items[i]);
        if (!dy)
            continue;
        sweeps[count] = plan_backward(stacks[i], weights, dy,
                                      count && dx.data ? (sb_sink){sb_borrow(x->size), false} : dx);
        count++;
    }
    run_sweeps(sweeps, count, backward_rows);
    for (int i = 0; i < count; i++) {
        finish_backward(&sweeps[i]);
        if (i && dx.data) {
            sb_pointwise()->add_columns(dx.data, sweeps[i].dx.data, 0, 1, x->size);
            sb_give_back(sweeps[i].dx.data, x->size);
        }
    }
}

// ---- The op

static bool is_sized(const sb_tensor *x, int rank, int rows) {
    return x->dtype == SB_F32 && x->shape.rank == rank && sb_rows(x) == rows;
}

// For a single row this costs as much as the product, unless it builds no shapes and copies no structs.
static void read_layer(layer *l, const sb_dense *given, int inputs, sb_random *random) {
    const char *op = "sb_dense_stack";
    sb_check_floats(op, given->weight, 2);
    int outputs = sb_width(given->weight);
    if (!is_sized(given->weight, 2, inputs))
        sb_check_shape(op, "a weight", given->weight, SB_F32, SB_SHAPE(inputs, outputs));
    SB_REQUIRE(given->weight->size <= INT32_MAX, "%s: a weight has more than %d elements", op, INT32_MAX);
    if (given->bias && !is_sized(given->bias, 1, outputs))
        sb_check_shape(op, "a bias", given->bias, SB_F32, SB_SHAPE(outputs));
    SB_REQUIRE(given->dropout >= 0 && given->dropout < 1, "%s: dropout must be in [0, 1), not %g", op,
               given->dropout);
    bool drops = random && given->dropout > 0;
    l->inputs = inputs;
    l->outputs = outputs;
    l->weight = given->weight->f32;
    l->bias = given->bias ? given->bias->f32 : NULL;
    l->activation = given->activation;
    l->dropout = drops ? given->dropout : 0;
    l->key = drops ? sb_bits(random) : 0;
    l->y = NULL;
}

// Lists each layer's weight and bias in `weights`.
static stack *read_stack(const sb_tensor *x, sb_dense_layers given, sb_random *random, sb_tensor **weights) {
    stack *s = sb_scratch(1, sizeof *s + given.count * sizeof(layer));
    *s = (stack){sb_count_rows(x), given.count, .x = x->f32};
    for (int i = 0; i < given.count; i++) {
        read_layer(&s->layers[i], &given.items[i], i ? s->layers[i - 1].outputs : sb_width(x), random);
        s->widest = SB_MAX(s->widest, s->layers[i].outputs);
        s->cost += weight_size(&s->layers[i]) + (size_t)s->layers[i].outputs * SB_EXP_COST;
        *weights++ = given.items[i].weight;
        *weights++ = given.items[i].bias;
    }
    return s;
}

// Returns the last layer's.
static sb_tensor *make_outputs(stack *s, const sb_tensor *x, bool for_backward) {
    for (int i = 0; i < s->count - 1 && for_backward; i++)
        s->layers[i].y = sb_scratch((size_t)s->rows * s->layers[i].outputs, sizeof(float));
    layer *last = &s->layers[s->count - 1];
    sb_tensor *y = sb_empty(SB_F32, sb_with_width(sb_leading(x), last->outputs));
    last->y = y->f32;
    return y;
}

void sb_dense_stacks(sb_tensor *x, const sb_dense_layers *given, int count, sb_random *random,
                     sb_tensor **results) {
    sb_check_floats("sb_dense_stack", x, 1);
    int operand_count = 1;
    for (int i = 0; i < count; i++) {
        SB_REQUIRE(given[i].count > 0, "sb_dense_stacks: a stack has no layers");
        operand_count += 2 * given[i].count;
    }
    sb_tensor **operands = (sb_tensor **)sb_scratch(operand_count, sizeof(sb_tensor *));
    stack **stacks = (stack **)sb_scratch(count, sizeof(stack *));
    operands[0] = x;
    for (int i = 0, at = 1; i < count; at += 2 * given[i++].count)
        stacks[i] = read_stack(x, given[i], random, operands + at);

    sb_tensors inputs = {operands, operand_count};
    sweep *sweeps = sb_scratch(count, sizeof *sweeps);
    for (int i = 0; i < count; i++) {
        results[i] = make_outputs(stacks[i], x, sb_will_record(inputs));
        sweeps[i] = plan_sweep(stacks[i], 0);
    }
    run_sweeps(sweeps, count, forward_rows);
    for (int i = 0; i < count; i++)
        sb_give_back(sweeps[i].memory, sweeps[i].parts * sweeps[i].part_size);
    sb_record((sb_op){dense_backward, inputs, {results, count}, (void *)stacks});
}

sb_tensor *sb_dense_stack(sb_tensor *x, const sb_dense *layers, int count, sb_random *random) {
    sb_tensor *y = x;
    if (count > 0)
        sb_dense_stacks(x, &(sb_dense_layers){layers, count}, 1, random, &y);
    return y;
}
