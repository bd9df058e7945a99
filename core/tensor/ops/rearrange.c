// Ops that move elements without changing them.
#include "tensor/ops/common.h"

#include <limits.h>
#include <string.h>

// Copies rows of `width` elements, or for floats perhaps adds them.
typedef struct {
    sb_dtype dtype;
    size_t rows, width;
} block;

static void move_block(block b, sb_sink to, size_t to_stride, const void *from, size_t from_stride) {
    if (b.dtype == SB_U8) {
        for (size_t row = 0; row < b.rows; row++)
            memcpy((uint8_t *)to.data + row * to_stride, (const uint8_t *)from + row * from_stride, b.width);
        return;
    }
    sb_job job = {to, from, .width = b.width, .out_stride = to_stride, .x_stride = from_stride};
    sb_run(sb_pointwise()->copy_rows, &job, b.rows, b.width * SB_COPY_COST);
}

static void *element(const sb_tensor *x, size_t place) {
    return x->u8 + place * sb_dtype_size(x->dtype);
}

static int axis_length(const char *op, size_t length) {
    SB_REQUIRE(length <= INT_MAX, "%s: an axis of %zu is too long", op, length);
    return (int)length;
}

typedef struct {
    block block;
    size_t offset, stride;
} slice;

static void slice_backward(const sb_op *op) {
    const slice *s = op->saved;
    sb_sink dx = {sb_grad(sb_operand(op, 0)) + s->offset, true};
    move_block(s->block, dx, s->stride, sb_result_grad(op), s->block.width);
}

sb_tensor *sb_slice(sb_tensor *x, int axis, int start, int length) {
    sb_around around = sb_split_at(__func__, x->shape, axis);
    SB_REQUIRE(start >= 0 && length >= 0 && (size_t)start + length <= around.length,
               "sb_slice: %d from %d does not fit axis %d of %s", length, start, axis,
               sb_printed_shape(x->shape));
    if ((size_t)length == around.length)
        return x;
    sb_shape shape = x->shape;
    shape.dim[around.axis] = length;
    slice s = {
        {x->dtype, around.outer, length * around.inner}, start * around.inner, around.length * around.inner};
    sb_tensor *y = sb_empty(x->dtype, shape);
    move_block(s.block, sb_into(y), s.block.width, element(x, s.offset), s.stride);
    return sb_recorded(slice_backward, x, NULL, y, &s, sizeof s);
}

static void join_backward(const sb_op *op) {
    size_t rows = *(size_t *)op->saved, stride = sb_result(op)->size / rows;
    const float *dy = sb_result_grad(op);
    for (int i = 0; i < op->inputs.count; i++) {
        size_t width = sb_operand(op, i)->size / rows;
        move_block((block){SB_F32, rows, width}, sb_grad_sink(sb_operand(op, i)), width, dy, stride);
        dy += width;
    }
}

// Cuts each part into `rows` rows, and lays them side by side.
static sb_tensor *join(sb_tensors parts, size_t rows, sb_shape shape) {
    if (parts.count == 1)
        return sb_reshape(parts.items[0], shape);
    sb_tensor *y = sb_empty(parts.items[0]->dtype, shape);
    if (!y->size)
        return y;
    size_t offset = 0;
    for (int i = 0; i < parts.count; i++) {
        block b = {y->dtype, rows, parts.items[i]->size / rows};
        move_block(b, (sb_sink){element(y, offset), false}, y->size / rows, parts.items[i]->data, b.width);
        offset += b.width;
    }
    if (sb_will_record(parts))
        sb_record((sb_op){join_backward, parts, {&y, 1}, sb_scratch_copy(&rows, sizeof rows)});
    return y;
}

sb_tensor *sb_concat(sb_tensors parts, int axis) {
    SB_REQUIRE(parts.count > 0, "sb_concat: needs at least one part");
    sb_shape shape = parts.items[0]->shape;
    sb_around around = sb_split_at(__func__, shape, axis);
    size_t length = 0;
    for (int i = 0; i < parts.count; i++) {
        shape.dim[around.axis] = parts.items[i]->shape.dim[around.axis];
        sb_check_shape(__func__, "a part", parts.items[i], parts.items[0]->dtype, shape);
        length += shape.dim[around.axis];
    }
    shape.dim[around.axis] = axis_length(__func__, length);
    return join(parts, around.outer, shape);
}

sb_tensor *sb_stack(sb_tensors parts, int axis) {
    SB_REQUIRE(parts.count > 0, "sb_stack: needs at least one part");
    sb_shape part = parts.items[0]->shape, shape = sb_with_width(part, parts.count);
    for (int i = 1; i < parts.count; i++)
        sb_check_shape(__func__, "a part", parts.items[i], parts.items[0]->dtype, part);
    sb_around around = sb_split_at(__func__, shape, axis);
    shape.dim[around.axis] = parts.count;
    for (int i = around.axis; i < part.rank; i++)
        shape.dim[i + 1] = part.dim[i];
    return join(parts, around.outer, shape);
}

static void repeat_backward(const sb_op *op) {
    const sb_around *copies = op->saved;
    sb_job job = {sb_grad_sink(sb_operand(op, 0)), sb_result_grad(op), .width = copies->inner,
                  .items = copies->length};
    sb_run(sb_pointwise()->sum_items, &job, copies->outer, job.items * job.width * SB_COPY_COST);
}

sb_tensor *sb_repeat(sb_tensor *x, int axis, int times) {
    sb_around around = sb_split_at(__func__, x->shape, axis);
    SB_REQUIRE(times >= 0, "sb_repeat: cannot repeat %d times", times);
    if (times == 1)
        return x;
    sb_shape shape = x->shape;
    shape.dim[around.axis] = axis_length(__func__, around.length * times);
    sb_tensor *y = sb_empty(x->dtype, shape);
    sb_around copies = {1, around.outer * around.length, times, around.inner};
    for (size_t i = 0; i < copies.length; i++)
        move_block((block){x->dtype, copies.outer, copies.inner},
                   (sb_sink){element(y, i * copies.inner), false}, copies.length * copies.inner, x->data,
                   copies.inner);
    return sb_recorded(repeat_backward, x, NULL, y, &copies, sizeof copies);
}

static void gather_backward(const sb_op *op) {
    size_t width = *(size_t *)op->saved;
    const sb_tensor *rows = sb_operand(op, 1);
    sb_pointwise()->scatter(sb_grad(sb_operand(op, 0)), rows->i32, sb_result_grad(op), width, rows->size,
                            width);
}

sb_tensor *sb_gather(sb_tensor *x, sb_tensor *rows) {
    size_t width = sb_split_at(__func__, x->shape, 0).inner, bytes = width * sb_dtype_size(x->dtype);
    sb_check_ids(__func__, rows, sb_rows(x));
    sb_shape shape = rows->shape;
    for (int axis = 1; axis < x->shape.rank; axis++)
        shape = sb_with_width(shape, x->shape.dim[axis]);
    sb_tensor *y = sb_empty(x->dtype, shape);
    for (size_t i = 0; i < rows->size; i++)
        memcpy(y->u8 + i * bytes, x->u8 + rows->i32[i] * bytes, bytes);
    return sb_recorded(gather_backward, x, rows, y, &width, sizeof width);
}

static void take_backward(const sb_op *op) {
    sb_tensor *x = sb_operand(op, 0);
    const int *ids = sb_operand(op, 1)->i32;
    const float *dy = sb_result_grad(op);
    float *dx = sb_grad(x);
    size_t each = *(size_t *)op->saved;
    for (size_t first = 0; first < sb_result(op)->size; first += each, dx += sb_width(x))
        for (size_t i = first; i < first + each; i++)
            dx[ids[i]] += dy[i];
}

sb_tensor *sb_take(sb_tensor *x, sb_tensor *ids) {
    sb_tensor *y = sb_empty(SB_F32, ids->shape);
    size_t each = ids->size ? ids->size / sb_count_rows(x) : 0;
    const float *row = x->f32;
    for (size_t first = 0; first < y->size; first += each, row += sb_width(x))
        for (size_t i = first; i < first + each; i++)
            y->f32[i] = row[ids->i32[i]];
    return sb_recorded(take_backward, x, ids, y, &each, sizeof each);
}
