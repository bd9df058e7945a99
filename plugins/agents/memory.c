// A recurrent cell that takes one step on each tick, so it remembers the episode so far.
#include <sabir/plugin.h>

enum { INPUT };
enum { HIDDEN, CELL };

typedef struct {
    int hidden;
    sb_cell_kind cell;

    sb_cell recurrence;
} state;

static void declare(sb_node *node, void *self) {
    const state *s = self;
    sb_set_type(node, HIDDEN, sb_real_type(SB_SHAPE(s->hidden)));
    if (s->cell == SB_LSTM)
        sb_set_type(node, CELL, sb_real_type(SB_SHAPE(s->hidden)));
}

static void setup(sb_node *node, void *self) {
    state *s = self;
    s->recurrence =
        sb_cell_layer(sb_node_scope(node), "cell", s->cell, sb_joined_width(node, INPUT), s->hidden);
}

static sb_tensor *remembered(sb_node *node, int output) {
    const sb_message *message = sb_previous_output(node, output);
    return message ? message->value : NULL;
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    const sb_cell_state before = {remembered(node, HIDDEN), remembered(node, CELL)};
    const sb_cell_state now = sb_cell_step(&s->recurrence, sb_joined(node, INPUT), before, NULL);
    sb_send(node, HIDDEN, now.hidden);
    if (s->cell == SB_LSTM)
        sb_send(node, CELL, now.memory);
}

static const sb_option options[] = {
    SB_ENUM(state, cell, "gru", SB_CELL_NAMES, "the recurrent cell"),
    SB_INT(state, hidden, 64, 1, 1 << 13, "the cell's units"),
    {0},
};

static const sb_port inputs[] = {
    [INPUT] = {"input", SB_DATA, SB_MANY, "flattened and joined; symbols and choices are one-hot"},
    {0},
};

static const sb_port outputs[] = {
    [HIDDEN] = {"hidden", SB_REAL, 0, "the hidden state after this tick"},
    [CELL] = {"cell", SB_REAL, 0, "an LSTM's cell state"},
    {0},
};

SB_PLUGIN(.doc = "A recurrent cell over ticks: what an agent remembers of the episode",
          .state_size = sizeof(state), .options = options, .inputs = inputs, .outputs = outputs,
          .declare = declare, .setup = setup, .forward = forward);
