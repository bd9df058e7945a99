// A recurrent speaker: features set the cell's state, and each symbol is fed back to make the next.
//
// The words are 0 to vocabulary - 1. The number after them starts every message and, with `end_symbol`, may
// be chosen to end it. It never leaves this node, so nothing downstream can take it for a word.
#include <sabir/plugin.h>

enum { FEATURES };
enum { MESSAGE };

typedef struct {
    int vocabulary, length, hidden, embedding;
    sb_cell_kind cell;
    sb_activation activation;
    bool seed_memory, end_symbol;

    sb_dense project, head;
    sb_tensor *table;
    sb_cell recurrence;
} state;

static void declare(sb_node *node, void *self) {
    const state *s = self;
    sb_type message = sb_symbols_type(s->length, s->vocabulary);
    message.is_ragged = s->end_symbol;
    sb_set_type(node, MESSAGE, message);
}

static void setup(sb_node *node, void *self) {
    state *s = self;
    sb_scope *scope = sb_node_scope(node);
    const sb_init he = SB_INIT(SB_HE_NORMAL, 1);
    s->project =
        sb_dense_layer(scope, "project", sb_joined_width(node, FEATURES), s->hidden, s->activation, he);
    s->table = sb_embedding_layer(scope, "embedding", s->vocabulary + 1, s->embedding);
    s->recurrence = sb_cell_layer(scope, "cell", s->cell, s->embedding ?: s->vocabulary + 1, s->hidden);
    s->head = sb_dense_layer(scope, "head", s->hidden, s->vocabulary + s->end_symbol, SB_IDENTITY, he);
}

static sb_tensor *start_symbols(const state *s, int rows) {
    sb_tensor *start = sb_empty(SB_I32, SB_SHAPE(rows));
    for (int row = 0; row < rows; row++)
        start->i32[row] = s->vocabulary;
    return start;
}

static sb_tensor *as_input(const state *s, sb_choice said) {
    sb_tensor *symbols = said.relaxed ?: said.ids;
    if (said.relaxed && !s->end_symbol)
        symbols = sb_concat(SB_TENSORS(symbols, sb_zeros(SB_F32, SB_SHAPE(sb_rows(symbols), 1))), 1);
    return sb_embed(s->table, symbols);
}

// How far each row's message has come.
typedef struct {
    sb_tensor *lengths;
    sb_tensor *live; // U8 [rows]: it has not ended
    sb_tensor
        *chance; // [rows]: the relaxed form of `live`; a constant, so each end is weighed against one word
} progress;

// The choice at position t without the end symbol. A row that has ended holds 0.
static sb_choice words_of(const state *s, sb_choice said, int t, progress *so_far) {
    sb_choice words = {sb_empty(SB_I32, said.ids->shape), sb_slice(said.log_probs, 1, 0, s->vocabulary),
                       NULL};
    so_far->live = sb_empty(SB_U8, said.ids->shape);
    for (size_t row = 0; row < said.ids->size; row++) {
        const bool is_word = so_far->lengths->i32[row] == t && said.ids->i32[row] != s->vocabulary;
        so_far->lengths->i32[row] += so_far->live->u8[row] = is_word;
        words.ids->i32[row] = is_word ? said.ids->i32[row] : 0;
    }
    if (said.relaxed) {
        words.relaxed = sb_slice(said.relaxed, 1, 0, s->vocabulary);
        if (so_far->chance)
            words.relaxed = sb_scale_rows(words.relaxed, so_far->chance);
        so_far->chance = sb_sum_axis(sb_detach(words.relaxed), 1);
    }
    return words;
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_tensor *seed =
        sb_repeat_for_samples(node, sb_apply(&s->project, sb_joined_for_layers(node, FEATURES)));
    sb_cell_state memory = {seed, s->seed_memory && s->cell == SB_LSTM ? seed : NULL};
    sb_tensor *ids[s->length], *log_probs[s->length], *relaxed[s->length];
    sb_choice said = {.ids = start_symbols(s, sb_rows(seed))};
    progress so_far = {.lengths = s->end_symbol ? sb_zeros(SB_I32, said.ids->shape) : NULL};
    for (int t = 0; t < s->length; t++) {
        memory = sb_cell_step(&s->recurrence, as_input(s, said), memory, NULL);
        said = sb_sample(node, sb_apply(&s->head, memory.hidden), so_far.live);
        const sb_choice words = s->end_symbol ? words_of(s, said, t, &so_far) : said;
        ids[t] = words.ids;
        log_probs[t] = words.log_probs;
        relaxed[t] = words.relaxed;
    }
    sb_send_message(node, MESSAGE,
                    (sb_message){
                        .value = sb_stack((sb_tensors){ids, s->length}, 1),
                        .lengths = so_far.lengths,
                        .log_probs = sb_stack((sb_tensors){log_probs, s->length}, 1),
                        .relaxed = said.relaxed ? sb_stack((sb_tensors){relaxed, s->length}, 1) : NULL,
                    });
}

static const sb_option options[] = {
    SB_INT(state, vocabulary, 5, 1, 1 << 16, "how many different words there are; the end symbol is not one"),
    SB_INT(state, length, 6, 1, 1024, "words in a message; with `end_symbol`, the most"),
    SB_BOOL(state, end_symbol, false, "let it end a message early, even before the first word"),
    SB_ENUM(state, cell, "lstm", SB_CELL_NAMES, "the recurrent cell"),
    SB_INT(state, hidden, 128, 1, 1 << 13, "the cell's units"),
    SB_INT(state, embedding, 0, 0, 1 << 13, "the width of a symbol's embedding; 0 for one-hot"),
    SB_ENUM(state, activation, "relu", SB_ACTIVATION_NAMES, "of the layer that sets the first state"),
    SB_BOOL(state, seed_memory, false, "start an LSTM's cell state like its hidden state, not at zero"),
    {0},
};

static const sb_port inputs[] = {
    [FEATURES] = {"features", SB_REAL | SB_CHOICE, SB_MANY, "what to talk about"}, {0}};
static const sb_port outputs[] = {[MESSAGE] = {"message", SB_SYMBOLS, 0, "what it says"}, {0}};

SB_PLUGIN(.doc = "A recurrent speaker: features to a message", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .declare = declare, .setup = setup,
          .forward = forward);
