// How long messages are, and how often each word is used.
#include <sabir/language.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    sb_listening heard;
    int rows;
} state;

typedef struct {
    int what;
    int64_t count;
} tally;

static tally *new_tallies(sb_node *node, int count) {
    tally *tallies = sb_arena_alloc(sb_node_arena(node), count, sizeof *tallies);
    for (int i = 0; i < count; i++)
        tallies[i] = (tally){i, 0};
    return tallies;
}

static int commonest_first(const void *left, const void *right) {
    const tally *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : a->what - b->what;
}

// Shows the commonest, and returns how many occur at all. `naming` names what was counted.
static int show_commonest(sb_node *node, const char *title, const sb_field *naming, tally *tallies,
                          int most) {
    sb_arena *arena = sb_node_arena(node);
    qsort(tallies, naming->count, sizeof *tallies, commonest_first);
    int used = 0;
    double total = 0;
    for (; used < naming->count && tallies[used].count; used++)
        total += (double)tallies[used].count;
    const int rows = SB_MIN(used, most);
    const char *(*cells)[3] = sb_arena_alloc(arena, rows + 1, sizeof *cells);
    cells[0][0] = naming->name;
    cells[0][1] = "count";
    cells[0][2] = "share";
    for (int i = 0; i < rows; i++) {
        cells[i + 1][0] = sb_value_name(arena, naming, tallies[i].what);
        cells[i + 1][1] = sb_arena_printf(arena, "%" PRId64, tallies[i].count);
        cells[i + 1][2] = sb_arena_printf(arena, "%.3f", (double)tallies[i].count / total);
    }
    sb_show_table(node, &(sb_table){title, rows, 3, (const char **)cells, 0});
    return used;
}

static void give_lengths(sb_node *node, const state *s) {
    const sb_corpus *corpus = s->heard.corpus;
    const sb_phrase *first = corpus->messages, *end = first + corpus->message_count;
    double words = 0, squares = 0;
    int longest = 0, shortest = first->length;
    for (const sb_phrase *message = first; message < end; message++) {
        words += (double)message->count * message->length;
        longest = SB_MAX(longest, message->length);
        shortest = SB_MIN(shortest, message->length);
    }
    const double mean = words / (double)corpus->total;
    tally *lengths = new_tallies(node, longest + 1);
    for (const sb_phrase *message = first; message < end; message++) {
        squares += (double)message->count * (message->length - mean) * (message->length - mean);
        lengths[message->length].count += message->count;
    }
    sb_result(node, "length", mean);
    sb_result(node, "length/deviation", sqrt(squares / (double)corpus->total));
    sb_result(node, "length/shortest", shortest);
    sb_result(node, "length/longest", longest);
    if (shortest < longest)
        show_commonest(node, "The commonest lengths", &(sb_field){"length", longest + 1, NULL}, lengths,
                       s->rows);
}

static void give_words(sb_node *node, const state *s) {
    const sb_corpus *corpus = s->heard.corpus;
    const sb_field vocabulary = {"word", s->heard.message->vocabulary, s->heard.message->words};
    tally *words = new_tallies(node, vocabulary.count);
    double total = 0, bits = 0;
    for (const sb_phrase *message = corpus->messages; message < corpus->messages + corpus->message_count;
         message++) {
        total += (double)message->count * message->length;
        for (int i = 0; i < message->length; i++)
            words[message->values[i]].count += message->count;
    }
    const int used = show_commonest(node, "The commonest words", &vocabulary, words, s->rows);
    for (int i = 0; i < used; i++)
        bits += (double)words[i].count / total * log2(total / (double)words[i].count);
    sb_result(node, "words", used);
    sb_result_unless(node, "word_entropy", used ? NULL : "all messages are empty", bits);
}

static void finish(sb_node *node, void *self) {
    const state *s = self;
    const sb_corpus *corpus = s->heard.corpus;
    sb_result(node, "messages", (double)corpus->total);
    sb_result(node, "distinct_messages", corpus->message_count);
    if (corpus->total)
        give_lengths(node, s);
    else
        sb_undefined(node, "length", "there are no messages");
    give_words(node, s);
}

static const sb_option options[] = {
    SB_INT(state, rows, 30, 1, 1 << 16, "the most words, and lengths, in the report's tables"),
    {0},
};

SB_PLUGIN(.doc = "Counts of messages, their lengths and the use of each word", .state_size = sizeof(state),
          .options = options, SB_LISTENS, .finish = finish);
