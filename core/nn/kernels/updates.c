#include "nn/kernels.h"
#include "tensor/kernels/vector.h"

#include <math.h>

static double dot(const float *a, const float *b, size_t count) {
    enum { CHAINS = 4, STRIDE = CHAINS * LANES };
    vfloat sums[CHAINS] = {0};
    size_t i = 0;
    for (; i + STRIDE <= count; i += STRIDE)
        for (size_t chain = 0; chain < CHAINS; chain++)
            sums[chain] += load(a + i + chain * LANES) * load(b + i + chain * LANES);
    const vfloat all = sums[0] + sums[1] + sums[2] + sums[3];
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += all[lane];
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static double sum_of_squares(const float *x, size_t count) {
    return dot(x, x, count);
}

static void adam(const sb_update *update, float *restrict x, const float *restrict gradient,
                 float *restrict mean, float *restrict square, size_t count) {
    const sb_update u = *update;
    for (size_t i = 0; i < count; i++) {
        const float g = gradient[i] * u.gradient_scale;
        mean[i] += (1 - u.beta1) * (g - mean[i]);
        square[i] = u.beta2 * square[i] + (1 - u.beta2) * g * g;
        x[i] = x[i] * u.shrink - u.step_size * mean[i] / (sqrtf(square[i]) * u.root_scale + u.epsilon);
    }
}

static void sgd(const sb_update *update, float *restrict x, const float *restrict gradient,
                float *restrict velocity, size_t count) {
    const sb_update u = *update;
    for (size_t i = 0; i < count; i++) {
        velocity[i] = u.beta1 * velocity[i] + gradient[i] * u.gradient_scale;
        x[i] = x[i] * u.shrink - u.step_size * velocity[i];
    }
}

// Gram-Schmidt, twice over: once loses orthogonality in single precision.
static void orthonormalise(float *vectors, size_t count, size_t length) {
    for (size_t i = 0; i < count; i++) {
        float *restrict v = vectors + i * length;
        for (int pass = 0; pass < 2; pass++) {
            for (size_t j = 0; j < i; j++) {
                const float *restrict earlier = vectors + j * length;
                const float along = (float)dot(v, earlier, length);
                for (size_t k = 0; k < length; k++)
                    v[k] -= along * earlier[k];
            }
        }
        const float scale = (float)(1 / sqrt(sum_of_squares(v, length)));
        for (size_t k = 0; k < length; k++)
            v[k] *= scale;
    }
}

const sb_nn_kernels SB_FOR_ISA(nn_kernels) = {sum_of_squares, adam, sgd, orthonormalise};
