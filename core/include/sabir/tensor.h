// Tensors: dense, row-major, and alive until the tape that they were made on is reset.
#pragma once

#include <sabir/base.h>

#define SB_MAX_RANK 5

typedef struct {
    int rank;
    int dim[SB_MAX_RANK];
} sb_shape;

#define SB_SHAPE(...) ((sb_shape){SB_COUNT(((int[]){__VA_ARGS__})), {__VA_ARGS__}})
#define SB_SCALAR ((sb_shape){0})

SB_API size_t sb_shape_size(sb_shape shape); // fails the run on overflow
SB_API bool sb_same_shape(sb_shape a, sb_shape b);
SB_API sb_shape sb_with_rows(int rows, sb_shape row); // [rows, ...row]
SB_API sb_shape sb_row_shape(sb_shape shape);         // without the first axis

typedef enum { SB_F32, SB_I32, SB_U8 } sb_dtype;
SB_API size_t sb_dtype_size(sb_dtype dtype);

typedef struct sb_tensor {
    union {
        void *data;
        float *f32;
        int *i32;
        uint8_t *u8;
    };
    size_t size; // in elements
    sb_shape shape;
    sb_dtype dtype;
    bool tracked; // a parameter in training, or computed from one: ops on it are recorded
    struct {      // the tape's own; see sb_grad
        float *grad;
        struct sb_tensor *base; // of a view that shares its gradient
        uint64_t pass;          // the last backward pass that wanted the gradient
        uint64_t era;           // if it was a leaf of that pass, the life of the tape that holds the gradient
    } tape;
} sb_tensor;

typedef struct {
    sb_tensor *const *items;
    int count;
} sb_tensors;

#define SB_TENSORS(...) ((sb_tensors){(sb_tensor *[]){__VA_ARGS__}, SB_COUNT(((sb_tensor *[]){__VA_ARGS__}))})

// These make untracked tensors on the current tape.
SB_API sb_tensor *sb_empty(sb_dtype dtype, sb_shape shape);
SB_API sb_tensor *sb_zeros(sb_dtype dtype, sb_shape shape);
SB_API sb_tensor *sb_wrap(sb_dtype dtype, sb_shape shape, const void *data); // borrows, never writes

// A zeroed tensor that lives as long as `arena`.
SB_API sb_tensor *sb_lasting(sb_arena *arena, sb_dtype dtype, sb_shape shape);

// Views, which share x's data. One axis of a reshape may be -1, for whatever is left.
SB_API sb_tensor *sb_reshape(sb_tensor *x, sb_shape shape);
SB_API sb_tensor *sb_detach(sb_tensor *x);

SB_API bool sb_is_finite(const sb_tensor *x);

static inline int sb_rows(const sb_tensor *x) {
    return x->shape.dim[0];
}

// The length of the last axis.
static inline int sb_width(const sb_tensor *x) {
    return x->shape.dim[x->shape.rank - 1];
}
