// Ops on distributions over the last axis.
#include "tensor/kernels/rowwise.h"
#include "tensor/ops/common.h"

// Runs a kernel over the rows of x.
static void run_rows(sb_kernel *kernel, const sb_tensor *x, sb_job job) {
    job.x = x->f32;
    job.width = sb_width(x);
    sb_run(kernel, &job, sb_count_rows(x), (job.width + 32) * SB_EXP_COST);
}

// For a backward kernel that reads only the op's own values.
static void run_backward(sb_kernel *kernel, const sb_op *op) {
    sb_tensor *x = sb_operand(op, 0);
    run_rows(kernel, x,
             (sb_job){sb_grad_sink(x), .y = sb_result(op)->f32, .dy = sb_result_grad(op), .scale = 1});
}

static sb_tensor *forward(sb_kernel *kernel, const sb_tensor *x, sb_shape shape) {
    sb_tensor *y = sb_empty(SB_F32, shape);
    run_rows(kernel, x, (sb_job){sb_into(y), .scale = 1});
    return y;
}

static void softmax_backward(const sb_op *op) {
    run_backward(sb_rowwise()->softmax_backward, op);
}

sb_tensor *sb_softmax(sb_tensor *logits) {
    sb_check_floats(__func__, logits, 1);
    sb_tensor *y = forward(sb_rowwise()->softmax, logits, logits->shape);
    return sb_recorded(softmax_backward, logits, NULL, y, NULL, 0);
}

static void log_softmax_backward(const sb_op *op) {
    run_backward(sb_rowwise()->log_softmax_backward, op);
}

sb_tensor *sb_log_softmax(sb_tensor *logits) {
    sb_check_floats(__func__, logits, 1);
    sb_tensor *y = forward(sb_rowwise()->log_softmax, logits, logits->shape);
    return sb_recorded(log_softmax_backward, logits, NULL, y, NULL, 0);
}

static void entropy_backward(const sb_op *op) {
    run_backward(sb_rowwise()->entropy_backward, op);
}

sb_tensor *sb_entropy(sb_tensor *log_probs) {
    sb_check_floats(__func__, log_probs, 1);
    sb_tensor *y = forward(sb_rowwise()->entropy, log_probs, sb_leading(log_probs));
    return sb_recorded(entropy_backward, log_probs, NULL, y, NULL, 0);
}

static void unit_rows_backward(const sb_op *op) {
    run_backward(sb_rowwise()->unit_backward, op);
}

sb_tensor *sb_unit_rows(sb_tensor *x) {
    sb_check_floats(__func__, x, 1);
    return sb_recorded(unit_rows_backward, x, NULL, forward(sb_rowwise()->unit, x, x->shape), NULL, 0);
}

// ---- Choices

static void check_choices(const char *op, const sb_tensor *x, const sb_tensor *ids) {
    sb_check_floats(op, x, 1);
    sb_check_shape(op, "the ids", ids, SB_I32, sb_leading(x));
    sb_check_ids(op, ids, sb_width(x));
}

sb_tensor *sb_pick(sb_tensor *x, sb_tensor *ids) {
    check_choices(__func__, x, ids);
    return sb_take(x, ids);
}

static void cross_entropy_backward(const sb_op *op) {
    sb_tensor *logits = sb_operand(op, 0);
    sb_job job = {sb_grad_sink(logits), .y = *(float **)op->saved, .dy = sb_result_grad(op),
                  .ids = sb_operand(op, 1)->i32};
    run_rows(sb_rowwise()->cross_entropy_backward, logits, job);
}

sb_tensor *sb_cross_entropy(sb_tensor *logits, sb_tensor *ids) {
    check_choices(__func__, logits, ids);
    sb_tensor *log_probs = forward(sb_rowwise()->log_softmax, logits, logits->shape);
    sb_tensor *y = sb_affine(sb_take(log_probs, ids), -1, 0);
    return sb_recorded(cross_entropy_backward, logits, ids, y, (void *)&log_probs->f32, sizeof(float *));
}

sb_tensor *sb_argmax(sb_tensor *x) {
    sb_check_floats(__func__, x, 1);
    SB_REQUIRE(sb_width(x) > 0, "sb_argmax: %s has nothing to choose from", sb_printed_shape(x->shape));
    sb_tensor *ids = sb_empty(SB_I32, sb_leading(x));
    run_rows(sb_rowwise()->argmax, x, (sb_job){sb_into(ids), .ids = ids->i32});
    return ids;
}

sb_tensor *sb_one_hot(sb_tensor *ids, int n) {
    sb_check_ids(__func__, ids, n);
    sb_tensor *y = sb_zeros(SB_F32, sb_with_width(ids->shape, n));
    for (size_t i = 0; i < ids->size; i++)
        y->f32[i * n + ids->i32[i]] = 1;
    return y;
}

static sb_tensor *with_gumbel_noise(const char *op, const sb_tensor *logits, sb_random *random) {
    sb_check_floats(op, logits, 1);
    sb_tensor *noisy = sb_empty(SB_F32, logits->shape);
    sb_fill_gumbel(random, noisy->f32, noisy->size);
    sb_job job = {sb_into(noisy), logits->f32, noisy->f32, .scale = 1};
    sb_run(sb_pointwise()->add, &job, noisy->size, SB_COPY_COST);
    return noisy;
}

sb_tensor *sb_categorical(sb_tensor *logits, sb_random *random) {
    return sb_argmax(with_gumbel_noise(__func__, logits, random));
}

typedef struct {
    const float *relaxed;
    float sharpness;
} relaxation;

static void gumbel_softmax_backward(const sb_op *op) {
    const relaxation *saved = op->saved;
    sb_tensor *logits = sb_operand(op, 0);
    sb_job job = {sb_grad_sink(logits), .y = saved->relaxed, .dy = sb_result_grad(op),
                  .scale = saved->sharpness};
    run_rows(sb_rowwise()->softmax_backward, logits, job);
}

sb_tensor *sb_gumbel_softmax(sb_tensor *logits, float temperature, bool hard, sb_random *random,
                             sb_tensor **ids) {
    SB_REQUIRE(temperature >= 0, "sb_gumbel_softmax: the temperature is %g", temperature);
    sb_tensor *relaxed = with_gumbel_noise(__func__, logits, random), *chosen = sb_argmax(relaxed);
    if (ids)
        *ids = chosen;
    // Neither 0 nor infinite, so that no product in the softmax is NaN.
    float sharpness = 1 / SB_MIN(SB_MAX(temperature, 1e-20F), 1e20F);
    if (temperature == 0) {
        relaxed = sb_one_hot(chosen, sb_width(logits));
        sharpness = 0;
    } else {
        run_rows(sb_rowwise()->softmax, relaxed, (sb_job){sb_into(relaxed), .scale = sharpness});
    }
    sb_tensor *y = hard ? sb_one_hot(chosen, sb_width(logits)) : relaxed;
    relaxation saved = {relaxed->f32, sharpness};
    return sb_recorded(gumbel_softmax_backward, logits, NULL, y, &saved, sizeof saved);
}

// ---- Pooling

static void pool_groups(void *context, int begin, int end, int part) {
    (void)part;
    const sb_pooling *p = context;
    (p->dy ? sb_rowwise()->softmax_pool_backward : sb_rowwise()->softmax_pool)(p, begin, end);
}

static void softmax_pool_backward(const sb_op *op) {
    sb_pooling p = *(const sb_pooling *)op->saved;
    p.dy = sb_result_grad(op);
    p.out = sb_grad_sink(sb_operand(op, 0));
    sb_share(sb_count_rows(sb_result(op)), p.items * p.width * SB_COPY_COST, pool_groups, &p);
}

sb_tensor *sb_softmax_pool(sb_tensor *x) {
    sb_check_floats(__func__, x, 2);
    int axis = x->shape.rank - 2, items = x->shape.dim[axis];
    sb_shape shape = sb_without_axis(x->shape, axis);
    if (items <= 1)
        return items ? sb_reshape(x, shape) : sb_zeros(SB_F32, shape);
    sb_tensor *y = sb_empty(SB_F32, shape);
    float *slopes = sb_will_record(SB_TENSORS(x)) ? sb_scratch(x->size, sizeof(float)) : NULL;
    sb_pooling p = {items, sb_width(x), sb_width(x), slopes, x->f32, .out = sb_into(y)};
    sb_share(sb_count_rows(y), p.items * p.width * SB_EXP_COST, pool_groups, &p);
    return sb_recorded(softmax_pool_backward, x, NULL, y, &p, sizeof p);
}
