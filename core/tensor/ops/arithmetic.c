// Ops that go element by element, and sums.
#include "tensor/ops/common.h"

static void put_scaled(sb_sink out, const float *x, size_t size, float scale, float offset) {
    sb_run(sb_pointwise()->affine, &(sb_job){out, x, .scale = scale, .offset = offset}, size, SB_COPY_COST);
}

// Runs one of two kernels on x and on y, which has `period` elements and repeats.
static void run_repeating(sb_kernel *once, sb_kernel *by_rows, sb_job job, size_t size, size_t period) {
    job.width = period;
    if (period == size)
        sb_run(once, &job, size, SB_COPY_COST);
    else if (size)
        sb_run(by_rows, &job, size / period, period * SB_COPY_COST);
}

static void put_product(sb_sink out, const float *x, size_t size, const sb_tensor *y) {
    if (y->size == 1)
        put_scaled(out, x, size, y->f32[0], 0);
    else
        run_repeating(sb_pointwise()->mul, sb_pointwise()->mul_row, (sb_job){out, x, .y = y->f32}, size,
                      y->size);
}

// Adds scale x the sum of dy's repeats to b's gradient.
static void fold_into_grad(sb_tensor *b, const float *dy, size_t size, float scale) {
    if (!sb_wants_grad(b) || !b->size)
        return;
    float *sums = NULL;
    if (size != b->size) {
        sums = sb_borrow(b->size);
        sb_pointwise()->sum_items(&(sb_job){{sums, false}, dy, .width = b->size, .items = size / b->size}, 0,
                                  1);
    }
    put_scaled(sb_grad_sink(b), sums ? sums : dy, b->size, scale, 0);
    sb_give_back(sums, b->size);
}

static sb_tensor *result_of_pair(const char *op, const sb_tensor *a, const sb_tensor *b) {
    sb_check_floats(op, a, 0);
    sb_check_floats(op, b, 0);
    int extra = a->shape.rank - b->shape.rank;
    bool fits = extra >= 0;
    for (int axis = 0; fits && axis < b->shape.rank; axis++)
        fits = a->shape.dim[extra + axis] == b->shape.dim[axis];
    SB_REQUIRE(fits, "%s: %s does not end in %s", op, sb_printed_shape(a->shape), sb_printed_shape(b->shape));
    return sb_empty(SB_F32, a->shape);
}

static void add_backward(const sb_op *op) {
    size_t size = sb_result(op)->size;
    fold_into_grad(sb_operand(op, 0), sb_result_grad(op), size, 1);
    fold_into_grad(sb_operand(op, 1), sb_result_grad(op), size, *(float *)op->saved);
}

static sb_tensor *add_signed(const char *op, sb_tensor *a, sb_tensor *b, float sign) {
    sb_tensor *y = result_of_pair(op, a, b);
    if (b->size == 1)
        put_scaled(sb_into(y), a->f32, a->size, 1, sign * b->f32[0]);
    else
        run_repeating(sb_pointwise()->add, sb_pointwise()->add_row,
                      (sb_job){sb_into(y), a->f32, b->f32, .scale = sign}, a->size, b->size);
    return sb_recorded(add_backward, a, b, y, &sign, sizeof sign);
}

sb_tensor *sb_add(sb_tensor *a, sb_tensor *b) {
    return add_signed(__func__, a, b, 1);
}

sb_tensor *sb_sub(sb_tensor *a, sb_tensor *b) {
    return add_signed(__func__, a, b, -1);
}

static void mul_backward(const sb_op *op) {
    sb_tensor *a = sb_operand(op, 0), *b = sb_operand(op, 1);
    const float *dy = sb_result_grad(op);
    put_product(sb_grad_sink(a), dy, a->size, b);
    if (a->size == b->size) {
        put_product(sb_grad_sink(b), dy, a->size, a);
    } else if (sb_wants_grad(b)) {
        float *products = sb_borrow(a->size);
        put_product((sb_sink){products, false}, dy, a->size, a);
        fold_into_grad(b, products, a->size, 1);
        sb_give_back(products, a->size);
    }
}

sb_tensor *sb_mul(sb_tensor *a, sb_tensor *b) {
    sb_tensor *y = result_of_pair(__func__, a, b);
    put_product(sb_into(y), a->f32, a->size, b);
    return sb_recorded(mul_backward, a, b, y, NULL, 0);
}

static void affine_backward(const sb_op *op) {
    fold_into_grad(sb_operand(op, 0), sb_result_grad(op), sb_result(op)->size, *(float *)op->saved);
}

sb_tensor *sb_affine(sb_tensor *x, float scale, float offset) {
    sb_check_floats(__func__, x, 0);
    sb_tensor *y = sb_empty(SB_F32, x->shape);
    put_scaled(sb_into(y), x->f32, x->size, scale, offset);
    return sb_recorded(affine_backward, x, NULL, y, &scale, sizeof scale);
}

static void run_on_rows(sb_kernel *kernel, sb_sink out, const float *x, const float *y,
                        const sb_tensor *like) {
    size_t width = sb_width(like);
    sb_run(kernel, &(sb_job){out, x, y, .width = width}, sb_count_rows(like), width * SB_COPY_COST);
}

static void scale_rows_backward(const sb_op *op) {
    sb_tensor *x = sb_operand(op, 0), *scales = sb_operand(op, 1);
    run_on_rows(sb_pointwise()->scale_rows, sb_grad_sink(x), sb_result_grad(op), scales->f32, x);
    run_on_rows(sb_pointwise()->dot_rows, sb_grad_sink(scales), sb_result_grad(op), x->f32, x);
}

sb_tensor *sb_scale_rows(sb_tensor *x, sb_tensor *scales) {
    sb_check_floats(__func__, x, 1);
    sb_check_shape(__func__, "the scales", scales, SB_F32, sb_leading(x));
    sb_tensor *y = sb_empty(SB_F32, x->shape);
    run_on_rows(sb_pointwise()->scale_rows, sb_into(y), x->f32, scales->f32, x);
    return sb_recorded(scale_rows_backward, x, scales, y, NULL, 0);
}

// ---- Functions

static void apply_backward(const sb_op *op) {
    sb_tensor *x = sb_operand(op, 0);
    sb_job job = {sb_grad_sink(x), x->f32, sb_result(op)->f32, sb_result_grad(op),
                  .function = *(int *)op->saved};
    sb_run(sb_pointwise()->slope, &job, x->size, SB_COPY_COST);
}

static sb_tensor *apply(const char *op, sb_tensor *x, int function) {
    sb_check_floats(op, x, 0);
    if (function == SB_IDENTITY)
        return x;
    sb_tensor *y = sb_empty(SB_F32, x->shape);
    sb_run(sb_pointwise()->apply, &(sb_job){sb_into(y), x->f32, .function = function}, x->size, SB_EXP_COST);
    return sb_recorded(apply_backward, x, NULL, y, &function, sizeof function);
}

sb_tensor *sb_activate(sb_tensor *x, sb_activation activation) {
    return apply(__func__, x, (int)activation);
}

sb_tensor *sb_exp(sb_tensor *x) {
    return apply(__func__, x, SB_EXP);
}

sb_tensor *sb_log(sb_tensor *x) {
    return apply(__func__, x, SB_LOG);
}

sb_tensor *sb_square(sb_tensor *x) {
    return apply(__func__, x, SB_SQUARE);
}

// ---- Sums

static void run_around(sb_kernel *kernel, sb_sink out, const float *x, const sb_around *around) {
    sb_run(kernel, &(sb_job){out, x, .width = around->inner, .items = around->length}, around->outer,
           around->length * around->inner * SB_COPY_COST);
}

static void sum_backward(const sb_op *op) {
    run_around(sb_pointwise()->repeat_items, sb_grad_sink(sb_operand(op, 0)), sb_result_grad(op), op->saved);
}

static sb_tensor *sum_around(sb_tensor *x, sb_around around, sb_shape shape) {
    sb_tensor *y = sb_empty(SB_F32, shape);
    run_around(sb_pointwise()->sum_items, sb_into(y), x->f32, &around);
    return sb_recorded(sum_backward, x, NULL, y, &around, sizeof around);
}

sb_tensor *sb_sum_axis(sb_tensor *x, int axis) {
    sb_check_floats(__func__, x, 1);
    sb_around around = sb_split_at(__func__, x->shape, axis);
    return sum_around(x, around, sb_without_axis(x->shape, around.axis));
}

sb_tensor *sb_sum(sb_tensor *x) {
    sb_check_floats(__func__, x, 0);
    return sum_around(x, (sb_around){0, 1, x->size, 1}, SB_SCALAR);
}

sb_tensor *sb_mean(sb_tensor *x) {
    sb_check_floats(__func__, x, 0);
    return sb_affine(sb_sum(x), 1 / (float)x->size, 0);
}
