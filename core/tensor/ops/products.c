// Products of two tensors.
#include "tensor/multiply.h"
#include "tensor/ops/common.h"

#include <string.h>

static void check_pair(const char *op, const sb_tensor *a, const sb_tensor *b, int shared_axis) {
    sb_check_floats(op, a, 1);
    sb_check_floats(op, b, 2);
    SB_REQUIRE(b->shape.rank == 2 && b->shape.dim[shared_axis] == sb_width(a), "%s: %s does not fit %s", op,
               sb_printed_shape(a->shape), sb_printed_shape(b->shape));
}

sb_tensor *sb_matmul(sb_tensor *a, sb_tensor *b) {
    check_pair(__func__, a, b, 0);
    return sb_dense_stack(a, &(sb_dense){.weight = b}, 1, NULL);
}

static void matmul_t_backward(const sb_op *op) {
    sb_tensor *a = sb_operand(op, 0), *b = sb_operand(op, 1);
    int rows = sb_count_rows(a), k = sb_width(a), n = sb_rows(b);
    const float *dy = sb_result_grad(op);
    sb_multiply(&(sb_product){rows, n, k, sb_by_rows(dy, n), sb_by_rows(b->f32, k), .c = sb_grad_sink(a), k});
    sb_multiply(
        &(sb_product){n, rows, k, sb_transposed(dy, n), sb_by_rows(a->f32, k), .c = sb_grad_sink(b), k});
}

sb_tensor *sb_matmul_t(sb_tensor *a, sb_tensor *b) {
    check_pair(__func__, a, b, 1);
    int rows = sb_count_rows(a), k = sb_width(a), n = sb_rows(b);
    sb_tensor *y = sb_empty(SB_F32, sb_with_width(sb_leading(a), n));
    sb_multiply(
        &(sb_product){rows, k, n, sb_by_rows(a->f32, k), sb_transposed(b->f32, k), .c = sb_into(y), n});
    return sb_recorded(matmul_t_backward, a, b, y, NULL, 0);
}

// ---- Matching

static void add_scaled(float *to, const float *from, int count, float scale) {
    sb_pointwise()->affine(&(sb_job){{to, true}, from, .scale = scale}, 0, count);
}

static void match_backward(const sb_op *op) {
    sb_tensor *queries = sb_operand(op, 0), *pool = sb_operand(op, 1), *index = sb_operand(op, 2);
    float *d_queries = sb_grad(queries), *d_pool = sb_grad(pool);
    const float *dy = sb_result_grad(op);
    int depth = sb_width(queries);
    for (size_t i = 0; i < index->size; i++) {
        size_t query = i / sb_width(index) * depth, candidate = (size_t)index->i32[i] * depth;
        if (d_queries)
            add_scaled(d_queries + query, pool->f32 + candidate, depth, dy[i]);
        if (d_pool)
            add_scaled(d_pool + candidate, queries->f32 + query, depth, dy[i]);
    }
}

static void match_rows(void *context, int begin, int end, int part) {
    (void)part;
    const sb_pairs *pairs = context;
    sb_products()->pairs(pairs, (size_t)begin * pairs->each, (size_t)end * pairs->each);
}

static bool rows_are_alike(const sb_tensor *index) {
    size_t each = sb_width(index);
    return sb_rows(index) > 1 && !memcmp(index->i32, index->i32 + each, (index->size - each) * sizeof(int));
}

// All three ways round alike, so the choice does not show in the result.
sb_tensor *sb_match(sb_tensor *queries, sb_tensor *pool, sb_tensor *index) {
    check_pair(__func__, queries, pool, 1);
    SB_REQUIRE(queries->shape.rank == 2 && index->shape.rank == 2 && index->dtype == SB_I32 &&
                   sb_rows(index) == sb_rows(queries),
               "sb_match: queries %s need an I32 index with a row for each, not %s",
               sb_printed_shape(queries->shape), sb_printed_shape(index->shape));
    int each = sb_width(index), depth = sb_width(queries);
    bool shared = rows_are_alike(index);
    sb_tensor *ids = shared ? sb_wrap(SB_I32, SB_SHAPE(each), index->i32) : index;
    sb_check_ids(__func__, ids, sb_rows(pool));
    if (shared)
        return sb_matmul_t(queries, sb_gather(pool, ids));

    enum { PAIR_COST = 8 }; // of a multiply-add outside a matrix product
    if (sb_rows(pool) / PAIR_COST < each)
        return sb_take(sb_matmul_t(queries, pool), index);

    sb_tensor *y = sb_empty(SB_F32, index->shape);
    sb_pairs pairs = {queries->f32, pool->f32, index->i32, y->f32, each, depth};
    sb_share(sb_rows(index), (size_t)each * depth * PAIR_COST, match_rows, &pairs);
    sb_record((sb_op){match_backward, SB_TENSORS(queries, pool, index), SB_TENSORS(y), NULL});
    return y;
}
