// Batch normalisation.
#include "tensor/ops/common.h"

#include <math.h>

static const float momentum = 0.1F, epsilon = 1e-5F;

typedef struct {
    sb_tensor *standard; // x, with mean 0 and variance 1
    sb_tensor *factor;   // 1 / deviation
    bool from_batch;
} normalised;

static sb_tensor *column_means(sb_tensor *x) {
    return sb_affine(sb_sum_axis(x, 0), 1 / (float)sb_rows(x), 0);
}

// Ops are not recorded here, nor on detached tensors, so both directions are written with them.
static void standardise_backward(const sb_op *op) {
    const normalised *saved = op->saved;
    sb_tensor *x = sb_operand(op, 0), *dy = sb_wrap(SB_F32, x->shape, sb_result_grad(op));
    if (saved->from_batch) {
        sb_tensor *along = sb_mul(saved->standard, column_means(sb_mul(dy, saved->standard)));
        dy = sb_sub(sb_sub(dy, column_means(dy)), along);
    }
    sb_job job = {sb_grad_sink(x), dy->f32, saved->factor->f32, .width = sb_width(x)};
    sb_run(sb_pointwise()->mul_row, &job, sb_rows(x), job.width * SB_COPY_COST);
}

static void move_towards(sb_tensor *running, const sb_tensor *batch, float scale) {
    for (size_t i = 0; i < running->size; i++)
        running->f32[i] += momentum * (batch->f32[i] * scale - running->f32[i]);
}

static sb_tensor *standardise(sb_tensor *x, const sb_norm *norm, bool from_batch) {
    sb_tensor *values = sb_detach(x), *mean = from_batch ? column_means(values) : sb_detach(norm->mean);
    sb_tensor *centred = sb_sub(values, mean);
    sb_tensor *variance = from_batch ? column_means(sb_square(centred)) : norm->variance;
    if (from_batch) {
        move_towards(norm->mean, mean, 1);
        move_towards(norm->variance, variance, (float)sb_rows(x) / (float)(sb_rows(x) - 1));
    }
    sb_tensor *factor = sb_empty(SB_F32, variance->shape);
    for (size_t i = 0; i < factor->size; i++)
        factor->f32[i] = 1 / sqrtf(variance->f32[i] + epsilon);
    normalised saved = {sb_mul(centred, factor), factor, from_batch};
    return sb_recorded(standardise_backward, x, NULL, saved.standard, &saved, sizeof saved);
}

sb_tensor *sb_batch_norm(sb_tensor *x, const sb_norm *norm, bool training) {
    sb_check_floats(__func__, x, 2);
    sb_check_shape(__func__, "x", x, SB_F32, SB_SHAPE(sb_rows(x), sb_width(x)));
    const sb_tensor *parts[] = {norm->scale, norm->shift, norm->mean, norm->variance};
    for (int i = 0; i < SB_COUNT(parts); i++)
        sb_check_shape(__func__, "each part of the layer", parts[i], SB_F32, SB_SHAPE(sb_width(x)));
    return sb_add(sb_mul(standardise(x, norm, training && sb_rows(x) > 1), norm->scale), norm->shift);
}
