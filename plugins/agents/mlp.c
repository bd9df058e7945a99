// A multi-layer perceptron, from any mix of inputs to a vector of features.
#include <sabir/plugin.h>

enum { INPUT };
enum { FEATURES };

typedef struct {
    sb_ints layers;
    sb_activation activation;
    bool linear_output, batch_norm;
    float dropout;

    sb_mlp mlp;
    sb_norm norm;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    int width = sb_joined_width(node, INPUT);
    s->mlp = sb_mlp_layers(sb_node_scope(node), "layers", width, s->layers.items, s->layers.count,
                           s->activation, SB_INIT(SB_HE_NORMAL, 1));
    for (int i = 0; i < s->mlp.count - 1; i++)
        s->mlp.layers[i].dropout = s->dropout;
    if (s->mlp.count) {
        width = s->layers.items[s->mlp.count - 1];
        s->mlp.layers[s->mlp.count - 1].activation = s->linear_output ? SB_IDENTITY : s->activation;
    }
    if (s->batch_norm)
        s->norm = sb_norm_layer(sb_node_scope(node), "norm", width);
    sb_set_type(node, FEATURES, sb_real_type(SB_SHAPE(width)));
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_random random = sb_node_random(node);
    sb_tensor *x = s->mlp.count ? sb_joined_for_layers(node, INPUT) : sb_joined(node, INPUT);
    x = sb_dense_stack(x, s->mlp.layers, s->mlp.count, sb_is_training(node) ? &random : NULL);
    sb_send(node, FEATURES, s->batch_norm ? sb_batch_norm(x, &s->norm, sb_is_training(node)) : x);
}

static const sb_option options[] = {
    SB_INTS(state, layers, "[256, 216]", 1, 1 << 16, "the width of each layer"),
    SB_ENUM(state, activation, "relu", SB_ACTIVATION_NAMES, "after each layer"),
    SB_BOOL(state, linear_output, false, "leave the last layer without its activation"),
    SB_FLOAT(state, dropout, 0, 0, 0.99, "the share of each hidden layer that is dropped in training"),
    SB_BOOL(state, batch_norm, false, "normalise the features; in training, a row then sees its batch"),
    {0},
};

static const sb_port inputs[] = {
    [INPUT] = {"input", SB_DATA, SB_MANY, "flattened and joined; symbols and choices are one-hot"},
    {0},
};
static const sb_port outputs[] = {[FEATURES] = {"features", SB_REAL, 0, "the last layer"}, {0}};

SB_PLUGIN(.doc = "A multi-layer perceptron: anything to features", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
