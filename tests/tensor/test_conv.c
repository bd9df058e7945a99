#include <sabir/ops.h>
#include <sabir/tape.h>
#include <sabir/threads.h>

#include "tensor/isa.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_LAYERS = 5 };

typedef struct {
    int kernel, stride, padding, outputs, pool, pool_stride;
} layer_form;

typedef struct {
    int images, height, width, channels;
    layer_form layers[MOST_LAYERS + 1]; // up to one of zeros
} net_form;

static const net_form PAPER = {3,
                               128,
                               128,
                               3,
                               {{11, 4, 2, 16, 3, 2},
                                {5, 1, 2, 32, 3, 2},
                                {3, 1, 1, 48, 0, 0},
                                {3, 1, 1, 32, 0, 0},
                                {3, 1, 1, 24, 3, 2}}};
static const net_form ODD = {5, 37, 29, 2, {{5, 2, 1, 7, 2, 1}, {3, 1, 1, 19, 3, 2}, {2, 1, 0, 5, 0, 0}}};

typedef struct {
    sb_tensor *images;
    sb_conv layers[MOST_LAYERS];
    sb_tensor *parameters[2 * MOST_LAYERS];
    int count;
} net;

static sb_arena *arena;

static sb_tensor *random_parameter(sb_random *random, sb_shape shape, float bound) {
    sb_tensor *x = sb_lasting(arena, SB_F32, shape);
    sb_fill_uniform(random, x->f32, x->size, -bound, bound);
    x->tracked = true;
    return x;
}

static net make_net(const net_form *form, uint64_t seed) {
    sb_tape_reset();
    sb_arena_reset(arena);
    sb_random random = sb_seed(seed);
    net made = {.images = sb_lasting(arena, SB_U8,
                                     SB_SHAPE(form->images, form->height, form->width, form->channels))};
    for (size_t i = 0; i < made.images->size; i++)
        made.images->u8[i] = (uint8_t)sb_bits(&random);
    int inputs = form->channels;
    sb_tensor **parameter = made.parameters;
    for (const layer_form *f = form->layers; f->kernel; inputs = f++->outputs) {
        float bound = sqrtf(6.F / (float)(f->kernel * f->kernel * inputs));
        sb_tensor *weight = *parameter++ =
            random_parameter(&random, SB_SHAPE(f->kernel, f->kernel, inputs, f->outputs), bound);
        sb_tensor *bias = *parameter++ = random_parameter(&random, SB_SHAPE(f->outputs), 0.2F);
        made.layers[made.count++] = (sb_conv){weight, bias, f->stride, f->padding, f->pool, f->pool_stride};
    }
    return made;
}

// The loss is the outputs' dot product with these.
static float loss_factor(size_t i) {
    return (float)(i * 7919 % 101) / 50 - 1;
}

static void loss_backward(const sb_op *op) {
    float *grad = sb_grad(op->inputs.items[0]);
    for (size_t i = 0; i < op->inputs.items[0]->size; i++)
        grad[i] += loss_factor(i);
}

static sb_tensor *run(const net *n) {
    return sb_conv_stack(n->images, n->layers, n->count);
}

static sb_tensor *loss_of(sb_tensor *y) {
    sb_tensor *loss = sb_zeros(SB_F32, SB_SCALAR); // only its gradient is used
    sb_record((sb_op){loss_backward, SB_TENSORS(y), SB_TENSORS(loss), NULL});
    return loss;
}

static sb_tensors parameters_of(const net *n) {
    return (sb_tensors){n->parameters, 2 * n->count};
}

// ---- The twin, in doubles

typedef struct {
    int height, width, channels;
    size_t size;
    double *values, *grads;
} map;

typedef struct {
    map maps[MOST_LAYERS + 1], sums[MOST_LAYERS];
    double *grads[2 * MOST_LAYERS];
} twin;

static double *doubles(size_t count) {
    return sb_arena_zeros(arena, count, sizeof(double));
}

static map new_map(int images, int height, int width, int channels) {
    size_t size = (size_t)images * height * width * channels;
    return (map){height, width, channels, size, doubles(size), doubles(size)};
}

// Where the pixel starts that is (dy, dx) into the window of `to`'s pixel number `pixel`; -1 in the padding.
static long window_pixel(map from, map to, size_t pixel, int stride, int dy, int dx) {
    long x = (long)pixel % to.width * stride + dx, y = (long)pixel / to.width % to.height * stride + dy;
    long image = (long)pixel / to.width / to.height;
    bool inside = y >= 0 && y < from.height && x >= 0 && x < from.width;
    return inside ? ((image * from.height + y) * from.width + x) * from.channels : -1;
}

// Forward if there is no `weight_grad`, and otherwise backward.
static void convolve(const sb_conv *layer, map in, map sums, double *weight_grad) {
    int kernel = sb_rows(layer->weight);
    for (size_t pixel = 0; pixel < sums.size / sums.channels; pixel++)
        for (int tap = 0; tap < kernel * kernel; tap++) {
            long at = window_pixel(in, sums, pixel, layer->stride, tap / kernel - layer->padding,
                                   tap % kernel - layer->padding);
            for (int c = 0; at >= 0 && c < in.channels; c++)
                for (int o = 0; o < sums.channels; o++) {
                    size_t w = ((size_t)tap * in.channels + c) * sums.channels + o,
                           s = pixel * sums.channels + o;
                    if (weight_grad) {
                        weight_grad[w] += sums.grads[s] * in.values[at + c];
                        in.grads[at + c] += sums.grads[s] * layer->weight->f32[w];
                    } else {
                        sums.values[s] += in.values[at + c] * layer->weight->f32[w];
                    }
                }
        }
}

// Candidate k for output i.
static size_t candidate(const sb_conv *layer, map sums, map out, size_t i, int k) {
    return window_pixel(sums, out, i / out.channels, layer->pool_stride, k / layer->pool, k % layer->pool) +
           i % out.channels;
}

static size_t winner_of(const sb_conv *layer, map sums, map out, size_t i) {
    size_t best = i;
    for (int k = 0; k < layer->pool * layer->pool; k++) {
        size_t at = candidate(layer, sums, out, i, k);
        if (k == 0 || sums.values[at] > sums.values[best])
            best = at;
    }
    return best;
}

static int slide(int side, int window, int stride) {
    int places = 0;
    for (long start = 0; start + window <= side; start += stride)
        places++;
    return places;
}

static twin twin_forward(const net *n) {
    const int *dim = n->images->shape.dim;
    twin t = {.maps = {new_map(dim[0], dim[1], dim[2], dim[3])}};
    for (size_t i = 0; i < n->images->size; i++)
        t.maps[0].values[i] = n->images->u8[i] / 255.;
    for (int l = 0; l < n->count; l++) {
        const sb_conv *layer = &n->layers[l];
        int kernel = sb_rows(layer->weight), channels = sb_width(layer->weight);
        int height = slide(t.maps[l].height + 2 * layer->padding, kernel, layer->stride);
        int width = slide(t.maps[l].width + 2 * layer->padding, kernel, layer->stride);
        map sums = t.sums[l] = new_map(dim[0], height, width, channels);
        convolve(layer, t.maps[l], sums, NULL);
        if (layer->pool) {
            height = slide(height, layer->pool, layer->pool_stride);
            width = slide(width, layer->pool, layer->pool_stride);
        }
        map out = t.maps[l + 1] = new_map(dim[0], height, width, channels);
        for (size_t i = 0; i < out.size; i++)
            out.values[i] =
                fmax(0, sums.values[winner_of(layer, sums, out, i)] + layer->bias->f32[i % channels]);
    }
    return t;
}

static twin twin_both_ways(const net *n) {
    twin t = twin_forward(n);
    for (size_t i = 0; i < t.maps[n->count].size; i++)
        t.maps[n->count].grads[i] = loss_factor(i);
    for (long l = n->count - 1; l >= 0; l--) {
        const sb_conv *layer = &n->layers[l];
        map out = t.maps[l + 1];
        t.grads[2 * l] = doubles(layer->weight->size);
        t.grads[2 * l + 1] = doubles(layer->bias->size);
        for (size_t i = 0; i < out.size; i++)
            if (out.values[i] > 0) {
                t.sums[l].grads[winner_of(layer, t.sums[l], out, i)] += out.grads[i];
                t.grads[2 * l + 1][i % out.channels] += out.grads[i];
            }
        convolve(layer, t.maps[l], t.sums[l], t.grads[2 * l]);
    }
    return t;
}

// Whether rounding to floats could change a winner or a sign, and so send a gradient another way.
static bool has_close_call(const net *n) {
    const double margin = 3e-6;
    twin t = twin_forward(n);
    for (int l = 0; l < n->count; l++) {
        const sb_conv *layer = &n->layers[l];
        map sums = t.sums[l], out = t.maps[l + 1];
        for (size_t i = 0; i < out.size; i++) {
            double best = sums.values[winner_of(layer, sums, out, i)];
            if (fabs(best + layer->bias->f32[i % out.channels]) < margin)
                return true;
            for (int k = 0; k < layer->pool * layer->pool; k++) {
                double gap = best - sums.values[candidate(layer, sums, out, i, k)];
                if (gap > 0 && gap < margin)
                    return true;
            }
        }
    }
    return false;
}

static net make_clear_net(const net_form *form, uint64_t seed) {
    net n = make_net(form, seed);
    while (has_close_call(&n))
        n = make_net(form, seed += 1000);
    return n;
}

// Relative to the largest expected value. Winograd's method leaves rounding errors even where all are zero.
static void assert_matches(const float *got, const double *expected, size_t count) {
    assert_non_null(got);
    double largest = 0.01;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(expected[i]));
    for (size_t i = 0; i < count; i++)
        if (!(fabs(got[i] - expected[i]) <= 1e-5 * largest))
            fail_msg("value %zu is %g, not %g, on %s with %d threads", i, got[i], expected[i],
                     sb_isa_name(sb_current_isa()), sb_threads());
}

static void check_against_twin(const net *n, int fewest_threads, int most_threads) {
    twin t = twin_both_ways(n);
    map out = t.maps[n->count];
    for (sb_isa isa = SB_BASELINE; isa <= sb_best_isa(); isa++)
        for (int threads = fewest_threads; threads <= most_threads; threads++) {
            sb_use_isa(isa);
            sb_set_threads(threads);
            sb_tape_reset();
            sb_tensor *y = run(n);
            assert_true(
                sb_same_shape(y->shape, SB_SHAPE(sb_rows(n->images), out.height, out.width, out.channels)));
            assert_matches(y->f32, out.values, out.size);
            sb_backward(loss_of(y), parameters_of(n));
            for (int i = 0; i < 2 * n->count; i++)
                assert_matches(sb_leaf_grad(n->parameters[i]), t.grads[i], n->parameters[i]->size);
        }
}

// ---- Tests

static void fixed_shapes_match_the_twin(void **state) {
    (void)state;
    const net_form forms[] = {
        PAPER,
        ODD,
        {2, 1, 1, 1, {{1, 1, 0, 1, 0, 0}}},
        {2, 28, 28, 1, {{5, 1, 0, 6, 2, 2}, {5, 1, 0, 65, 2, 2}}},
        {1,
         9,
         700,
         4,
         {{7, 1, 3, 3, 0, 0}, {1, 3, 2, 17, 1, 2}}}, // rows longer than a band; strides that skip
        {2, 20, 21, 3, {{3, 1, 1, 8, 19, 1}}},       // more places in a window than a byte can count
        {11, 30, 30, 1, {{3, 1, 1, 17, 2, 2}, {3, 1, 1, 9, 2, 1}}}, // several groups, by the dense method
        {2,
         19,
         22,
         2,
         {{1, 1, 0, 9, 0, 0}, {5, 3, 2, 6, 2, 2}}}, // a stride that a gradient passes back through
        {2, 6, 5, 3, {{5, INT32_MAX, 1, 8, 1, INT32_MAX}}},
    };
    for (int i = 0; i < SB_COUNT(forms); i++) {
        net n = make_clear_net(&forms[i], 1);
        check_against_twin(&n, 1, 3);
    }
}

static net_form random_form(sb_random *random) {
    net_form form = {sb_between(random, 1, 3),
                     sb_between(random, 1, 40),
                     sb_between(random, 1, 40),
                     sb_between(random, 1, 4),
                     {{0}}};
    int side = SB_MIN(form.height, form.width);
    for (int l = 0, count = sb_between(random, 1, 3); l < count; l++) {
        layer_form *f = &form.layers[l];
        f->padding = sb_between(random, 0, 3);
        f->kernel = sb_between(random, 1, SB_MIN(l ? 5 : 12, side + 2 * f->padding));
        f->stride = sb_between(random, 1, l ? 2 : 4);
        f->outputs = sb_between(random, 1, l == count - 1 ? 70 : 20);
        side = slide(side + 2 * f->padding, f->kernel, f->stride);
        f->pool = sb_between(random, 0, SB_MIN(4, side));
        f->pool_stride = sb_between(random, 1, 3);
        side = f->pool ? slide(side, f->pool, f->pool_stride) : side;
    }
    return form;
}

static void random_shapes_match_the_twin(void **state) {
    (void)state;
    sb_random random = sb_seed(2);
    for (int trial = 0; trial < 150; trial++) {
        net_form form = random_form(&random);
        net n = make_clear_net(&form, trial);
        check_against_twin(&n, 1 + trial % 3, 1 + trial % 3);
    }
}

// Flat areas make many sums equal, and only one in each window may take the gradient.
static void flat_images_match_the_twin(void **state) {
    (void)state;
    net n = make_net(&ODD, 3);
    for (size_t i = 0; i < n.images->size; i++)
        n.images->u8[i] = i / 1000 % 2 ? 200 : 0;
    check_against_twin(&n, 2, 2);
}

static double loss_value(const sb_tensor *y) {
    double loss = 0;
    for (size_t i = 0; i < y->size; i++)
        loss += (double)loss_factor(i) * y->f32[i];
    return loss;
}

static double loss_after_step(const net *n, sb_tensor *parameter, const float *direction, float step) {
    float *kept = sb_scratch_copy(parameter->f32, parameter->size * sizeof(float));
    for (size_t i = 0; i < parameter->size; i++)
        parameter->f32[i] += step * direction[i];
    double loss = loss_value(run(n));
    memcpy(parameter->f32, kept, parameter->size * sizeof(float));
    return loss;
}

// A step along a gradient raises the loss by its squared length.
static void gradients_match_finite_differences(void **state) {
    (void)state;
    net n = make_net(&ODD, 4);
    sb_backward(loss_of(run(&n)), parameters_of(&n));
    for (int i = 0; i < 2 * n.count; i++) {
        sb_tensor *parameter = n.parameters[i];
        const float *grad = sb_leaf_grad(parameter);
        double squared = 0;
        for (size_t k = 0; k < parameter->size; k++)
            squared += (double)grad[k] * grad[k];
        float step = (float)(2e-4 / sqrt(squared));
        double rise =
            loss_after_step(&n, parameter, grad, step) - loss_after_step(&n, parameter, grad, -step);
        assert_true(fabs(rise / (2 * step * squared) - 1) < 0.02);
    }
}

static void an_image_is_independent_of_its_batch(void **state) {
    (void)state;
    const net_form *forms[] = {&PAPER, &ODD};
    for (int f = 0; f < SB_COUNT(forms); f++)
        for (sb_isa isa = SB_BASELINE; isa <= sb_best_isa(); isa++) {
            sb_use_isa(isa);
            net n = make_net(forms[f], 5);
            sb_set_threads(2);
            sb_tensor *all = run(&n);
            size_t rows = sb_rows(all), size = all->size / rows;
            sb_tape_recording(false);
            for (size_t i = 0; i < rows; i++) {
                sb_shape shape = sb_with_rows(1, sb_row_shape(n.images->shape));
                sb_tensor *image = sb_wrap(SB_U8, shape, n.images->u8 + i * sb_shape_size(shape));
                assert_memory_equal(sb_conv_stack(image, n.layers, n.count)->f32, all->f32 + i * size,
                                    size * sizeof(float));
            }
            sb_tape_recording(true);
        }
}

// All passes run over one tape.
static void a_parameter_can_be_differentiated_alone(void **state) {
    (void)state;
    net n = make_clear_net(&ODD, 6);
    twin t = twin_both_ways(&n);
    sb_tensor *loss = loss_of(run(&n));
    for (int i = 0; i < 2 * n.count; i++) {
        sb_backward(loss, SB_TENSORS(n.parameters[i]));
        assert_matches(sb_leaf_grad(n.parameters[i]), t.grads[i], n.parameters[i]->size);
    }
}

static void a_weight_that_is_not_a_number_shows_in_the_output(void **state) {
    (void)state;
    net n = make_net(&ODD, 7);
    n.layers[0].weight->f32[3] = NAN;
    assert_false(sb_is_finite(run(&n)));
}

static void sides_are_those_of_alexnet(void **state) {
    (void)state;
    sb_conv layer = {.stride = 4, .padding = 2};
    assert_int_equal(sb_conv_side(224, 11, &layer), 55);
    assert_int_equal(sb_conv_side(7, 11, &layer), 1);
    assert_true(sb_conv_side(6, 11, &layer) < 1);
    layer.pool = 3;
    layer.pool_stride = 2;
    assert_int_equal(sb_conv_side(224, 11, &layer), 27);
    assert_true(sb_conv_side(14, 11, &layer) < 1);
}

static jmp_buf after_failure;

static void expect_words(sb_status status, const char *message, void *words) {
    assert_int_equal(status, SB_FAILURE);
    assert_non_null(strstr(message, words));
    longjmp(after_failure, 1);
}

static void assert_refused(net_form form, const char *words) {
    net n = make_net(&form, 8);
    sb_on_failure(expect_words, (void *)words);
    if (setjmp(after_failure))
        return;
    run(&n);
    fail_msg("no failure that says \"%s\"", words);
}

static void impossible_layers_are_refused(void **state) {
    (void)state;
    assert_refused((net_form){1, 8, 20, 3, {{3, 1, 0, 4, 2, 2}, {5, 1, 0, 4, 0, 0}}},
                   "3 x 9 is too small for layer 2");
    assert_refused((net_form){1, 8, 8, 3, {{3, 0, 0, 4, 0, 0}}}, "a stride of 1 or more");
    assert_refused((net_form){1, 8, 8, 3, {{3, 1, 0, 4, 2, 0}}}, "a max-pool needs");
    assert_refused((net_form){1, 8, 8, 3, {{3, 1, INT32_MAX, 4, 0, 0}}}, "past the limit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_shapes_match_the_twin),
        cmocka_unit_test(random_shapes_match_the_twin),
        cmocka_unit_test(flat_images_match_the_twin),
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(an_image_is_independent_of_its_batch),
        cmocka_unit_test(a_parameter_can_be_differentiated_alone),
        cmocka_unit_test(a_weight_that_is_not_a_number_shows_in_the_output),
        cmocka_unit_test(sides_are_those_of_alexnet),
        cmocka_unit_test(impossible_layers_are_refused),
    };
    arena = sb_arena_new();
    sb_tape_use(sb_tape_new());
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    sb_tape_free(sb_tape_use(NULL));
    sb_arena_free(arena);
    return failures;
}
