// Every differentiable op beside its naive twin.
#include <sabir/tape.h>

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <glib.h>

#include "tensor/op_check.h"

#define OP(name, result)                          \
    static sb_tensor *name##_op(const trial *t) { \
        return result;                            \
    }

// An op, and a twin that gives element i of the result; n is the first operand's width.
#define PAIR(name, result, element)                                      \
    OP(name, result)                                                     \
    static void name##_twin(const trial *t, double *y) {                 \
        __attribute__((unused)) const double *a = t->x[0], *b = t->x[1]; \
        __attribute__((unused)) const size_t n = sb_width(A);            \
        for (size_t i = 0; i < t->size; i++)                             \
            y[i] = element;                                              \
    }
#define A (t->in[0])
#define B (t->in[1])
#define OPTION (t->of->option)
#define IDS(...) sb_wrap(SB_I32, SB_SHAPE(__VA_ARGS__), t->ids)
#define SUM(count, term)                             \
    ({                                               \
        double sum = 0;                              \
        for (size_t k = 0; k < (size_t)(count); k++) \
            sum += (term);                           \
        sum;                                         \
    })

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double activate(int activation, double x) {
    double values[] = {x, fmax(x, 0), tanh(x), x > 0 ? x : expm1(x), sigmoid(x)};
    return values[activation];
}

static double probability(const double *logits, size_t n, size_t i) {
    return exp(logits[i]) / SUM(n, exp(logits[i / n * n + k]));
}

static double pooled(const double *x, size_t items, size_t n) {
    double weights = SUM(items, exp(x[k * n]));
    return SUM(items, x[k * n] * exp(x[k * n])) / weights;
}

static double relaxed(const double *logits, size_t size, size_t n, size_t i) {
    float noise[size];
    sb_random random = sb_seed(101);
    sb_fill_gumbel(&random, noise, size);
    return exp(2 * (logits[i] + noise[i])) / SUM(n, exp(2 * (logits[i / n * n + k] + noise[i / n * n + k])));
}

static sb_tensor *relax(sb_tensor *logits) {
    sb_random random = sb_seed(101);
    return sb_gumbel_softmax(logits, 0.5F, false, &random, NULL);
}

static sb_tensor *normalise(const trial *t) {
    sb_tensor *mean = sb_zeros(SB_F32, B->shape);
    return sb_batch_norm(A, &(sb_norm){B, t->in[2], mean, sb_affine(mean, 0, 4)}, OPTION);
}

static double normalised(const trial *t, size_t rows, size_t n, size_t i) {
    const double *column = t->x[0] + i % n;
    double mean = OPTION ? SUM(rows, column[k * n]) / (double)rows : 0;
    double variance = OPTION ? SUM(rows, pow(column[k * n] - mean, 2)) / (double)rows : 4;
    return (t->x[0][i] - mean) / sqrt(variance + 1e-5) * t->x[1][i % n] + t->x[2][i % n];
}

static sb_tensor *match_shared(const trial *t) {
    return sb_match(A, B, sb_repeat(IDS(1, OPTION), 0, sb_rows(A)));
}

// clang-format off
PAIR(add, sb_add(A, B), a[i] + b[i % B->size])
PAIR(sub, sb_sub(A, B), a[i] - b[i % B->size])
PAIR(mul, sb_mul(A, B), a[i] * b[i % B->size])
PAIR(mul_itself, sb_mul(A, A), a[i] * a[i])
PAIR(mul_scalar, sb_sub(sb_mul(A, sb_sum(B)), sb_sum(B)), (a[i] - 1) * b[0])
PAIR(affine, sb_affine(A, -3, 2), 2 - 3 * a[i])
PAIR(scale_rows, sb_scale_rows(A, B), a[i] * b[i / n])
PAIR(activate, sb_activate(sb_affine(A, 8, 0), OPTION), activate(OPTION, 8 * a[i]))
PAIR(exp, sb_exp(A), exp(a[i]))
PAIR(log, sb_log(sb_affine(A, 1, 0.625F)), log(a[i] + 0.625))
PAIR(square, sb_square(A), a[i] * a[i])
PAIR(sum, sb_sum(A), SUM(A->size, a[k]))
PAIR(mean, sb_mean(A), SUM(A->size, a[k]) / (double)A->size)
PAIR(sum_last, sb_sum_axis(A, -1), SUM(n, a[i * n + k]))
PAIR(sum_middle, sb_sum_axis(A, 1), SUM(A->shape.dim[1], a[(i / n * A->shape.dim[1] + k) * n + i % n]))
PAIR(slice, sb_slice(A, 1, 2, 3), a[i / (3 * n) * 11 * n + 2 * n + i % (3 * n)])
PAIR(concat, sb_concat(SB_TENSORS(A, B), -1), i % (n + 3) < n ? a[i / (n + 3) * n + i % (n + 3)] : b[i / (n + 3) * 3 + i % (n + 3) - n])
PAIR(stack, sb_stack(SB_TENSORS(A, B), 1), (i / n % 2 ? b : a)[i / n / 2 * n + i % n])
PAIR(repeat, sb_repeat(A, 0, 3), a[i / n / 3 * n + i % n])
PAIR(gather, sb_gather(A, IDS(3, 4)), a[t->ids[i / n] * n + i % n])
PAIR(softmax, sb_softmax(A), probability(a, n, i))
PAIR(log_softmax, sb_log_softmax(A), log(probability(a, n, i)))
PAIR(entropy, sb_entropy(A), SUM(n, -exp(a[i * n + k]) * a[i * n + k]))
PAIR(pick, sb_pick(A, IDS(sb_rows(A))), a[i * n + t->ids[i]])
PAIR(cross_entropy, sb_cross_entropy(A, IDS(sb_rows(A))), -log(probability(a, n, i * n + t->ids[i])))
PAIR(gumbel_softmax, relax(A), relaxed(a, A->size, n, i))
PAIR(softmax_pool, sb_softmax_pool(A), pooled(a + i / n * A->shape.dim[1] * n + i % n, A->shape.dim[1], n))
PAIR(unit_rows, sb_unit_rows(A), a[i] / sqrt(SUM(n, pow(a[i / n * n + k], 2))))
PAIR(matmul, sb_matmul(A, B), SUM(n, a[i / sb_width(B) * n + k] * b[k * sb_width(B) + i % sb_width(B)]))
PAIR(matmul_t, sb_matmul_t(A, B), SUM(n, a[i / sb_rows(B) * n + k] * b[i % sb_rows(B) * n + k]))
PAIR(match, sb_match(A, B, IDS(sb_rows(A), OPTION)), SUM(n, a[i / OPTION * n + k] * b[t->ids[i] * n + k]))
PAIR(match_shared, match_shared(t), SUM(n, a[i / OPTION * n + k] * b[t->ids[i % OPTION] * n + k]))
PAIR(batch_norm, normalise(t), normalised(t, sb_rows(A), n, i))
// clang-format on

// ---- Three dense layers, of which the second is a bare product

OP(dense,
   sb_dense_stack(
       A, ((sb_dense[]){{B, t->in[2], OPTION, 0}, {.weight = t->in[3]}, {t->in[4], t->in[5], SB_TANH, 0}}), 3,
       NULL))

// One row. A NULL bias is zeros.
static void dense_row(const trial *t, const double *x, int weight, const double *bias, int activation,
                      double *y) {
    size_t outputs = sb_width(t->in[weight]);
    for (size_t j = 0; j < outputs; j++) {
        y[j] = (bias ? bias[j] : 0) + SUM(sb_rows(t->in[weight]), x[k] * t->x[weight][k * outputs + j]);
        y[j] = activation ? activate(activation, y[j]) : y[j];
    }
}

// Three stacks of one input, of which the second gets no gradient.
static sb_tensor *side_by_side_op(const trial *t) {
    const sb_dense first[] = {{B, t->in[2], SB_TANH, 0}, {.weight = t->in[3]}}, second = {.weight = t->in[4]},
                   third = {.weight = t->in[5]};
    sb_tensor *y[3];
    sb_dense_stacks(A, (sb_dense_layers[]){{first, 2}, {&second, 1}, {&third, 1}}, 3, NULL, y);
    return sb_sub(y[0], y[2]);
}

static void side_by_side_twin(const trial *t, double *y) {
    const size_t width = sb_width(t->in[3]);
    double hidden[sb_width(B)], other[width];
    for (size_t row = 0; row < (size_t)sb_rows(A); row++) {
        dense_row(t, t->x[0] + row * sb_width(A), 1, t->x[2], SB_TANH, hidden);
        dense_row(t, hidden, 3, NULL, SB_IDENTITY, y + row * width);
        dense_row(t, t->x[0] + row * sb_width(A), 5, NULL, SB_IDENTITY, other);
        for (size_t j = 0; j < width; j++)
            y[row * width + j] -= other[j];
    }
}

static void dense_twin(const trial *t, double *y) {
    double first[sb_width(B)], second[sb_width(t->in[3])];
    for (size_t row = 0; row < (size_t)sb_rows(A); row++) {
        dense_row(t, t->x[0] + row * sb_width(A), 1, t->x[2], OPTION, first);
        dense_row(t, first, 3, NULL, SB_IDENTITY, second);
        dense_row(t, second, 4, t->x[5], SB_TANH, y + row * sb_width(t->in[4]));
    }
}

// ---- Two layers over rows that are the sum of three one-hot ones. OPTION is the number of rows.

static sb_tensor *look_up_op(const trial *t) {
    const sb_dense layers[] = {{A, B, SB_TANH, 0}, {.weight = t->in[2]}};
    return sb_dense_stack(IDS(OPTION, 3), layers, 2, NULL);
}

static void look_up_twin(const trial *t, double *y) {
    double x[sb_rows(A)], hidden[sb_width(A)];
    for (size_t row = 0; row < (size_t)OPTION; row++) {
        memset(x, 0, sizeof x);
        for (size_t i = 0; i < 3; i++)
            x[t->ids[3 * row + i]]++;
        dense_row(t, x, 0, t->x[1], SB_TANH, hidden);
        dense_row(t, hidden, 2, NULL, SB_IDENTITY, y + row * sb_width(t->in[2]));
    }
}

// ---- Two layers, with all but the last three outputs pooled. OPTION says which results are used.

enum { USES_POOLED = 1, USES_REST = 2, USES_BOTH = 3 };

static sb_tensor *pooled_stack_op(const trial *t) {
    const sb_dense layers[] = {{B, t->in[2], SB_ELU, 0}, {.weight = t->in[3]}};
    sb_tensor *rest,
        *y = sb_pooled_stack(A, layers, 2, NULL, sb_width(t->in[3]) - 3, OPTION & USES_REST ? &rest : NULL);
    if (OPTION == USES_POOLED)
        return y;
    return sb_concat(SB_TENSORS(OPTION & USES_POOLED ? y : sb_affine(y, 0, 0), sb_sum_axis(rest, 1)), 1);
}

static void pooled_stack_twin(const trial *t, double *y) {
    const size_t items = A->shape.dim[1], n = sb_width(t->in[3]), kept = OPTION & USES_REST ? n : n - 3;
    double hidden[sb_width(B)], out[items * n];
    for (size_t group = 0; group < (size_t)sb_rows(A); group++) {
        for (size_t i = 0; i < items; i++) {
            dense_row(t, t->x[0] + (group * items + i) * sb_width(A), 1, t->x[2], SB_ELU, hidden);
            dense_row(t, hidden, 3, NULL, SB_IDENTITY, out + i * n);
        }
        for (size_t j = 0; j < kept; j++)
            *y++ = j >= n - 3             ? SUM(items, out[k * n + j])
                   : OPTION & USES_POOLED ? pooled(out + j, items, n)
                                          : 0;
    }
}

// ---- Three steps of a cell from no state. The second reads ids. Some rows sit out the first, and in the
// last they move by different shares.

static float reach(int step, size_t row) {
    return step == 2 ? (float)(row % 5) / 4 : (float)(step == 1 || row % 3);
}

static sb_tensor *cell_op(const trial *t) {
    sb_cell cell = {OPTION, B, t->in[2], t->in[3], t->in[4]};
    sb_cell_state state = {0};
    for (int step = 0; step < 3; step++) {
        sb_tensor *live = sb_empty(step ? SB_F32 : SB_U8, SB_SHAPE(sb_rows(A)));
        for (size_t row = 0; row < live->size; row++) {
            if (step)
                live->f32[row] = reach(step, row);
            else
                live->u8[row] = reach(step, row) > 0;
        }
        state = sb_cell_step(&cell, step == 1 ? IDS(sb_rows(A)) : A, state, step == 1 ? NULL : live);
    }
    return state.memory ? sb_add(state.hidden, state.memory) : state.hidden;
}

static void cell_row(const trial *t, const double *x, double share, double *h, double *c) {
    size_t n = sb_rows(t->in[2]);
    double u[sb_width(B)], v[sb_width(B)];
    dense_row(t, x, 1, t->x[3], SB_IDENTITY, u);
    dense_row(t, h, 2, t->x[4], SB_IDENTITY, v);
    for (size_t j = 0; j < n; j++) {
        if (OPTION == SB_RNN) {
            h[j] += share * (tanh(u[j] + v[j]) - h[j]);
            continue;
        }
        double first = sigmoid(u[j] + v[j]), second = sigmoid(u[n + j] + v[n + j]);
        if (OPTION == SB_GRU) {
            h[j] += share * (1 - second) * (tanh(u[2 * n + j] + first * v[2 * n + j]) - h[j]);
        } else {
            double memory = second * c[j] + first * tanh(u[2 * n + j] + v[2 * n + j]);
            h[j] += share * (sigmoid(u[3 * n + j] + v[3 * n + j]) * tanh(memory) - h[j]);
            c[j] += share * (memory - c[j]);
        }
    }
}

static void cell_twin(const trial *t, double *y) {
    size_t n = sb_rows(t->in[2]), inputs = sb_width(A);
    for (size_t row = 0; row < (size_t)sb_rows(A); row++) {
        double *memory = g_new0(double, n), *one_hot = g_new0(double, inputs);
        one_hot[t->ids[row]] = 1;
        for (int step = 0; step < 3; step++)
            cell_row(t, step == 1 ? one_hot : t->x[0] + row * inputs, reach(step, row), y + row * n, memory);
        for (size_t j = 0; j < n; j++)
            y[row * n + j] += memory[j];
        g_free(memory);
        g_free(one_hot);
    }
}

// ---- The cases

// clang-format off
#define V(n) {1, {n}}
#define M(rows, n) {2, {rows, n}}
#define BOX {3, {3, 11, 19}}
#define CASE(op, option, id_limit, ...) \
    {#op " " #option " " #__VA_ARGS__, op##_op, op##_twin, {__VA_ARGS__}, option, id_limit}
#define DENSE(activation, rows, a, b, c, d) CASE(dense, activation, 0, M(rows, a), M(a, b), V(b), M(b, c), M(c, d), V(d))
#define POOLED(uses, groups, items) CASE(pooled_stack, uses, 0, {3, {groups, items, 5}}, M(5, 9), V(9), M(9, 22))
#define CELL(kind, gates, rows, n) \
    CASE(cell, kind, 5, M(rows, 5), M(5, (gates) * (n)), M(n, (gates) * (n)), V((gates) * (n)), V((gates) * (n)))

static const op_case cases[] = {
    CASE(add, 0, 0, BOX, BOX), CASE(add, 0, 0, BOX, V(19)), CASE(add, 0, 0, M(301, 97), M(301, 97)),
    CASE(sub, 0, 0, BOX, BOX), CASE(sub, 0, 0, BOX, M(11, 19)),
    CASE(mul, 0, 0, BOX, BOX), CASE(mul, 0, 0, M(301, 97), V(97)), CASE(mul_itself, 0, 0, BOX),
    CASE(mul_scalar, 0, 0, BOX, V(1)), CASE(affine, 0, 0, BOX), CASE(scale_rows, 0, 0, BOX, M(3, 11)),
    CASE(activate, SB_IDENTITY, 0, BOX), CASE(activate, SB_RELU, 0, BOX), CASE(activate, SB_TANH, 0, M(301, 37)),
    CASE(activate, SB_ELU, 0, BOX), CASE(activate, SB_SIGMOID, 0, BOX),
    CASE(exp, 0, 0, BOX), CASE(log, 0, 0, BOX), CASE(square, 0, 0, BOX),
    CASE(sum, 0, 0, M(41, 37)), CASE(mean, 0, 0, BOX), CASE(sum_last, 0, 0, BOX), CASE(sum_middle, 0, 0, BOX),
    CASE(slice, 0, 0, BOX), CASE(concat, 0, 0, BOX, {3, {3, 11, 3}}), CASE(stack, 0, 0, M(5, 19), M(5, 19)),
    CASE(repeat, 0, 0, M(5, 19)), CASE(repeat, 0, 0, M(5, 1)), CASE(gather, 0, 5, M(5, 19)),
    CASE(softmax, 0, 0, BOX), CASE(softmax, 0, 0, M(301, 3)), CASE(log_softmax, 0, 0, BOX), CASE(entropy, 0, 0, BOX),
    CASE(pick, 0, 19, M(7, 19)), CASE(cross_entropy, 0, 19, M(207, 19)), CASE(gumbel_softmax, 0, 0, M(7, 19)),
    CASE(softmax_pool, 0, 0, BOX), CASE(unit_rows, 0, 0, BOX),
    CASE(matmul, 0, 0, BOX, M(19, 1)), CASE(matmul, 0, 0, M(1, 33), M(33, 47)),
    CASE(matmul, 0, 0, M(17, 531), M(531, 149)), CASE(matmul, 0, 0, M(803, 7), M(7, 29)),
    CASE(matmul, 0, 0, M(13, 1024), M(1024, 37)),
    CASE(matmul_t, 0, 0, M(8, 275), M(211, 275)), CASE(matmul_t, 0, 0, M(601, 21), M(35, 21)),
    CASE(match, 2, 90, M(45, 19), M(90, 19)), CASE(match, 5, 9, M(7, 19), M(9, 19)),
    CASE(match_shared, 21, 30, M(7, 19), M(30, 19)),
    CASE(batch_norm, true, 0, M(7, 19), V(19), V(19)), CASE(batch_norm, false, 0, M(7, 19), V(19), V(19)),
    CASE(side_by_side, 0, 0, M(64, 21), M(21, 40), V(40), M(40, 5), M(21, 2), M(21, 5)),
    CASE(side_by_side, 0, 0, M(300, 21), M(21, 40), V(40), M(40, 5), M(21, 2), M(21, 5)),
    DENSE(SB_RELU, 1, 11, 37, 21, 5), DENSE(SB_SIGMOID, 13, 11, 131, 130, 3), DENSE(SB_ELU, 811, 11, 21, 19, 5),
    CASE(look_up, 5, 7, M(7, 3), V(3), M(3, 2)), CASE(look_up, 811, 40, M(40, 91), V(91), M(91, 5)),
    POOLED(USES_BOTH, 3, 1), POOLED(USES_POOLED, 7, 2), POOLED(USES_REST, 7, 4), POOLED(USES_BOTH, 173, 5), POOLED(USES_BOTH, 4, 259),
    CELL(SB_RNN, 1, 7, 19), CELL(SB_GRU, 3, 7, 19), CELL(SB_LSTM, 4, 7, 19),
    CELL(SB_GRU, 3, 5, 131), CELL(SB_LSTM, 4, 5, 131), CELL(SB_GRU, 3, 139, 17), CELL(SB_LSTM, 4, 139, 17),
    CELL(SB_GRU, 3, 811, 9), CELL(SB_LSTM, 4, 149, 17),
};

// Lengths from 1 up, with as many in each octave, so that every kind of edge tile turns up.
static int any_length(sb_random *random, int most) {
    return (int)exp(sb_uniform(random) * log(most + 1));
}

static void random_shapes_match_the_twins(void **state) {
    (void)state;
    const char *seed = g_getenv("SABIR_TEST_SEED") ?: "1";
    sb_random random = sb_fork_named(sb_seed(0), seed);
    for (int round = 0; round < 10; round++) {
        const int rows = any_length(&random, 150), a = any_length(&random, 100), b = any_length(&random, 100),
                  c = any_length(&random, 40), few = any_length(&random, 9);
        const op_case drawn[] = {
            CASE(add, 0, 0, M(rows, a), V(a)), CASE(mul, 0, 0, M(rows, a), M(rows, a)),
            CASE(activate, round % 5, 0, M(rows, b)), CASE(sum_middle, 0, 0, {3, {few, c, a}}),
            CASE(softmax, 0, 0, M(rows, a)), CASE(log_softmax, 0, 0, M(rows, b)), CASE(entropy, 0, 0, M(rows, c)),
            CASE(cross_entropy, 0, a, M(rows, a)), CASE(softmax_pool, 0, 0, {3, {c, few, b}}),
            CASE(matmul, 0, 0, M(rows, a), M(a, b)), CASE(matmul_t, 0, 0, M(rows, b), M(c, b)),
            CASE(match, few, c, M(rows, a), M(c, a)), CASE(batch_norm, true, 0, M(rows + 7, b), V(b), V(b)),
            DENSE(SB_TANH, rows, a, b, c, few), POOLED(1 + round % 3, c, few),
            CELL(SB_RNN, 1, rows, c), CELL(SB_GRU, 3, rows, c), CELL(SB_LSTM, 4, few, a),
        };
        for (int i = 0; i < SB_COUNT(drawn); i++) {
            print_message("%s: rows %d, a %d, b %d, c %d, few %d\n", drawn[i].name, rows, a, b, c, few);
            check_op(&drawn[i]);
        }
    }
}
// clang-format on

static void run_case(void **state) {
    check_op(*state);
}

int main(void) {
    struct CMUnitTest tests[SB_COUNT(cases) + 1] = {[SB_COUNT(cases)] =
                                                        cmocka_unit_test(random_shapes_match_the_twins)};
    for (int i = 0; i < SB_COUNT(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, run_case, .initial_state = (void *)&cases[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
