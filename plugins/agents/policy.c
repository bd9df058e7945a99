// A policy and a value function: two separate perceptrons over the same inputs, laid out and initialised like
// Stable-Baselines3's MlpPolicy. The environment that reads the action decides its kind and size.
#include <sabir/plugin.h>

#include <math.h>

enum { INPUT };
enum { ACTION, VALUE };

typedef struct {
    sb_ints layers;
    sb_activation activation;
    float log_deviation;

    sb_type action;
    sb_mlp actor, critic;
    sb_tensor *log_deviations; // of a Gaussian action
} state;

static sb_mlp network(sb_node *node, const state *s, const char *name, int outputs, float head_gain) {
    sb_scope *scope = sb_node_scope(node);
    const int inputs = sb_joined_width(node, INPUT), depth = s->layers.count;
    sb_mlp mlp = sb_mlp_layers(scope, name, inputs, s->layers.items, depth, s->activation,
                               SB_INIT(SB_ORTHOGONAL, sqrtf(2)));
    mlp.layers[mlp.count++] = sb_dense_layer(scope, sb_arena_printf(sb_node_arena(node), "%s.out", name),
                                             depth ? s->layers.items[depth - 1] : inputs, outputs,
                                             SB_IDENTITY, SB_INIT(SB_ORTHOGONAL, head_gain));
    return mlp;
}

static void setup(sb_node *node, void *self) {
    state *s = self;
    const sb_type *action = sb_expected_type(node, ACTION);
    if (!action || !(action->kind & (SB_CHOICE | SB_REAL)))
        sb_reject(node, NULL, "its `action` must be wired to an environment that takes a choice or reals");
    s->action = *action;
    const int width = sb_feature_count(action);
    s->actor = network(node, s, "actor", width, 0.01F);
    if (action->kind == SB_REAL)
        s->log_deviations = sb_parameter(sb_node_scope(node), "log_deviation", SB_SHAPE(width),
                                         SB_INIT(SB_CONSTANT, s->log_deviation));
    s->critic = network(node, s, "critic", 1, 1);
    sb_set_type(node, ACTION, *action);
    sb_set_type(node, VALUE, sb_real_type(SB_SCALAR));
}

static sb_tensor *choose(sb_node *node, const sb_type *action, sb_tensor *logits) {
    const int count = action->shape.dim[0];
    sb_tensor *parts[count];
    for (int i = 0, start = 0; i < count; start += action->fields[i++].count)
        parts[i] = sb_sample(node, sb_slice(logits, 1, start, action->fields[i].count), NULL).ids;
    return sb_stack((sb_tensors){parts, count}, 1);
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_tensor *x = sb_repeat_for_samples(node, sb_joined_for_layers(node, INPUT));
    const sb_dense_layers networks[] = {
        [ACTION] = {s->actor.layers, s->actor.count}, [VALUE] = {s->critic.layers, s->critic.count}};
    sb_tensor *y[2] = {0};
    sb_dense_stacks(x, networks, sb_is_read(node, VALUE) ? 2 : 1, NULL, y);
    sb_send(node, ACTION,
            s->log_deviations ? sb_reshape(sb_sample_gaussian(node, y[ACTION], s->log_deviations),
                                           sb_with_rows(sb_rows(x), s->action.shape))
                              : choose(node, &s->action, y[ACTION]));
    if (y[VALUE])
        sb_send(node, VALUE, sb_reshape(y[VALUE], SB_SHAPE(-1)));
}

static const sb_option options[] = {
    SB_INTS(state, layers, "[64, 64]", 1, 1 << 16, "the widths of each network's hidden layers"),
    SB_ENUM(state, activation, "tanh", SB_ACTIVATION_NAMES, "after each hidden layer"),
    SB_FLOAT(state, log_deviation, 0, -20, 20, "where that of a Gaussian action starts"),
    {0},
};

static const sb_port inputs[] = {
    [INPUT] = {"input", SB_DATA, SB_MANY, "flattened and joined; symbols and choices are one-hot"},
    {0},
};

static const sb_port outputs[] = {
    [ACTION] = {"action", SB_CHOICE | SB_REAL, 0, "a categorical draw for each field, or a Gaussian one"},
    [VALUE] = {"value", SB_REAL, 0, "the estimated return"},
    {0},
};

SB_PLUGIN(.doc = "A policy and a value function: anything to an action", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
