#include "tensor/ops/common.h"

#include <limits.h>
#include <stdio.h>

typedef struct {
    sb_kernel *kernel;
    const sb_job *job;
    size_t count, grain;
} shared_job;

static void run_grains(void *context, int begin, int end, int part) {
    (void)part;
    const shared_job *shared = context;
    shared->kernel(shared->job, begin * shared->grain, SB_MIN(end * shared->grain, shared->count));
}

void sb_run(sb_kernel *kernel, const sb_job *job, size_t count, size_t cost) {
    if (!job->out.data)
        return;
    // Long ranges are cut between cache lines, into a number of grains that fits an int.
    size_t grain = count < 1024 ? 1 : 16 * (1 + (count >> 30));
    int grains = (int)(grain == 1 ? count : (count + grain - 1) / grain);
    if (sb_parts(grains, cost * grain) <= 1)
        kernel(job, 0, count);
    else
        sb_share(grains, cost * grain, run_grains, &(shared_job){kernel, job, count, grain});
}

void sb_check_shape(const char *op, const char *what, const sb_tensor *x, sb_dtype dtype, sb_shape shape) {
    static const char *const names[] = {"F32", "I32", "U8"};
    SB_REQUIRE(x, "%s: %s is missing", op, what);
    SB_REQUIRE(x->dtype == dtype && sb_same_shape(x->shape, shape), "%s: %s must be %s %s, not %s %s", op,
               what, names[dtype], sb_printed_shape(shape), names[x->dtype], sb_printed_shape(x->shape));
}

void sb_check_ids(const char *op, const sb_tensor *ids, int limit) {
    SB_REQUIRE(ids && ids->dtype == SB_I32, "%s: needs I32 indices", op);
    int are_inside = 1; // a loop that cannot stop early is vectorised
    for (size_t i = 0; i < ids->size; i++)
        are_inside &= (ids->i32[i] >= 0) & (ids->i32[i] < limit);
    for (size_t i = 0; !are_inside && i < ids->size; i++)
        SB_REQUIRE(ids->i32[i] >= 0 && ids->i32[i] < limit, "%s: index %d is outside [0, %d)", op,
                   ids->i32[i], limit);
}

sb_around sb_split_at(const char *op, sb_shape shape, int axis) {
    SB_REQUIRE(axis >= -shape.rank && axis < shape.rank, "%s: %s has no axis %d", op, sb_printed_shape(shape),
               axis);
    sb_around around = {axis < 0 ? axis + shape.rank : axis, 1, 1, 1};
    for (int i = 0; i < shape.rank; i++)
        *(i < around.axis    ? &around.outer
          : i == around.axis ? &around.length
                             : &around.inner) *= shape.dim[i];
    return around;
}

sb_shape sb_without_axis(sb_shape shape, int axis) {
    for (int i = axis + 1; i < shape.rank; i++)
        shape.dim[i - 1] = shape.dim[i];
    shape.dim[--shape.rank] = 0;
    return shape;
}

int sb_count_rows(const sb_tensor *x) {
    size_t rows = 1;
    for (int axis = 0; axis < x->shape.rank - 1; axis++)
        rows *= x->shape.dim[axis];
    SB_REQUIRE(rows <= INT_MAX, "%s has more than %d rows", sb_printed_shape(x->shape), INT_MAX);
    return (int)rows;
}
