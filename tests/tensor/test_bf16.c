// Products in bfloat16, against doubles computed from factors that are rounded here.
#include <sabir/ops.h>
#include <sabir/tape.h>
#include <sabir/threads.h>

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "tensor/isa.h"

// To the nearest, ties to even.
static double rounded(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000;
    memcpy(&x, &bits, sizeof bits);
    return x;
}

typedef struct {
    const float *data;
    size_t down, across;
} matrix;

static void assert_product(const float *c, matrix a, matrix b, size_t rows, size_t depth, size_t columns) {
    const bool is_rounded = sb_uses_bf16() && depth >= 16;
    for (size_t i = 0; i < rows * columns; i += 1 + rows * columns / 3001) {
        double sum = 0;
        for (size_t k = 0; k < depth; k++) {
            const float x = a.data[i / columns * a.down + k * a.across],
                        y = b.data[k * b.down + i % columns * b.across];
            sum += is_rounded ? rounded(x) * rounded(y) : (double)x * y;
        }
        if (!(fabs(c[i] - sum) < 2e-4))
            fail_msg("element %zu of %zu x %zu x %zu is %g, not %g", i, rows, depth, columns, c[i], sum);
    }
}

static sb_tensor *random_matrix(sb_random *random, int rows, int columns) {
    sb_tensor *x = sb_empty(SB_F32, SB_SHAPE(rows, columns));
    sb_fill_uniform(random, x->f32, x->size, -1, 1);
    return x;
}

// A product and its two gradients have all three layouts between them.
static void products_round_their_factors_and_nothing_else(void **state) {
    (void)state;
    static const int sizes[][3] = {{1, 17, 1},     {5, 3, 7},     {33, 31, 65},   {17, 16, 128},
                                   {301, 49, 83},  {40, 531, 70}, {531, 300, 45}, {20, 129, 1030},
                                   {515, 531, 70}, {515, 70, 531}};
    sb_tape *tape = sb_tape_new();
    sb_tape_use(tape);
    sb_set_threads(2);
    sb_random random = sb_seed(100);
    for (int i = 0; i < 2 * SB_COUNT(sizes); i++) {
        const int m = sizes[i / 2][0], k = sizes[i / 2][1], n = sizes[i / 2][2];
        sb_tensor *x = random_matrix(&random, m, k), *w = random_matrix(&random, k, n),
                  *dy = random_matrix(&random, m, n);
        x->tracked = w->tracked = true;
        sb_allow_bf16(i % 2);
        sb_tensor *y = sb_dense_stack(x, &(sb_dense){.weight = w}, 1, NULL);
        sb_backward(sb_sum(sb_mul(y, dy)), SB_TENSORS(x, w));
        assert_product(y->f32, (matrix){x->f32, k, 1}, (matrix){w->f32, n, 1}, m, k, n);
        assert_product(sb_leaf_grad(x), (matrix){dy->f32, n, 1}, (matrix){w->f32, 1, n}, m, n, k);
        assert_product(sb_leaf_grad(w), (matrix){x->f32, 1, k}, (matrix){dy->f32, n, 1}, k, m, n);
        assert_product(sb_matmul_t(dy, w)->f32, (matrix){dy->f32, n, 1}, (matrix){w->f32, 1, n}, m, n, k);
        sb_tape_reset();
    }
    sb_tape_use(NULL);
    sb_tape_free(tape);
    sb_set_threads(1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_round_their_factors_and_nothing_else)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
