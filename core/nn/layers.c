// Layer constructors: which parameters a layer has, and how they start.
#include "nn/store.h"

#include <glib.h>
#include <math.h>

static sb_tensor *part(sb_scope *scope, const char *layer, const char *name, sb_shape shape, sb_init init) {
    g_autofree char *full = g_strconcat(layer, ".", name, NULL);
    return sb_parameter(scope, full, shape, init);
}

static sb_tensor *statistic(sb_scope *scope, const char *layer, const char *name, int width, float start) {
    g_autofree char *full = g_strconcat(layer, ".", name, NULL);
    return sb_variable(scope, full, SB_F32, SB_SHAPE(width), start);
}

sb_dense sb_dense_layer(sb_scope *scope, const char *name, int inputs, int outputs, sb_activation activation,
                        sb_init init) {
    sb_dense layer = {.activation = activation};
    layer.weight = part(scope, name, "weight", SB_SHAPE(inputs, outputs), init);
    layer.bias = part(scope, name, "bias", SB_SHAPE(outputs), SB_INIT(SB_CONSTANT, 0));
    return layer;
}

sb_mlp sb_mlp_layers(sb_scope *scope, const char *name, int inputs, const int *widths, int count,
                     sb_activation activation, sb_init init) {
    if (count >= SB_MAX_LAYERS)
        sb_mistake("%s: %d layers pass the limit of %d", scope->place, count, SB_MAX_LAYERS - 1);
    sb_mlp mlp = {.count = count};
    for (int i = 0; i < count; i++) {
        g_autofree char *layer = g_strdup_printf("%s.%d", name, i);
        mlp.layers[i] = sb_dense_layer(scope, layer, i ? widths[i - 1] : inputs, widths[i], activation, init);
    }
    return mlp;
}

sb_cell sb_cell_layer(sb_scope *scope, const char *name, sb_cell_kind kind, int inputs, int hidden) {
    const int gates = (const int[]){[SB_RNN] = 1, [SB_GRU] = 3, [SB_LSTM] = 4}[kind], width = gates * hidden;
    const sb_init zero = SB_INIT(SB_CONSTANT, 0), forget = {SB_ONE_BLOCK, 1, gates};
    sb_cell cell = {.kind = kind};
    cell.input_weight = part(scope, name, "input_weight", SB_SHAPE(inputs, width), SB_INIT(SB_NORMAL, 1));
    cell.state_weight =
        part(scope, name, "state_weight", SB_SHAPE(hidden, width), (sb_init){SB_ORTHOGONAL, 1, gates});
    cell.input_bias = part(scope, name, "input_bias", SB_SHAPE(width), zero);
    cell.state_bias = part(scope, name, "state_bias", SB_SHAPE(width), kind == SB_LSTM ? forget : zero);
    return cell;
}

sb_tensor *sb_embedding_layer(sb_scope *scope, const char *name, int symbols, int width) {
    if (!width)
        return NULL;
    return part(scope, name, "weight", SB_SHAPE(symbols, width), SB_INIT(SB_NORMAL, 1 / sqrtf((float)width)));
}

sb_norm sb_norm_layer(sb_scope *scope, const char *name, int width) {
    sb_norm norm;
    norm.scale = part(scope, name, "weight", SB_SHAPE(width), SB_INIT(SB_CONSTANT, 1));
    norm.shift = part(scope, name, "bias", SB_SHAPE(width), SB_INIT(SB_CONSTANT, 0));
    norm.mean = statistic(scope, name, "running_mean", width, 0);
    norm.variance = statistic(scope, name, "running_var", width, 1);
    return norm;
}
