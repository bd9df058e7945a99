#include "tensor/op_check.h"

#include <sabir/tape.h>
#include <sabir/threads.h>

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <glib.h>

#include "tensor/isa.h"

enum { IDS = 4096 };

typedef struct {
    trial trial;
    int count;
    double *values;
    sb_tensor *weights; // the loss is the result's dot product with these
    sb_tensor *directions[MOST_OPERANDS];
    double slopes[MOST_OPERANDS];
} reference;

static sb_tensor *random_tensor(sb_arena *arena, sb_shape shape, sb_random *random) {
    sb_tensor *x = sb_lasting(arena, SB_F32, shape);
    for (size_t i = 0; i < x->size; i++)
        x->f32[i] = sb_uniform(random) - 0.5F;
    return x;
}

static void move_operand(reference *r, int operand, double step) {
    for (size_t i = 0; i < r->trial.in[operand]->size; i++)
        r->trial.x[operand][i] = r->trial.in[operand]->f32[i] + step * r->directions[operand]->f32[i];
}

static double twin_loss(reference *r, int operand, double step) {
    double *y = g_new0(double, r->trial.size), loss = 0;
    move_operand(r, operand, step);
    r->trial.of->twin(&r->trial, y);
    move_operand(r, operand, 0);
    for (size_t i = 0; i < r->trial.size; i++)
        loss += y[i] * r->weights->f32[i];
    g_free(y);
    return loss;
}

static reference work_out(sb_arena *arena, const op_case *c) {
    const double step = 1e-6;
    sb_random random = sb_fork_named(sb_seed(100), c->name);
    int *ids = sb_arena_zeros(arena, IDS, sizeof(int));
    for (int i = 0; i < IDS && c->id_limit; i++)
        ids[i] = sb_between(&random, 0, c->id_limit - 1);
    reference r = {.trial = {c, .ids = ids}};
    for (int i = 0; i < MOST_OPERANDS && c->shapes[i].rank; i++, r.count++) {
        r.trial.in[i] = random_tensor(arena, c->shapes[i], &random);
        r.trial.in[i]->tracked = true;
        r.trial.x[i] = sb_arena_alloc(arena, r.trial.in[i]->size, sizeof(double));
        r.directions[i] = random_tensor(arena, c->shapes[i], &random);
        move_operand(&r, i, 0);
    }
    r.weights = random_tensor(arena, c->op(&r.trial)->shape, &random);
    r.trial.size = r.weights->size;
    r.values = sb_arena_zeros(arena, r.trial.size, sizeof(double));
    c->twin(&r.trial, r.values);
    for (int i = 0; i < r.count; i++)
        r.slopes[i] = (twin_loss(&r, i, step) - twin_loss(&r, i, -step)) / (2 * step);
    return r;
}

static void expect(const char *what, size_t which, double got, double wanted, double tolerance) {
    if (!(fabs(got - wanted) <= tolerance))
        fail_msg("%s %zu is %.8g, not %.8g, on %s with %d threads", what, which, got, wanted,
                 sb_isa_name(sb_current_isa()), sb_threads());
}

static void compare_slope(const reference *r, int operand, int uses) {
    const float *grad = sb_leaf_grad(r->trial.in[operand]);
    double slope = 0, squares = 0;
    for (size_t i = 0; grad && i < r->trial.in[operand]->size; i++) {
        double term = (double)grad[i] * r->directions[operand]->f32[i] / uses;
        slope += term;
        squares += term * term;
    }
    expect("the slope along operand", operand, slope, r->slopes[operand], 1e-4 * sqrt(squares) + 1e-6);
}

// The op is used twice, so that it both starts gradients and adds to them.
static void compare(const reference *r) {
    sb_tensor *y = r->trial.of->op(&r->trial);
    for (size_t i = 0; i < y->size; i++)
        expect("element", i, y->f32[i], r->values[i], 2e-5 * (1 + fabs(r->values[i])));
    sb_tensor *loss = sb_sum(sb_mul(sb_add(y, r->trial.of->op(&r->trial)), r->weights));
    sb_backward(loss, (sb_tensors){r->trial.in, r->count});
    for (int i = 0; i < r->count; i++)
        compare_slope(r, i, 2);
    for (int i = 0; i < r->count; i++) {
        sb_backward(loss, SB_TENSORS(r->trial.in[i]));
        compare_slope(r, i, 2);
    }
}

void check_op(const op_case *c) {
    sb_arena *arena = sb_arena_new();
    sb_tape *tape = sb_tape_new();
    sb_tape_use(tape);
    reference r = work_out(arena, c);
    for (int threads = 1; threads <= 3; threads += 2) {
        sb_set_threads(threads);
        for (sb_isa isa = SB_BASELINE; isa <= sb_best_isa(); isa++) {
            sb_use_isa(isa);
            sb_tape_reset();
            compare(&r);
        }
    }
    sb_tape_free(tape);
    sb_arena_free(arena);
}
