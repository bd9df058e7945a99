// A recurrent reader: a message to the cell's last hidden state.
#include <sabir/plugin.h>

enum { MESSAGE };
enum { MEANING };

typedef struct {
    int hidden;
    sb_cell_kind cell;

    sb_cell recurrence;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    const sb_type *message = sb_input_type(node, MESSAGE);
    s->recurrence = sb_cell_layer(sb_node_scope(node), "cell", s->cell, message->vocabulary, s->hidden);
    sb_set_type(node, MEANING, sb_real_type(SB_SHAPE(s->hidden)));
}

static sb_tensor *symbols_at(const sb_message *message, int t) {
    const int rows = sb_rows(message->value);
    return message->relaxed ? sb_reshape(sb_slice(message->relaxed, 1, t, 1), SB_SHAPE(rows, -1))
                            : sb_reshape(sb_slice(message->value, 1, t, 1), SB_SHAPE(rows));
}

// The rows whose message reaches position t; NULL if all do.
static sb_tensor *still_reading(const sb_tensor *lengths, int t) {
    sb_tensor *live = sb_empty(SB_U8, lengths->shape);
    bool all = true;
    for (size_t row = 0; row < live->size; row++)
        all &= live->u8[row] = t < lengths->i32[row];
    return all ? NULL : live;
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    const sb_message *message = sb_input(node, MESSAGE);
    sb_cell_state memory = {0};
    for (int t = 0; t < sb_width(message->value); t++)
        memory =
            sb_cell_step(&s->recurrence, symbols_at(message, t), memory, still_reading(message->lengths, t));
    sb_send(node, MEANING, memory.hidden);
}

static const sb_option options[] = {
    SB_ENUM(state, cell, "lstm", SB_CELL_NAMES, "the recurrent cell"),
    SB_INT(state, hidden, 256, 1, 1 << 13, "the cell's units"),
    {0},
};

static const sb_port inputs[] = {[MESSAGE] = {"message", SB_SYMBOLS, 0, "what to read"}, {0}};
static const sb_port outputs[] = {
    [MEANING] = {"meaning", SB_REAL, 0, "the hidden state after the last symbol"}, {0}};

SB_PLUGIN(.doc = "A recurrent reader: a message to features", .state_size = sizeof(state), .options = options,
          .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
