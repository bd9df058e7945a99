// Optimisers against PyTorch (tests/fixtures/optimisers.py), and initialisers against their definitions.
#include "support.h"

static void check_descent(sb_optimiser_settings settings, const float *expected) {
    sb_scope scope = {.store = sb_store_new(), .owner = "node", .place = "test"};
    sb_tensor *x = sb_parameter(&scope, "x", SB_SHAPE(3), SB_INIT(SB_CONSTANT, 0));
    sb_tensor *idle = sb_parameter(&scope, "idle", SB_SCALAR, SB_INIT(SB_CONSTANT, 0));
    x->f32[0] = idle->f32[0] = 1;
    x->f32[1] = -2;
    x->f32[2] = 0.5F;
    x->tracked = idle->tracked = true;
    sb_optimiser *optimiser = sb_optimiser_new(arena, &scope, &settings, scope.entries, scope.count);
    for (int step = 0; step < 10; step++) {
        sb_tape_reset();
        sb_backward(sb_sum(sb_mul(sb_square(x), sb_wrap(SB_F32, x->shape, (float[]){1, 3, 0.01F}))),
                    sb_optimiser_leaves(optimiser));
        sb_optimiser_collect(optimiser);
        sb_optimiser_step(optimiser);
    }
    for (int i = 0; i < 3; i++)
        assert_float_equal(x->f32[i], expected[i], 1e-5);
    assert_true(idle->f32[0] == 1);
    sb_store_free(scope.store);
}

static void adam_matches_pytorch(void **state) {
    (void)state;
    check_descent((sb_optimiser_settings){SB_ADAM, 0.1F, .beta1 = 0.9F, .beta2 = 0.999F, .epsilon = 1e-8F},
                  (float[]){0.07624923F, -1.024587F, -0.2033225F});
    check_descent((sb_optimiser_settings){SB_ADAM, 0.1F, .max_norm = 2, .weight_decay = 0.5F, .beta1 = 0.8F,
                                          .beta2 = 0.9F, .epsilon = 1e-2F},
                  (float[]){-0.09113625F, -0.3984702F, 0.1737004F});
}

static void sgd_matches_pytorch(void **state) {
    (void)state;
    check_descent((sb_optimiser_settings){SB_SGD, .rate = 0.05F},
                  (float[]){0.3486784F, -0.05649504F, 0.4950225F});
    check_descent((sb_optimiser_settings){SB_SGD, 0.05F, .max_norm = 2, .momentum = 0.9F},
                  (float[]){-0.06883319F, 0.9400201F, 0.4924449F});
}

static sb_tensor *initialised(sb_shape shape, sb_init init) {
    sb_entry entry = {.name = "x", .tensor = sb_empty(SB_F32, shape), .init = init};
    sb_initialise(&entry, sb_seed(1));
    return entry.tensor;
}

static void each_gate_starts_orthogonal(void **state) {
    (void)state;
    sb_tensor *weights = initialised(SB_SHAPE(37, 4 * 37), (sb_init){SB_ORTHOGONAL, 2, 4});
    for (int gate = 0; gate < 4; gate++) {
        sb_tensor *block = sb_slice(weights, 1, gate * 37, 37);
        const sb_tensor *gram = sb_matmul_t(block, block);
        for (size_t i = 0; i < gram->size; i++)
            assert_float_equal(gram->f32[i], (i / 37 == i % 37 ? 4 : 0), 1e-4);
    }
}

static void he_normal_scales_with_the_fan_in(void **state) {
    (void)state;
    sb_tensor *weights = initialised(SB_SHAPE(5, 5, 16, 100), SB_INIT(SB_HE_NORMAL, 1));
    assert_float_equal(sb_mean(sb_square(weights))->f32[0] * 400, 2, 0.05);
}

static void only_the_forget_gate_starts_open(void **state) {
    (void)state;
    const float expected[] = {0, 0, 1, 1, 0, 0, 0, 0};
    assert_memory_equal(initialised(SB_SHAPE(8), (sb_init){SB_ONE_BLOCK, 1, 4})->f32, expected,
                        sizeof expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CORE_TEST(adam_matches_pytorch),
        CORE_TEST(sgd_matches_pytorch),
        CORE_TEST(each_gate_starts_orthogonal),
        CORE_TEST(he_normal_scales_with_the_fan_in),
        CORE_TEST(only_the_forget_gate_starts_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
