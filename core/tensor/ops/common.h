// What the ops share: checks of their arguments, and running a kernel on all threads.
#pragma once

#include <sabir/ops.h>

#include "tensor/kernels/pointwise.h"
#include "tensor/shape_text.h"
#include "tensor/share.h"

// Runs the kernel over [0, count), where each item costs about `cost` multiply-adds. Does nothing if the
// job's sink is an unwanted gradient.
void sb_run(sb_kernel *kernel, const sb_job *job, size_t count, size_t cost);

// The checks name `op` when they fail the run.
static inline void sb_check_floats(const char *op, const sb_tensor *x, int least_rank) {
    SB_REQUIRE(x && x->dtype == SB_F32, "%s: needs a tensor of floats", op);
    SB_REQUIRE(x->shape.rank >= least_rank, "%s: needs %d or more axes, not %s", op, least_rank,
               sb_printed_shape(x->shape));
}

void sb_check_shape(const char *op, const char *what, const sb_tensor *x, sb_dtype dtype, sb_shape shape);
void sb_check_ids(const char *op, const sb_tensor *ids, int limit); // I32, each in [0, limit)

// A tensor as [outer, length, inner], around one axis.
typedef struct {
    int axis; // not negative
    size_t outer, length, inner;
} sb_around;

sb_around sb_split_at(const char *op, sb_shape shape, int axis);
sb_shape sb_without_axis(sb_shape shape, int axis);

// The shape without its last axis.
static inline sb_shape sb_leading(const sb_tensor *x) {
    sb_shape shape = x->shape;
    shape.dim[--shape.rank] = 0;
    return shape;
}

static inline sb_shape sb_with_width(sb_shape leading, int width) {
    SB_REQUIRE(leading.rank < SB_MAX_RANK, "a tensor has at most %d axes", SB_MAX_RANK);
    leading.dim[leading.rank++] = width;
    return leading;
}

// How many rows of the last axis there are.
int sb_count_rows(const sb_tensor *x);

static inline sb_sink sb_into(sb_tensor *y) {
    return (sb_sink){y->f32, false};
}

// Records an op of one or two inputs and returns its output.
static inline sb_tensor *sb_recorded(void (*backward)(const sb_op *), sb_tensor *a, sb_tensor *b,
                                     sb_tensor *y, const void *saved, size_t size) {
    sb_tensor *inputs[] = {a, b};
    if (sb_will_record((sb_tensors){inputs, 2}))
        sb_record((sb_op){backward, {inputs, 2}, {&y, 1}, size ? sb_scratch_copy(saved, size) : NULL});
    return y;
}

// In a backward function.
static inline sb_tensor *sb_operand(const sb_op *op, int number) {
    return op->inputs.items[number];
}

static inline sb_tensor *sb_result(const sb_op *op) {
    return op->outputs.items[0];
}

static inline float *sb_result_grad(const sb_op *op) {
    return sb_grad_if_any(sb_result(op));
}

// For each row of x, the elements that the same row of ids names. The result has the shape of ids.
sb_tensor *sb_take(sb_tensor *x, sb_tensor *ids);
