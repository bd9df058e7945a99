// A recurrent reader: a message to the cell's last hidden state. Where messages vary in length, it reads an
// end symbol after the last word.
#include <sabir/plugin.h>

enum { MESSAGE };
enum { MEANING };

typedef struct {
    int hidden, embedding;
    sb_cell_kind cell;

    int vocabulary; // and so the number of the end symbol
    bool is_ragged;
    sb_tensor *table;
    sb_cell recurrence;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    sb_scope *scope = sb_node_scope(node);
    s->vocabulary = sb_input_type(node, MESSAGE)->vocabulary;
    s->is_ragged = sb_input_type(node, MESSAGE)->is_ragged;
    const int symbols = s->vocabulary + s->is_ragged;
    s->table = sb_embedding_layer(scope, "embedding", symbols, s->embedding);
    s->recurrence = sb_cell_layer(scope, "cell", s->cell, s->embedding ?: symbols, s->hidden);
    sb_set_type(node, MEANING, sb_real_type(SB_SHAPE(s->hidden)));
}

static sb_cell_state hear(const state *s, sb_tensor *symbols, sb_cell_state memory, sb_tensor *live) {
    return sb_cell_step(&s->recurrence, sb_embed(s->table, symbols), memory, live);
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

// Moves the state as far as the message is likely to reach these words. The end learns from the fading input;
// a gradient through the share as well drives straight-through speakers to silence.
static sb_cell_state hear_fading(const state *s, sb_tensor *words, sb_cell_state memory) {
    sb_tensor *chance = sb_sum_axis(sb_detach(words), 1),
              *no_end = sb_zeros(SB_F32, SB_SHAPE(sb_rows(words), 1));
    return hear(s, sb_concat(SB_TENSORS(words, no_end), 1), memory, chance);
}

static sb_tensor *end_symbols(const state *s, int rows) {
    sb_tensor *end = sb_empty(SB_I32, SB_SHAPE(rows));
    for (int row = 0; row < rows; row++)
        end->i32[row] = s->vocabulary;
    return end;
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    const sb_message *message = sb_input(node, MESSAGE);
    sb_cell_state memory = {0};
    for (int t = 0; t < sb_width(message->value); t++)
        memory = s->is_ragged && message->relaxed
                     ? hear_fading(s, symbols_at(message, t), memory)
                     : hear(s, symbols_at(message, t), memory, still_reading(message->lengths, t));
    if (s->is_ragged)
        memory = hear(s, end_symbols(s, sb_rows(message->value)), memory, NULL);
    sb_send(node, MEANING, memory.hidden);
}

static const sb_option options[] = {
    SB_ENUM(state, cell, "lstm", SB_CELL_NAMES, "the recurrent cell"),
    SB_INT(state, hidden, 256, 1, 1 << 13, "the cell's units"),
    SB_INT(state, embedding, 0, 0, 1 << 13, "the width of a symbol's embedding; 0 for one-hot"),
    {0},
};

static const sb_port inputs[] = {[MESSAGE] = {"message", SB_SYMBOLS, 0, "what to read"}, {0}};
static const sb_port outputs[] = {
    [MEANING] = {"meaning", SB_REAL, 0, "the hidden state after the last symbol"}, {0}};

SB_PLUGIN(.doc = "A recurrent reader: a message to features", .state_size = sizeof(state), .options = options,
          .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
