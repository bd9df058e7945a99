// The tape, and the promises of ops that a twin cannot check.
#include <sabir/ops.h>
#include <sabir/tape.h>
#include <sabir/threads.h>

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static sb_arena *arena;
static sb_random stream;

static int start(void **state) {
    arena = sb_arena_new();
    stream = sb_seed(100);
    sb_set_threads(3);
    sb_tape_use(*state = sb_tape_new());
    return 0;
}

static int stop(void **state) {
    sb_tape_free(*state);
    sb_arena_free(arena);
    return 0;
}

static sb_tensor *parameter(sb_shape shape) {
    sb_tensor *x = sb_lasting(arena, SB_F32, shape);
    sb_fill_normal(&stream, x->f32, x->size, 1);
    x->tracked = true;
    return x;
}

static void passes_keep_to_their_leaves(void **state) {
    sb_tensor *a = parameter(SB_SHAPE(1)), *b = parameter(SB_SHAPE(1)), *product = sb_mul(a, b);
    sb_backward(product, SB_TENSORS(a));
    assert_null(sb_leaf_grad(b));
    sb_backward(sb_affine(product, 2, 0), SB_TENSORS(b));
    assert_true(*sb_leaf_grad(a) == *b->f32 && *sb_leaf_grad(b) == 2 * *a->f32);
    sb_backward(sb_square(b), SB_TENSORS(a));
    assert_null(sb_leaf_grad(a));

    sb_tape *other = sb_tape_new();
    sb_tape_use(other);
    assert_null(sb_leaf_grad(b));
    sb_tape_free(other);
    sb_tape_use(*state);
    assert_non_null(sb_leaf_grad(b));
    sb_tape_reset();
    assert_null(sb_leaf_grad(b));
}

static void counted_backward(const sb_op *op) {
    ++*(int *)op->saved;
    *sb_grad(op->inputs.items[0]) += *sb_grad(op->outputs.items[0]);
}

static void unwanted_branches_do_not_run(void **state) {
    (void)state;
    int calls = 0;
    sb_tensor *a = parameter(SB_SHAPE(1)), *b = parameter(SB_SHAPE(1)), *copy = sb_detach(a);
    sb_record((sb_op){counted_backward, SB_TENSORS(a, NULL), SB_TENSORS(copy), &calls});
    sb_tensor *loss = sb_mul(copy, b);
    sb_backward(loss, SB_TENSORS(b));
    assert_int_equal(calls, 0);
    sb_backward(loss, SB_TENSORS(a));
    assert_int_equal(calls, 1);
    assert_true(*sb_leaf_grad(a) == *b->f32);
}

static void views_share_gradients_and_frozen_uses_give_none(void **state) {
    (void)state;
    sb_tensor *x = parameter(SB_SHAPE(2, 3)), *flat = sb_reshape(x, SB_SHAPE(-1));
    sb_tensor *y = sb_add(sb_add(x, sb_detach(x)), sb_reshape(flat, x->shape));
    x->tracked = false;
    sb_backward(sb_sum(sb_add(y, x)), SB_TENSORS(x));
    for (int i = 0; i < 6; i++)
        assert_true(sb_leaf_grad(x)[i] == 2);
}

static void memory_is_reused_after_a_reset(void **state) {
    (void)state;
    sb_tensor *x = parameter(SB_SHAPE(200, 200));
    void *ends[4];
    for (int i = 0; i < 4; i++) {
        sb_backward(sb_sum(sb_exp(sb_matmul(x, x))), SB_TENSORS(x));
        ends[i] = sb_scratch(1, 1);
        sb_tape_reset();
    }
    assert_ptr_equal(ends[1], ends[2]);
    assert_ptr_equal(ends[1], ends[3]);
}

static void rows_do_not_depend_on_their_batch(void **state) {
    (void)state;
    sb_tensor *x = parameter(SB_SHAPE(301, 531)), *pool = parameter(SB_SHAPE(40, 531));
    sb_dense layer = {parameter(SB_SHAPE(531, 83)), parameter(SB_SHAPE(83)), SB_ELU, 0};
    sb_tensor *index = sb_categorical(parameter(SB_SHAPE(301, 2, 40)), &stream);
    sb_tensor *all = sb_dense_stack(x, &layer, 1, NULL), *scores = sb_match(x, pool, index);
    sb_tensor *products = sb_matmul_t(x, pool);
    for (int row = 0; row < 301; row += 20) {
        sb_tensor *alone = sb_dense_stack(sb_slice(x, 0, row, 1), &layer, 1, NULL);
        assert_memory_equal(alone->data, sb_slice(all, 0, row, 1)->data, 83 * sizeof(float));
        assert_true(scores->f32[2L * row] == products->f32[40 * row + index->i32[2L * row]]);
    }
}

// With no input the outputs are all 0, yet the kept ones must pass gradients.
static void dropout_masks_values_and_gradients_alike(void **state) {
    (void)state;
    enum { ROWS = 1001, WIDTH = 37 };
    sb_tensor *x = sb_zeros(SB_F32, SB_SHAPE(ROWS, 1)), *bias = sb_zeros(SB_F32, SB_SHAPE(WIDTH));
    sb_dense layer = {parameter(SB_SHAPE(1, WIDTH)), sb_affine(bias, 1, 3), SB_ELU, 0.25F};
    sb_random replay = stream;
    sb_tensor *shown = sb_dense_stack(x, &layer, 1, &stream), *sums = sb_sum_axis(shown, 0);
    assert_float_equal(*sb_mean(shown)->f32, 3, 0.04);
    for (size_t i = 0; i < shown->size; i++)
        assert_true(shown->f32[i] == 0 || fabsf(shown->f32[i] - 4) < 1e-5);
    layer.bias = bias;
    bias->tracked = true;
    sb_backward(sb_sum(sb_dense_stack(x, &layer, 1, &replay)), SB_TENSORS(bias));
    for (int i = 0; i < WIDTH; i++)
        assert_float_equal(sb_leaf_grad(bias)[i], sums->f32[i] / 3, 0.05);
}

static void gumbel_softmax_is_finite_and_draws_as_categorical(void **state) {
    (void)state;
    enum { ROWS = 4000 };
    const float temperatures[] = {0, 1e-40F, 1, INFINITY}, row[] = {0, -INFINITY, logf(3)};
    sb_tensor *logits = sb_repeat(sb_wrap(SB_F32, SB_SHAPE(1, 3), row), 0, ROWS), *ids;
    logits->tracked = true;
    for (int i = 0; i < 2 * SB_COUNT(temperatures); i++) {
        sb_random replay = stream;
        sb_tensor *y = sb_gumbel_softmax(logits, temperatures[i / 2], i % 2, &stream, &ids);
        assert_memory_equal(ids->data, sb_categorical(logits, &replay)->data, ROWS * sizeof(int));
        assert_float_equal(sb_sum_axis(sb_one_hot(ids, 3), 0)->f32[2], 0.75 * ROWS, 120);
        if (i % 2 || i == 0)
            assert_true(*sb_sum(sb_pick(y, ids))->f32 == ROWS);
        sb_backward(sb_sum(sb_square(y)), SB_TENSORS(logits));
        assert_true(sb_is_finite(y) && sb_is_finite(sb_wrap(SB_F32, y->shape, sb_leaf_grad(logits))));
    }
    assert_true(sb_is_finite(sb_entropy(sb_log_softmax(logits))) && !sb_is_finite(logits));
}

static void argmax_takes_the_first_of_equals(void **state) {
    (void)state;
    const float x[2][19] = {{[5] = 1, [17] = 1}, {[0] = -1}};
    assert_memory_equal(sb_argmax(sb_wrap(SB_F32, SB_SHAPE(2, 19), x))->data, ((int[]){5, 1}),
                        2 * sizeof(int));
}

static void bytes_are_rearranged(void **state) {
    (void)state;
    sb_tensor *x = sb_wrap(SB_U8, SB_SHAPE(2, 3), "abcdef");
    assert_memory_equal(sb_concat(SB_TENSORS(x, sb_repeat(sb_slice(x, 1, 1, 1), 1, 2)), 1)->data,
                        "abcbbdefee", 10);
}

static void batch_norm_moves_its_statistics(void **state) {
    (void)state;
    sb_shape one = SB_SHAPE(1);
    sb_norm norm = {parameter(one), parameter(one), sb_zeros(SB_F32, one), sb_zeros(SB_F32, one)};
    sb_batch_norm(sb_wrap(SB_F32, SB_SHAPE(2, 1), (float[]){1, 5}), &norm, true);
    sb_batch_norm(sb_wrap(SB_F32, SB_SHAPE(1, 1), (float[]){9}), &norm, true);
    assert_float_equal(*norm.mean->f32, 0.3, 1e-6);
    assert_float_equal(*norm.variance->f32, 0.8, 1e-6);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(passes_keep_to_their_leaves),
        TEST(unwanted_branches_do_not_run),
        TEST(views_share_gradients_and_frozen_uses_give_none),
        TEST(memory_is_reused_after_a_reset),
        TEST(rows_do_not_depend_on_their_batch),
        TEST(dropout_masks_values_and_gradients_alike),
        TEST(gumbel_softmax_is_finite_and_draws_as_categorical),
        TEST(argmax_takes_the_first_of_equals),
        TEST(bytes_are_rearranged),
        TEST(batch_norm_moves_its_statistics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
