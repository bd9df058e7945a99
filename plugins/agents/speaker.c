// A recurrent speaker: features set the cell's state, and each symbol is fed back to make the next.
#include <sabir/plugin.h>

enum { FEATURES };
enum { MESSAGE };

typedef struct {
    int vocabulary, length, hidden;
    sb_cell_kind cell;
    bool seed_memory;

    sb_dense project, head;
    sb_cell recurrence; // its inputs are the vocabulary and then the start symbol
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    sb_scope *scope = sb_node_scope(node);
    const sb_init he = SB_INIT(SB_HE_NORMAL, 1);
    s->project = sb_dense_layer(scope, "project", sb_joined_width(node, FEATURES), s->hidden, SB_RELU, he);
    s->recurrence = sb_cell_layer(scope, "cell", s->cell, s->vocabulary + 1, s->hidden);
    s->head = sb_dense_layer(scope, "head", s->hidden, s->vocabulary, SB_IDENTITY, he);
    sb_set_type(node, MESSAGE, sb_symbols_type(s->length, s->vocabulary));
}

static sb_tensor *start_symbols(const state *s, int rows) {
    sb_tensor *start = sb_empty(SB_I32, SB_SHAPE(rows));
    for (int row = 0; row < rows; row++)
        start->i32[row] = s->vocabulary;
    return start;
}

static sb_tensor *as_input(sb_choice said) {
    if (!said.relaxed)
        return said.ids;
    return sb_concat(SB_TENSORS(said.relaxed, sb_zeros(SB_F32, SB_SHAPE(sb_rows(said.ids), 1))), 1);
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_tensor *seed = sb_repeat_for_samples(node, sb_apply(&s->project, sb_joined(node, FEATURES)));
    sb_cell_state memory = {seed, s->seed_memory && s->cell == SB_LSTM ? seed : NULL};
    sb_tensor *ids[s->length], *log_probs[s->length], *relaxed[s->length];
    sb_choice said = {.ids = start_symbols(s, sb_rows(seed))};
    for (int t = 0; t < s->length; t++) {
        memory = sb_cell_step(&s->recurrence, as_input(said), memory, NULL);
        said = sb_sample(node, sb_apply(&s->head, memory.hidden), NULL);
        ids[t] = said.ids;
        log_probs[t] = said.log_probs;
        relaxed[t] = said.relaxed;
    }
    sb_send_message(node, MESSAGE,
                    (sb_message){
                        .value = sb_stack((sb_tensors){ids, s->length}, 1),
                        .log_probs = sb_stack((sb_tensors){log_probs, s->length}, 1),
                        .relaxed = said.relaxed ? sb_stack((sb_tensors){relaxed, s->length}, 1) : NULL,
                    });
}

static const sb_option options[] = {
    SB_INT(state, vocabulary, 5, 2, 1 << 16, "how many different symbols there are"),
    SB_INT(state, length, 6, 1, 1024, "symbols in a message"),
    SB_ENUM(state, cell, "lstm", SB_CELL_NAMES, "the recurrent cell"),
    SB_INT(state, hidden, 128, 1, 1 << 13, "the cell's units"),
    SB_BOOL(state, seed_memory, false, "start an LSTM's cell state like its hidden state, not at zero"),
    {0},
};

static const sb_port inputs[] = {
    [FEATURES] = {"features", SB_REAL | SB_CHOICE, SB_MANY, "what to talk about"}, {0}};
static const sb_port outputs[] = {[MESSAGE] = {"message", SB_SYMBOLS, 0, "what it says"}, {0}};

SB_PLUGIN(.doc = "A recurrent speaker: features to a message", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
