// A speaker that chooses all of its symbols at once, from one hidden layer.
#include <sabir/plugin.h>

enum { FEATURES }; // inputs
enum { MESSAGE };  // outputs

typedef struct {
    int vocabulary, length, hidden; // options

    sb_dense body, head;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    sb_scope *scope = sb_node_scope(node);
    const sb_init init = SB_INIT(SB_HE_NORMAL, 1);
    s->body = sb_dense_layer(scope, "body", sb_joined_width(node, FEATURES), s->hidden, SB_RELU, init);
    s->head = sb_dense_layer(scope, "head", s->hidden, s->length * s->vocabulary, SB_IDENTITY, init);
    sb_set_type(node, MESSAGE, sb_symbols_type(s->length, s->vocabulary));
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_tensor *logits = sb_apply(&s->head, sb_apply(&s->body, sb_joined(node, FEATURES)));
    logits = sb_repeat_for_samples(node, logits); // [rows, length x vocabulary]

    // What a draw is, and how a gradient gets past it, is up to the learner.
    sb_tensor *ids[s->length], *log_probs[s->length], *relaxed[s->length];
    for (int t = 0; t < s->length; t++) {
        const sb_choice said = sb_sample(node, sb_slice(logits, 1, t * s->vocabulary, s->vocabulary), NULL);
        ids[t] = said.ids;
        log_probs[t] = said.log_probs;
        relaxed[t] = said.relaxed;
    }
    const sb_message message = {
        .value = sb_stack((sb_tensors){ids, s->length}, 1),
        .log_probs = sb_stack((sb_tensors){log_probs, s->length}, 1),
        .relaxed = relaxed[0] ? sb_stack((sb_tensors){relaxed, s->length}, 1) : NULL,
    };
    sb_send_message(node, MESSAGE, message);
}

static const sb_option options[] = {
    SB_INT(state, vocabulary, 10, 2, 1024, "how many different symbols there are"),
    SB_INT(state, length, 4, 1, 64, "symbols in a message"),
    SB_INT(state, hidden, 64, 1, 4096, "units in the hidden layer"),
    {0},
};

static const sb_port inputs[] = {[FEATURES] = {"features", SB_DATA, SB_MANY, "what to talk about"}, {0}};
static const sb_port outputs[] = {[MESSAGE] = {"message", SB_SYMBOLS, 0, "what it says"}, {0}};

SB_PLUGIN(.doc = "A speaker that chooses all of its symbols at once", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
