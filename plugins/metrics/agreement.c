// How often two speakers of a population say the same thing at the same turn: one tick of one episode, which
// an evaluation plays with each of them.
#include <sabir/corpus.h>
#include <sabir/plugin.h>

enum { SPEAKER, MESSAGE };

typedef struct {
    sb_corpus *heard;    // each turn and speaker once, however many listeners it is played with
    sb_corpus *messages; // by turn
    sb_corpus *words;    // by the turn's place in `messages`, and position
} state;

static void setup(sb_node *node, void *self) {
    if (sb_input_type(node, SPEAKER)->shape.dim[0] != 1)
        sb_reject(node, "speaker", "`speaker` must say which member is playing; wire it to a population");
    *(state *)self = (state){sb_corpus_new(1), sb_corpus_new(0), sb_corpus_new(0)};
}

static void destroy(sb_node *node, void *self) {
    (void)node;
    state *s = self;
    sb_corpus_free(s->heard);
    sb_corpus_free(s->messages);
    sb_corpus_free(s->words);
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    const int *speakers = sb_input(node, SPEAKER)->value->i32,
              *episodes = sb_tick_episodes(node, sb_tick(node))->i32;
    const sb_message *messages = sb_input(node, MESSAGE);
    for (int row = 0; row < sb_rows(messages->value); row++) {
        const int key[] = {(int)sb_earlier_episodes(node) + episodes[row], sb_tick(node), speakers[row]};
        const int64_t before = s->heard->total;
        sb_corpus_add(s->heard, (sb_phrase){key, 3, 1}, (sb_phrase){0}, 1);
        if (s->heard->total == before)
            continue;
        const sb_phrase message = sb_row_phrase(messages, row);
        const int turn = sb_corpus_add(s->messages, (sb_phrase){key, 2, 1}, message, 1);
        for (int i = 0; i < message.length; i++)
            sb_corpus_add(s->words, (sb_phrase){(int[]){turn, i}, 2, 1},
                          (sb_phrase){message.values + i, 1, 1}, 1);
    }
}

static double couples(int64_t speakers) {
    return (double)speakers * (double)(speakers - 1);
}

static double agreeing_couples(const sb_corpus *corpus) {
    double sum = 0;
    for (int i = 0; i < corpus->pair_count; i++)
        sum += couples(corpus->pairs[i].count);
    return sum;
}

static void finish(sb_node *node, void *self) {
    const state *s = self;
    double all = 0, with_a_word = 0;
    for (int turn = 0; turn < s->messages->meaning_count; turn++)
        all += couples(s->messages->meanings[turn].count);
    for (int i = 0; i < s->words->meaning_count; i++) {
        const sb_phrase position = s->words->meanings[i];
        const int64_t speakers = s->messages->meanings[position.values[0]].count;
        with_a_word += couples(speakers) - couples(speakers - position.count);
    }
    const char *alone = all > 0 ? NULL : "only one speaker played";
    sb_result_unless(node, "agreement", alone, agreeing_couples(s->messages) / all);
    sb_result_unless(node, "word_agreement",
                     alone
                         ?: with_a_word > 0 ? NULL
                                            : "all messages are empty",
                     agreeing_couples(s->words) / with_a_word);
}

static const sb_port inputs[] = {
    [SPEAKER] = {"speaker", SB_CHOICE, 0, "the speakers' population"},
    [MESSAGE] = {"message", SB_SYMBOLS, 0, "what the playing member said"},
    {0},
};

SB_PLUGIN(.doc =
              "How often two speakers of a population send the same message, and the same word at a position",
          .state_size = sizeof(state), .inputs = inputs, .setup = setup, .destroy = destroy,
          .forward = forward, .finish = finish);
