#include <sabir/tape.h>

#include <limits.h>
#include <string.h>

size_t sb_shape_size(sb_shape shape) {
    SB_REQUIRE(shape.rank >= 0 && shape.rank <= SB_MAX_RANK, "a tensor has 0 to %d axes, not %d", SB_MAX_RANK,
               shape.rank);
    size_t size = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        SB_REQUIRE(shape.dim[axis] >= 0, "axis %d of a tensor has length %d", axis, shape.dim[axis]);
        SB_REQUIRE(!__builtin_mul_overflow(size, (size_t)shape.dim[axis], &size),
                   "a tensor has too many elements to count");
    }
    return size;
}

bool sb_same_shape(sb_shape a, sb_shape b) {
    if (a.rank != b.rank)
        return false;
    for (int axis = 0; axis < a.rank; axis++)
        if (a.dim[axis] != b.dim[axis])
            return false;
    return true;
}

sb_shape sb_with_rows(int rows, sb_shape row) {
    SB_REQUIRE(row.rank < SB_MAX_RANK, "a tensor has at most %d axes", SB_MAX_RANK);
    sb_shape shape = {row.rank + 1, {rows}};
    for (int axis = 0; axis < row.rank; axis++)
        shape.dim[axis + 1] = row.dim[axis];
    return shape;
}

sb_shape sb_row_shape(sb_shape shape) {
    SB_REQUIRE(shape.rank > 0, "a scalar has no rows");
    sb_shape row = {.rank = shape.rank - 1};
    for (int axis = 0; axis < row.rank; axis++)
        row.dim[axis] = shape.dim[axis + 1];
    return row;
}

size_t sb_dtype_size(sb_dtype dtype) {
    return dtype == SB_U8 ? 1 : 4;
}

static sb_tensor *describe(sb_tensor *x, sb_dtype dtype, sb_shape shape, const void *data) {
    x->data = (void *)data;
    x->size = sb_shape_size(shape);
    x->shape = shape;
    x->dtype = dtype;
    x->tracked = false;
    memset(&x->tape, 0, sizeof x->tape);
    return x;
}

sb_tensor *sb_wrap(sb_dtype dtype, sb_shape shape, const void *data) {
    return describe(sb_scratch(1, sizeof(sb_tensor)), dtype, shape, data);
}

sb_tensor *sb_empty(sb_dtype dtype, sb_shape shape) {
    sb_tensor *x = sb_wrap(dtype, shape, NULL);
    x->data = sb_scratch(x->size, sb_dtype_size(dtype));
    return x;
}

sb_tensor *sb_zeros(sb_dtype dtype, sb_shape shape) {
    sb_tensor *x = sb_empty(dtype, shape);
    memset(x->data, 0, x->size * sb_dtype_size(dtype));
    return x;
}

sb_tensor *sb_lasting(sb_arena *arena, sb_dtype dtype, sb_shape shape) {
    void *data = sb_arena_zeros(arena, sb_shape_size(shape), sb_dtype_size(dtype));
    return describe(sb_arena_alloc(arena, 1, sizeof(sb_tensor)), dtype, shape, data);
}

static sb_shape fill_free_axis(sb_shape shape, size_t size) {
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dim[axis] == -1) {
            shape.dim[axis] = 1;
            size_t others = sb_shape_size(shape), left = others ? size / others : 0;
            shape.dim[axis] = (int)SB_MIN(left, (size_t)INT_MAX);
        }
    }
    return shape;
}

sb_tensor *sb_reshape(sb_tensor *x, sb_shape shape) {
    sb_tensor *view = sb_wrap(x->dtype, fill_free_axis(shape, x->size), x->data);
    SB_REQUIRE(view->size == x->size, "sb_reshape: %zu elements do not fit a shape of %zu", x->size,
               view->size);
    view->tracked = x->tracked;
    view->tape.base = x->tape.base ? x->tape.base : x;
    return view;
}

sb_tensor *sb_detach(sb_tensor *x) {
    return sb_wrap(x->dtype, x->shape, x->data);
}

bool sb_is_finite(const sb_tensor *x) {
    if (x->dtype != SB_F32)
        return true;
    // On the bits and with no early exit, so that the loop is vector code.
    const uint32_t exponent = 0x7f800000;
    uint32_t bad = 0;
    for (size_t i = 0; i < x->size; i++) {
        uint32_t bits;
        memcpy(&bits, &x->f32[i], sizeof bits);
        bad |= (bits & exponent) == exponent;
    }
    return !bad;
}
