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
    float *d_weight, *d_bias;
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

static sweep plan_sweep(const stack *s, size_t sums) {
    int parts = s->rows < 2 * LEAST_ROWS ? 1 : sb_parts(s->rows, s->cost);
    sweep w = {s, .parts = s->rows / LEAST_ROWS < parts ? 1 : parts,
               .block_rows = SB_MIN(s->rows, BLOCK_ROWS)};
    w.block_size = whole_lines((size_t)w.block_rows * s->widest);
    w.part_size = 2 * w.block_size + (w.parts > 1 ? sums : 0);
    w.memory = sb_borrow(w.parts * w.part_size);
    return w;
}

static void run_sweep(sweep *w, sb_task *task) {
    if (w->parts > 1)
        sb_parallel(w->stack->rows, w->stack->cost, task, w);
    else
        task(w, 0, w->stack->rows, 0);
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
    if (w->parts > 1)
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
    sb_sink d_weight = {l->d_weight, true};
    float *d_bias = l->d_bias;
    if (w->parts > 1) {
        d_weight = (sb_sink){own_sums(w, part, l), begun};
        d_bias = d_weight.data + weight_size(l);
        if (!begun)
            memset(d_bias, 0, l->outputs * sizeof(float));
    }
    if (l->d_bias)
        sb_pointwise()->add_columns(d_bias, use.dy, l->outputs, use.rows, l->outputs);
    if (l->d_weight)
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
    if (l->d_weight)
        sb_parallel((int)weight_size(l), cost, gather_sums, &(gathering){w, sums, l->d_weight});
    if (l->d_bias)
        sb_parallel(l->outputs, cost, gather_sums, &(gathering){w, sums + weight_size(l), l->d_bias});
}

// The op's inputs are x, then each layer's weight and bias.
static void dense_backward(const sb_op *op) {
    stack *s = op->saved;
    size_t sums = 0;
    int lowest = 0;
    for (int i = s->count - 1; i >= 0; i--) {
        layer *l = &s->layers[i];
        l->d_weight = sb_grad(sb_operand(op, 1 + 2 * i));
        l->d_bias = sb_grad(sb_operand(op, 2 + 2 * i));
        l->offset = sums;
        sums += whole_lines(weight_size(l) + l->outputs);
        if (l->d_weight || l->d_bias)
            lowest = i;
    }
    sweep w = plan_sweep(s, sums);
    w.dy = sb_result_grad(op);
    w.dx = sb_grad_sink(sb_operand(op, 0));
    w.lowest = w.dx.data ? 0 : lowest;
    run_sweep(&w, backward_rows);
    for (int i = w.lowest; i < s->count && w.parts > 1; i++)
        gather_layer(&w, &s->layers[i]);
    sb_give_back(w.memory, w.parts * w.part_size);
}

// ---- The op

static layer read_layer(const sb_dense *given, int inputs, sb_random *random) {
    const char *op = "sb_dense_stack";
    sb_check_floats(op, given->weight, 2);
    int outputs = sb_width(given->weight);
    sb_check_shape(op, "a weight", given->weight, SB_F32, SB_SHAPE(inputs, outputs));
    SB_REQUIRE(given->weight->size <= INT32_MAX, "%s: a weight has more than %d elements", op, INT32_MAX);
    if (given->bias)
        sb_check_shape(op, "a bias", given->bias, SB_F32, SB_SHAPE(outputs));
    SB_REQUIRE(given->dropout >= 0 && given->dropout < 1, "%s: dropout must be in [0, 1), not %g", op,
               given->dropout);
    bool drops = random && given->dropout > 0;
    return (layer){inputs,
                   outputs,
                   given->weight->f32,
                   given->bias ? given->bias->f32 : NULL,
                   given->activation,
                   drops ? given->dropout : 0,
                   .key = drops ? sb_bits(random) : 0};
}

sb_tensor *sb_dense_stack(sb_tensor *x, const sb_dense *layers, int count, sb_random *random) {
    sb_check_floats(__func__, x, 1);
    if (count <= 0)
        return x;
    stack *s = sb_scratch(1, sizeof *s + count * sizeof(layer));
    sb_tensor **operands = (sb_tensor **)sb_scratch(1 + 2 * (size_t)count, sizeof(sb_tensor *));
    *s = (stack){sb_count_rows(x), count, .x = x->f32};
    operands[0] = x;
    for (int i = 0; i < count; i++) {
        s->layers[i] = read_layer(&layers[i], i ? s->layers[i - 1].outputs : sb_width(x), random);
        s->widest = SB_MAX(s->widest, s->layers[i].outputs);
        s->cost += weight_size(&s->layers[i]) + (size_t)s->layers[i].outputs * SB_EXP_COST;
        operands[1 + 2 * i] = layers[i].weight;
        operands[2 + 2 * i] = layers[i].bias;
    }
    sb_tensors inputs = {operands, 1 + 2 * count};
    for (int i = 0; i < count - 1 && sb_will_record(inputs); i++)
        s->layers[i].y = sb_scratch((size_t)s->rows * s->layers[i].outputs, sizeof(float));
    sb_tensor *y = sb_empty(SB_F32, sb_with_width(sb_leading(x), s->layers[count - 1].outputs));
    s->layers[count - 1].y = y->f32;

    sweep w = plan_sweep(s, 0);
    run_sweep(&w, forward_rows);
    sb_give_back(w.memory, w.parts * w.part_size);
    sb_record((sb_op){dense_backward, inputs, {&y, 1}, s});
    return y;
}
