// Convolutions in bfloat16, against Winograd's method in doubles, with the transformed factors rounded here.
#include <sabir/ops.h>
#include <sabir/tape.h>
#include <sabir/threads.h>

#include "tensor/isa.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

// To the nearest, ties to even.
static double rounded(double value) {
    float x = (float)value;
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000;
    memcpy(&x, &bits, sizeof bits);
    return x;
}

// ---- The matrices of Toom and Cook. The last point is infinity, and one point alone is the direct method.

enum { POINTS = 6 };
static const double finite_points[POINTS - 1] = {0, 0.625, -0.625, 1.5, -1.5};

typedef struct {
    int points, phases, taps, band;
    double inputs[POINTS][POINTS], weights[POINTS][POINTS], outputs[POINTS][POINTS]; // [point][row]
} method;

static method method_for(int points, int kernel, int stride) {
    method m = {.points = points, .phases = points == 1 ? kernel : SB_MIN(stride, kernel)};
    m.taps = (kernel + m.phases - 1) / m.phases;
    m.band = points - m.taps + 1;
    for (int p = 0; p < points; p++) {
        double *polynomial = m.inputs[p],
               value = 1; // with a root at each other point, and its value at this one
        polynomial[0] = 1;
        for (int other = 0; other < points - 1; other++) {
            for (int i = POINTS - 1; i >= 0 && other != p; i--)
                polynomial[i] = (i ? polynomial[i - 1] : 0) - finite_points[other] * polynomial[i];
            value *= other == p || p == points - 1 ? 1 : finite_points[p] - finite_points[other];
        }
        for (int i = 0; i < points; i++) {
            m.weights[p][i] = p == points - 1 ? i == m.taps - 1 : pow(finite_points[p], i) / value;
            m.outputs[p][i] = p == points - 1 ? i == m.band - 1 : pow(finite_points[p], i);
        }
    }
    return m;
}

// ---- The twin of one layer without pooling

typedef struct {
    sb_tensor *in, *weight;
    int stride, padding;
    sb_tensor *grads; // of the sums, or NULL
    sb_tensor *sums, *weight_grad;
} layer;

static float *pixel(const sb_tensor *map, int image, int y, int x) {
    const int *dim = map->shape.dim;
    return y < 0 || y >= dim[1] || x < 0 || x >= dim[2]
               ? NULL
               : map->f32 + ((size_t)(image * dim[1] + y) * dim[2] + x) * dim[3];
}

// The rows y, y + step, ... of a column, combined and rounded.
static double combined(const double *shares, int count, const sb_tensor *map, int image, int y, int step,
                       int x, int channel) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        const float *at = pixel(map, image, y + i * step, x);
        sum += at ? shares[i] * at[channel] : 0;
    }
    return rounded(sum);
}

static void convolve_column(const layer *l, const method *m, int point, int image, int top, int x) {
    const int kernel = sb_rows(l->weight), inputs = sb_width(l->in), outputs = sb_width(l->weight);
    const sb_tensor *weight = sb_reshape(l->weight, SB_SHAPE(1, kernel, kernel * inputs, outputs));
    for (int o = 0; o < outputs; o++) {
        double sum = 0,
               grad = l->grads ? combined(m->outputs[point], m->band, l->grads, image, top, 1, x, o) : 0;
        for (int phase = 0; phase < m->phases; phase++)
            for (int i = 0; i < kernel * inputs; i++) {
                double input =
                    combined(m->inputs[point], m->points, l->in, image, top * l->stride + phase - l->padding,
                             l->stride, x * l->stride + i / inputs - l->padding, i % inputs);
                sum += input * combined(m->weights[point], m->taps, weight, 0, phase, m->phases, i, o);
                for (int y = phase, tap = 0; y < kernel; y += m->phases, tap++)
                    l->weight_grad->f32[(y * kernel * inputs + i) * outputs + o] +=
                        (float)(m->weights[point][tap] * input * grad);
            }
        for (int y = 0; y < m->band && pixel(l->sums, image, top + y, x); y++)
            pixel(l->sums, image, top + y, x)[o] += (float)(m->outputs[point][y] * sum);
    }
}

static layer convolve(layer l, int points) {
    const int *dim = l.in->shape.dim, kernel = sb_rows(l.weight), reach = 2 * l.padding - kernel;
    const int height = (dim[1] + reach) / l.stride + 1, width = (dim[2] + reach) / l.stride + 1;
    const method m = method_for(points, kernel, l.stride);
    l.sums = sb_zeros(SB_F32, SB_SHAPE(dim[0], height, width, sb_width(l.weight)));
    l.weight_grad = sb_zeros(SB_F32, l.weight->shape);
    for (int image = 0; image < dim[0]; image++)
        for (int top = 0; top < height; top += m.band)
            for (int x = 0; x < width; x++)
                for (int point = 0; point < points; point++)
                    convolve_column(&l, &m, point, image, top, x);
    return l;
}

// ---- Tests

static sb_tensor *random_floats(sb_random *random, sb_shape shape, float bound) {
    sb_tensor *x = sb_empty(SB_F32, shape);
    sb_fill_uniform(random, x->f32, x->size, -bound, bound);
    return x;
}

static sb_tensor *random_images(sb_random *random, sb_shape shape) {
    sb_tensor *images = sb_empty(SB_U8, shape);
    for (size_t i = 0; i < images->size; i++)
        images->u8[i] = (uint8_t)sb_bits(random);
    return images;
}

static sb_conv random_layer(sb_random *random, int kernel, int inputs, int outputs, sb_conv geometry) {
    geometry.weight = random_floats(random, SB_SHAPE(kernel, kernel, inputs, outputs),
                                    sqrtf(6.F / (float)(kernel * kernel * inputs)));
    geometry.bias = random_floats(random, SB_SHAPE(outputs), 0.2F);
    geometry.weight->tracked = geometry.bias->tracked = true;
    return geometry;
}

static double relative_error(const float *got, const sb_tensor *expected) {
    double error = 0, size = 0;
    for (size_t i = 0; i < expected->size; i++) {
        error += pow(got[i] - expected->f32[i], 2);
        size += pow(expected->f32[i], 2);
    }
    return sqrt(error / size);
}

// A tenth of what rounding changes. It is not 0, since a factor may round the other way after a transform in
// floats.
static void assert_close(const float *got, const sb_tensor *expected) {
    if (!(relative_error(got, expected) < 2e-4))
        fail_msg("the relative error is %g", relative_error(got, expected));
}

static sb_tensor *where_positive(const sb_tensor *outputs, const sb_tensor *values) {
    sb_tensor *kept = sb_empty(SB_F32, outputs->shape);
    for (size_t i = 0; i < kept->size; i++)
        kept->f32[i] = outputs->f32[i] > 0 ? values->f32[i] : 0;
    return kept;
}

static sb_tensor *mirrored(const sb_tensor *weight) {
    const int *dim = weight->shape.dim, taps = dim[0] * dim[1];
    sb_tensor *mirror = sb_empty(SB_F32, SB_SHAPE(dim[0], dim[1], dim[3], dim[2]));
    for (int i = 0; i < (int)weight->size; i++)
        mirror->f32[((taps - 1 - i / dim[3] / dim[2]) * dim[3] + i % dim[3]) * dim[2] + i / dim[3] % dim[2]] =
            weight->f32[i];
    return mirror;
}

// Checks the last layer, whose input is `in` x `scale`, and returns the gradient of its sums.
static sb_tensor *check_last_layer(sb_random *random, sb_tensor *images, const sb_conv *layers, int count,
                                   sb_tensor *in, float scale, int points) {
    const sb_conv *last = &layers[count - 1];
    sb_tensor *y = sb_conv_stack(images, layers, count), *dy = random_floats(random, y->shape, 1);
    sb_backward(sb_sum(sb_mul(y, dy)), SB_TENSORS(last->weight, layers[0].bias));
    layer twin = convolve((layer){.in = in,
                                  .weight = sb_affine(sb_detach(last->weight), scale, 0),
                                  .stride = last->stride,
                                  .padding = last->padding,
                                  .grads = where_positive(y, dy)},
                          points);
    sb_tensor *sums = sb_add(twin.sums, last->bias);
    assert_close(y->f32, where_positive(sums, sums));
    assert_close(sb_leaf_grad(last->weight), sb_affine(twin.weight_grad, scale, 0));
    return twin.grads;
}

typedef struct {
    int images, height, width, inputs, outputs, kernel, stride, padding;
    int points; // the method that suits this shape
} form;

static void a_first_layer_rounds_its_factors_and_nothing_else(void **state) {
    (void)state;
    if (!sb_uses_bf16())
        skip();
    const form forms[] = {{1, 35, 90, 3, 16, 11, 4, 2, POINTS},
                          {3, 12, 9, 3, 20, 3, 1, 1, POINTS},
                          {3, 3, 16, 1, 50, 3, 1, 0, 1}};
    sb_random random = sb_seed(100);
    for (const form *f = forms; f < forms + SB_COUNT(forms); f++) {
        sb_tensor *images = random_images(&random, SB_SHAPE(f->images, f->height, f->width, f->inputs));
        sb_tensor *in = sb_empty(SB_F32, images->shape);
        for (size_t i = 0; i < in->size; i++)
            in->f32[i] = images->u8[i];
        sb_conv only = random_layer(&random, f->kernel, f->inputs, f->outputs,
                                    (sb_conv){.stride = f->stride, .padding = f->padding});
        check_last_layer(&random, images, &only, 1, in, 1.F / 255, f->points);
    }
}

static void a_later_layer_rounds_its_factors_both_ways(void **state) {
    (void)state;
    if (!sb_uses_bf16())
        skip();
    const form forms[] = {{3, 7, 7, 17, 31, 3, 1, 1, POINTS},
                          {1, 10, 8, 16, 16, 5, 1, 2, POINTS},
                          {5, 1, 13, 33, 49, 1, 1, 0, 1}};
    sb_random random = sb_seed(101);
    for (const form *f = forms; f < forms + SB_COUNT(forms); f++) {
        sb_tensor *images = random_images(&random, SB_SHAPE(f->images, f->height, f->width, 4));
        const sb_conv layers[] = {random_layer(&random, 1, 4, f->inputs, (sb_conv){.stride = 1}),
                                  random_layer(&random, f->kernel, f->inputs, f->outputs,
                                               (sb_conv){.stride = 1, .padding = f->padding})};
        sb_tensor *in = sb_conv_stack(images, layers, 1);
        sb_tensor *grads = check_last_layer(&random, images, layers, 2, in, 1, f->points);
        layer back = convolve((layer){.in = grads,
                                      .weight = mirrored(layers[1].weight),
                                      .stride = 1,
                                      .padding = f->kernel - 1 - f->padding},
                              f->points);
        assert_close(sb_leaf_grad(layers[0].bias),
                     sb_sum_axis(sb_reshape(where_positive(in, back.sums), SB_SHAPE(-1, f->inputs)), 0));
    }
}

static void the_papers_encoder_is_near_fp32_and_sees_each_image_alone(void **state) {
    (void)state;
    sb_random random = sb_seed(102);
    const sb_conv plain = {.stride = 1, .padding = 1};
    const sb_conv layers[] = {
        random_layer(&random, 11, 3, 16, (sb_conv){.stride = 4, .padding = 2, .pool = 3, .pool_stride = 2}),
        random_layer(&random, 5, 16, 32, (sb_conv){.stride = 1, .padding = 2, .pool = 3, .pool_stride = 2}),
        random_layer(&random, 3, 32, 48, plain), random_layer(&random, 3, 48, 32, plain),
        random_layer(&random, 3, 32, 24, (sb_conv){.stride = 1, .padding = 1, .pool = 3, .pool_stride = 2})};
    sb_tensor *images = random_images(&random, SB_SHAPE(3, 128, 128, 3));
    sb_tensor *all = sb_conv_stack(images, layers, SB_COUNT(layers));
    sb_tensor *last = sb_wrap(SB_U8, SB_SHAPE(1, 128, 128, 3), images->u8 + images->size / 3 * 2);
    assert_memory_equal(sb_conv_stack(last, layers, SB_COUNT(layers))->f32, all->f32 + all->size / 3 * 2,
                        all->size / 3 * sizeof(float));
    sb_allow_bf16(false);
    assert_true(relative_error(all->f32, sb_conv_stack(images, layers, SB_COUNT(layers))) < 0.015);
    sb_allow_bf16(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_first_layer_rounds_its_factors_and_nothing_else),
        cmocka_unit_test(a_later_layer_rounds_its_factors_both_ways),
        cmocka_unit_test(the_papers_encoder_is_near_fp32_and_sees_each_image_alone),
    };
    sb_tape_use(sb_tape_new());
    sb_set_threads(2);
    sb_allow_bf16(true);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    sb_tape_free(sb_tape_use(NULL));
    return failures;
}
