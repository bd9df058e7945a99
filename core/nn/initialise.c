// Starting values.
#include "nn/kernels.h"
#include "nn/store.h"

#include <glib.h>
#include <math.h>

static void fill_constant(sb_tensor *x, float value) {
    for (size_t i = 0; i < x->size; i++) {
        if (x->dtype == SB_F32)
            x->f32[i] = value;
        else if (x->dtype == SB_I32)
            x->i32[i] = (int)value;
        else
            x->u8[i] = (uint8_t)value;
    }
}

// Gives a [rows, columns] block, whose rows are `stride` apart, orthonormal rows or columns: whichever are
// fewer.
static void fill_orthogonal(float *block, int rows, int columns, size_t stride, float gain,
                            sb_random *random) {
    const size_t count = SB_MIN(rows, columns), length = SB_MAX(rows, columns), size = count * length;
    g_autofree float *basis = g_new(float, size);
    sb_fill_normal(random, basis, size, 1);
    nn_kernels()->orthonormalise(basis, count, length);
    for (size_t r = 0; r < (size_t)rows; r++)
        for (size_t c = 0; c < (size_t)columns; c++)
            block[r * stride + c] = gain * basis[rows <= columns ? r * length + c : c * length + r];
}

void sb_initialise(sb_entry *entry, sb_random random) {
    sb_tensor *x = entry->tensor;
    if (!x->size)
        return;
    const sb_init init = entry->init;
    const int columns = x->shape.rank ? sb_width(x) : 1, fan_in = (int)(x->size / columns);
    const int block = columns / SB_MAX(init.blocks, 1);
    random = sb_fork_named(random, entry->name);
    switch (init.kind) {
    case SB_CONSTANT:
        fill_constant(x, init.scale);
        break;
    case SB_NORMAL:
        sb_fill_normal(&random, x->f32, x->size, init.scale);
        break;
    case SB_HE_NORMAL:
        sb_fill_normal(&random, x->f32, x->size, init.scale * sqrtf(2.0F / (float)fan_in));
        break;
    case SB_UNIFORM:
        sb_fill_uniform(&random, x->f32, x->size, -init.scale, init.scale);
        break;
    case SB_ORTHOGONAL:
        for (int start = 0; start + block <= columns; start += block)
            fill_orthogonal(x->f32 + start, fan_in, block, columns, init.scale, &random);
        break;
    case SB_ONE_BLOCK:
        for (size_t i = 0; i < x->size; i++)
            x->f32[i] = i % columns / block == 1 ? init.scale : 0;
        break;
    }
}
