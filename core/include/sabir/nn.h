// Named parameters, and layers made of them. Call the constructors from a plugin's setup.
#pragma once

#include <sabir/ops.h>

// Where a node's tensors get their names. The core saves, loads, shares, freezes and resets them by name.
typedef struct sb_scope sb_scope;

typedef struct {
    enum {
        SB_CONSTANT,   // every value is `scale`
        SB_NORMAL,     // N(0, scale)
        SB_HE_NORMAL,  // N(0, scale x sqrt(2 / fan-in)); the fan-in is all axes but the last
        SB_UNIFORM,    // within +-scale
        SB_ORTHOGONAL, // times scale; each of `blocks` groups of columns on its own
        SB_ONE_BLOCK,  // `scale` in the second of `blocks` groups of columns and 0 elsewhere: a forget bias
    } kind;
    float scale;
    int blocks;
} sb_init;

#define SB_INIT(kind_, scale_) ((sb_init){.kind = (kind_), .scale = (scale_), .blocks = 1})

// Both return the same tensor for the same name in every stage and evaluation. Its values are set before
// the first step, not yet in setup. A parameter is trained; a variable is lasting state that is not.
SB_API sb_tensor *sb_parameter(sb_scope *scope, const char *name, sb_shape shape, sb_init init);
SB_API sb_tensor *sb_variable(sb_scope *scope, const char *name, sb_dtype dtype, sb_shape shape, float start);

// Parameters NAME.weight and NAME.bias, the bias at 0.
SB_API sb_dense sb_dense_layer(sb_scope *scope, const char *name, int inputs, int outputs,
                               sb_activation activation, sb_init init);

#define SB_MAX_LAYERS 16

typedef struct {
    sb_dense layers[SB_MAX_LAYERS];
    int count;
} sb_mlp;

// Layers NAME.0, NAME.1, ... of the given widths, each with `activation`. Append an output layer, or set a
// layer's dropout, afterwards.
SB_API sb_mlp sb_mlp_layers(sb_scope *scope, const char *name, int inputs, const int *widths, int count,
                            sb_activation activation, sb_init init);

// N(0, 1) input weights, orthogonal recurrent ones, and an LSTM's forget bias at 1.
SB_API sb_cell sb_cell_layer(sb_scope *scope, const char *name, sb_cell_kind kind, int inputs, int hidden);

// A table [symbols, width] whose rows have a length near 1, like the one-hot rows that they stand for. NULL
// if `width` is 0.
SB_API sb_tensor *sb_embedding_layer(sb_scope *scope, const char *name, int symbols, int width);

// I32 [...] or their relaxed form [..., symbols] -> [..., width]. Without a table, the symbols as they are.
static inline sb_tensor *sb_embed(sb_tensor *table, sb_tensor *symbols) {
    return !table                     ? symbols
           : symbols->dtype == SB_I32 ? sb_gather(table, symbols)
                                      : sb_matmul(symbols, table);
}

SB_API sb_norm sb_norm_layer(sb_scope *scope, const char *name, int width);

static inline sb_tensor *sb_apply(const sb_dense *layer, sb_tensor *x) {
    return sb_dense_stack(x, layer, 1, NULL);
}
