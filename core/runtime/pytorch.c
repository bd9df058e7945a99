#include "runtime/pytorch.h"

#include <glib.h>
#include <string.h>

const char *sb_pytorch_name(sb_arena *arena, const char *name, int choice) {
    static const char *const spellings[][2] = {{".input_weight", ".weight_ih"},
                                               {".state_weight", ".weight_hh"},
                                               {".input_bias", ".bias_ih"},
                                               {".state_bias", ".bias_hh"}};
    static const char *const endings[] = {"", "_l0"}; // as in LSTMCell, and in LSTM
    for (int i = 0; i < SB_COUNT(spellings) && choice < SB_COUNT(endings); i++)
        if (g_str_has_suffix(name, spellings[i][0]))
            return sb_arena_printf(arena, "%.*s%s%s", (int)(strlen(name) - strlen(spellings[i][0])), name,
                                   spellings[i][1], endings[choice]);
    return NULL;
}

// A weight is [...kernel, inputs, outputs] here and [outputs, inputs, ...kernel] there. An embedding's table
// is the same in both.
static bool is_turned(const char *name, sb_shape shape) {
    return shape.rank >= 2 && g_str_has_suffix(name, "weight") && !g_str_has_suffix(name, "embedding.weight");
}

sb_shape sb_pytorch_shape(const char *name, sb_shape shape) {
    if (!is_turned(name, shape))
        return shape;
    sb_shape turned = {shape.rank, {shape.dim[shape.rank - 1], shape.dim[shape.rank - 2]}};
    for (int axis = 2; axis < shape.rank; axis++)
        turned.dim[axis] = shape.dim[axis - 2];
    return turned;
}

void sb_copy_from_pytorch(const char *name, sb_tensor *x, const uint8_t *bytes) {
    const size_t size = sb_dtype_size(x->dtype);
    if (!is_turned(name, x->shape)) {
        memcpy(x->data, bytes, x->size * size);
        return;
    }
    const size_t outputs = sb_width(x), inputs = x->shape.dim[x->shape.rank - 2];
    for (size_t output = 0; output < outputs; output++)
        for (size_t input = 0; input < inputs; input++)
            for (size_t at = input * outputs + output; at < x->size; at += inputs * outputs, bytes += size)
                memcpy(x->u8 + at * size, bytes, size);
}
