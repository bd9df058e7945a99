// Stacks of dense layers as ops. The inputs of each are x, then every layer's weight and bias in turn.
#include "tensor/ops/common.h"
#include "tensor/stack.h"

#include <string.h>

// ---- Backward

// NULL also for a gradient of zeros, such as that of a loss term whose weight is still 0.
static const float *grad_unless_zero(const sb_tensor *y) {
    const float *dy = sb_grad_if_any(y);
    for (size_t i = 0; dy && i < y->size; i++)
        if (dy[i] != 0)
            return dy;
    return NULL;
}

// The optimiser tells a gradient of zeros from none.
static void give_zeros(sb_tensor *const *tensors, int count) {
    for (int i = 0; i < count; i++)
        sb_grad(tensors[i]);
}

static void note_parameters(sb_layer_stack *s, sb_tensor *const *weights) {
    for (int i = 0; i < s->count; i++)
        s->layers[i].parameters = weights + 2 * (size_t)i;
}

// Stacks may run at once, so all but the first write x's gradient apart.
static void dense_backward(const sb_op *op) {
    sb_layer_stack *const *stacks = op->saved;
    sb_layer_stack **reached = (sb_layer_stack **)sb_scratch(op->outputs.count, sizeof(sb_layer_stack *));
    sb_tensor *x = sb_operand(op, 0), *const *weights = op->inputs.items + 1;
    int count = 0;
    for (int i = 0; i < op->outputs.count; weights += 2 * (size_t)stacks[i++]->count) {
        sb_layer_stack *s = stacks[i];
        s->dy = grad_unless_zero(op->outputs.items[i]);
        if (s->dy) {
            s->dx = count && sb_wants_grad(x) ? (sb_sink){sb_borrow(x->size), false} : sb_grad_sink(x);
            note_parameters(s, weights);
            reached[count++] = s;
        } else if (sb_grad_if_any(op->outputs.items[i])) {
            give_zeros(weights, 2 * s->count);
        }
    }
    if (count)
        sb_stacks_backward(reached, count);
    else
        give_zeros(&x, 1);
    for (int i = 1; i < count && sb_wants_grad(x); i++) {
        sb_pointwise()->add_columns(reached[0]->dx.data, reached[i]->dx.data, 0, 1, x->size);
        sb_give_back(reached[i]->dx.data, x->size);
    }
}

static void pooled_backward(const sb_op *op) {
    sb_layer_stack *s = op->saved;
    s->dy = grad_unless_zero(op->outputs.items[0]);
    s->d_rest = grad_unless_zero(op->outputs.items[1]);
    if (!s->dy && !s->d_rest) {
        give_zeros(op->inputs.items, op->inputs.count);
        return;
    }
    s->dx = sb_grad_sink(sb_operand(op, 0));
    note_parameters(s, op->inputs.items + 1);
    sb_stacks_backward(&s, 1);
}

// ---- Forward

static bool is_sized(const sb_tensor *x, int rank, int rows) {
    return x->dtype == SB_F32 && x->shape.rank == rank && sb_rows(x) == rows;
}

// For a single row this costs as much as the product, unless it builds no shapes and copies no structs.
static void read_layer(sb_layer *l, const sb_dense *given, int inputs, sb_random *random) {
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

// Returns the width of the first layer's input.
static int read_input(sb_layer_stack *s, const sb_tensor *x, const sb_tensor *weight) {
    if (x->dtype == SB_F32) {
        s->x = x->f32;
        return sb_width(x);
    }
    sb_check_floats("sb_dense_stack", weight, 2);
    sb_check_ids("sb_dense_stack", x, sb_rows(weight));
    s->places = x->i32;
    s->ones = sb_width(x);
    return sb_rows(weight);
}

// Lists each layer's weight and bias in `weights`.
static sb_layer_stack *read_stack(const sb_tensor *x, sb_dense_layers given, sb_random *random,
                                  sb_tensor **weights) {
    sb_layer_stack *s = sb_scratch(1, sizeof *s + given.count * sizeof(sb_layer));
    *s = (sb_layer_stack){sb_count_rows(x), given.count, .pool.items = 1};
    int inputs = read_input(s, x, given.items->weight);
    for (int i = 0; i < given.count; inputs = s->layers[i++].outputs) {
        read_layer(&s->layers[i], &given.items[i], inputs, random);
        s->widest = SB_MAX(s->widest, s->layers[i].outputs);
        s->cost += (size_t)s->layers[i].outputs * ((i || s->x ? inputs : 2 * s->ones) + SB_EXP_COST);
        *weights++ = given.items[i].weight;
        *weights++ = given.items[i].bias;
    }
    return s;
}

static void keep_outputs(sb_layer_stack *s, int layers) {
    for (int i = 0; i < layers; i++)
        s->layers[i].y = sb_scratch((size_t)s->rows * s->layers[i].outputs, sizeof(float));
}

void sb_dense_stacks(sb_tensor *x, const sb_dense_layers *given, int count, sb_random *random,
                     sb_tensor **results) {
    if (!x || x->dtype != SB_I32 || x->shape.rank != 2)
        sb_check_floats("sb_dense_stack", x, 1);
    int operand_count = 1;
    for (int i = 0; i < count; i++) {
        SB_REQUIRE(given[i].count > 0, "sb_dense_stacks: a stack has no layers");
        operand_count += 2 * given[i].count;
    }
    sb_tensor **operands = (sb_tensor **)sb_scratch(operand_count, sizeof(sb_tensor *));
    sb_layer_stack **stacks = (sb_layer_stack **)sb_scratch(count, sizeof(sb_layer_stack *));
    operands[0] = x;
    for (int i = 0, at = 1; i < count; at += 2 * given[i++].count)
        stacks[i] = read_stack(x, given[i], random, operands + at);

    sb_tensors inputs = {operands, operand_count};
    for (int i = 0; i < count; i++) {
        sb_layer *top = &stacks[i]->layers[given[i].count - 1];
        if (sb_will_record(inputs))
            keep_outputs(stacks[i], given[i].count - 1);
        results[i] = sb_empty(SB_F32, sb_with_width(sb_leading(x), top->outputs));
        top->y = results[i]->f32;
    }
    sb_stacks_forward(stacks, count, sb_will_record(inputs));
    sb_record((sb_op){dense_backward, inputs, {results, count}, (void *)stacks});
}

sb_tensor *sb_dense_stack(sb_tensor *x, const sb_dense *layers, int count, sb_random *random) {
    sb_tensor *y = x;
    if (count > 0)
        sb_dense_stacks(x, &(sb_dense_layers){layers, count}, 1, random, &y);
    return y;
}

static sb_tensor *pool_afterwards(sb_tensor *y, int pooled, sb_tensor **rest) {
    if (rest)
        *rest = sb_slice(y, -1, pooled, sb_width(y) - pooled);
    return sb_softmax_pool(sb_slice(y, -1, 0, pooled));
}

sb_tensor *sb_pooled_stack(sb_tensor *x, const sb_dense *layers, int count, sb_random *random, int pooled,
                           sb_tensor **rest) {
    sb_check_floats(__func__, x, 2);
    const int axis = x->shape.rank - 2, items = x->shape.dim[axis];
    // Slopes replace the last layer's outputs, so its own backward pass must not need those.
    if (items < 2 || pooled < 1 || count < 1 || layers[count - 1].activation || layers[count - 1].dropout > 0)
        return pool_afterwards(sb_dense_stack(x, layers, count, random), pooled, rest);

    sb_tensor **operands = (sb_tensor **)sb_scratch(1 + 2 * (size_t)count, sizeof(sb_tensor *));
    operands[0] = x;
    sb_layer_stack *s = read_stack(x, (sb_dense_layers){layers, count}, random, operands + 1);
    const int outputs = s->layers[count - 1].outputs;
    SB_REQUIRE(pooled <= outputs, "sb_pooled_stack: cannot pool %d of %d outputs", pooled, outputs);
    sb_tensor *y = sb_empty(SB_F32, sb_with_width(sb_without_axis(sb_leading(x), axis), pooled));
    if (rest)
        *rest = sb_empty(SB_F32, sb_with_width(sb_leading(x), outputs - pooled));
    s->pool = (sb_stack_pool){items, pooled, y->f32, rest ? (*rest)->f32 : NULL};
    const sb_tensors inputs = {operands, 1 + 2 * count};
    if (sb_will_record(inputs))
        keep_outputs(s, count);
    sb_stacks_forward(&s, 1, sb_will_record(inputs));
    sb_record((sb_op){pooled_backward, inputs, SB_TENSORS(y, rest ? *rest : NULL), s});
    return y;
}
