// A classifier's head: features to one score for each class.
#include <sabir/plugin.h>

#include <math.h>

enum { FEATURES };
enum { SCORES };

typedef struct {
    sb_ints layers;
    sb_activation activation;
    int classes;

    sb_mlp mlp;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    sb_scope *scope = sb_node_scope(node);
    const sb_type *expected = sb_expected_type(node, SCORES);
    if (!s->classes && !expected)
        sb_reject(node, NULL, "no game reads its scores, so it needs `classes`");
    const int classes = s->classes ?: sb_feature_count(expected), features = sb_joined_width(node, FEATURES);
    const int width = s->layers.count ? s->layers.items[s->layers.count - 1] : features;
    s->mlp = sb_mlp_layers(scope, "layers", features, s->layers.items, s->layers.count, s->activation,
                           SB_INIT(SB_HE_NORMAL, 1));
    s->mlp.layers[s->mlp.count++] = sb_dense_layer(scope, "out", width, classes, SB_IDENTITY,
                                                   SB_INIT(SB_UNIFORM, 1 / sqrtf((float)width)));
    sb_set_type(node, SCORES, sb_real_type(SB_SHAPE(classes)));
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_send(node, SCORES, sb_dense_stack(sb_joined(node, FEATURES), s->mlp.layers, s->mlp.count, NULL));
}

static const sb_option options[] = {
    SB_INTS(state, layers, "[]", 1, 1 << 16, "the widths of hidden layers; none makes it linear"),
    SB_ENUM(state, activation, "relu", SB_ACTIVATION_NAMES, "after each hidden layer"),
    SB_INT(state, classes, 0, 0, 1 << 20,
           "how many scores; 0 for as many as the game that reads them expects"),
    {0},
};

static const sb_port inputs[] = {
    [FEATURES] = {"features", SB_DATA, SB_MANY, "flattened and joined; symbols and choices are one-hot"},
    {0}};
static const sb_port outputs[] = {[SCORES] = {"scores", SB_REAL, 0, "a logit for each class"}, {0}};

SB_PLUGIN(.doc = "A classifier's head: features to a score for each class", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
