// Replays a corpus, a line an episode, so that a file can feed the metrics and agents that a game feeds.
#include "read.h"

#include <sabir/plugin.h>

#include <string.h>

enum { MESSAGE, MEANING };
enum { MOST_NUMBERS = 1 << 22 }; // in a batch, whose rows are all as wide as the longest

typedef struct {
    const char *file, *end_symbol;
    int batch;

    corpus_file corpus;
    int width;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    if (!*s->file)
        sb_reject(node, "file", "it needs a corpus: a JSON Lines file");
    s->corpus =
        read_corpus(sb_node_arena(node), s->file, strcmp(s->end_symbol, "none") ? s->end_symbol : NULL);
    s->width = SB_MAX(s->corpus.longest, 1);
    sb_depends_on(node, s->file);
    sb_set_episodes(node, SB_MIN(s->batch, MOST_NUMBERS / (s->width + s->corpus.field_count)), 1);
    sb_limit_episodes(node, s->corpus.rows);
    sb_type message = sb_symbols_type(s->width, SB_MAX(s->corpus.words.count, 1));
    message.is_ragged = s->corpus.symbols->len < (size_t)s->corpus.rows * s->width;
    message.words = s->corpus.words.count ? s->corpus.words.values : NULL;
    sb_set_type(node, MESSAGE, message);
    sb_set_type(node, MEANING, sb_choice_type(s->corpus.fields, s->corpus.field_count));
}

static void destroy(sb_node *node, void *self) {
    (void)node;
    free_corpus(&((state *)self)->corpus);
}

static void observe(sb_node *node, void *self) {
    const state *s = self;
    const corpus_file *corpus = &s->corpus;
    const int rows = sb_episodes(node), fields = corpus->field_count;
    sb_tensor *meanings = sb_empty(SB_I32, SB_SHAPE(rows, fields));
    sb_message messages = {sb_zeros(SB_I32, SB_SHAPE(rows, s->width)),
                           .lengths = sb_empty(SB_I32, SB_SHAPE(rows))};
    for (size_t row = 0; row < (size_t)rows; row++) {
        const size_t line = (sb_earlier_episodes(node) + row) % corpus->rows;
        const size_t start = line ? g_array_index(corpus->ends, size_t, line - 1) : 0;
        messages.lengths->i32[row] = (int)(g_array_index(corpus->ends, size_t, line) - start);
        for (int i = 0; i < messages.lengths->i32[row]; i++)
            messages.value->i32[row * s->width + i] = g_array_index(corpus->symbols, int, start + i);
        for (int i = 0; i < fields; i++)
            meanings->i32[row * fields + i] = g_array_index(corpus->meanings, int, line *fields + i);
    }
    sb_send_message(node, MESSAGE, messages);
    sb_send(node, MEANING, meanings);
}

static const sb_option options[] = {
    SB_PATH(state, file, NULL,
            "JSON Lines: {\"meaning\": [...], \"message\": [...]}, or bare arrays of symbols"),
    SB_TEXT(state, end_symbol, "none", "a message stops before this symbol; EGG's is 0"),
    SB_INT(state, batch, 1024, 1, 1 << 14, "the most lines played at once"),
    {0},
};

static const sb_port outputs[] = {
    [MESSAGE] = {"message", SB_SYMBOLS, 0, "a line's message, with words numbered as they first occur"},
    [MEANING] = {"meaning", SB_CHOICE, 0, "its meaning, which has no attributes if the file has none"},
    {0},
};

SB_PLUGIN(.doc = "Replays a corpus of messages, each once in an evaluation", .state_size = sizeof(state),
          .options = options, .outputs = outputs, .setup = setup, .destroy = destroy, .observe = observe);
