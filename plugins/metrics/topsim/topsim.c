// Topographic similarity: over all pairs of messages, Spearman's correlation between the Hamming distance of
// their meanings and their own edit distance, with tied ranks averaged.
#include "distances.h"

#include <sabir/plugin.h>

#include <math.h>
#include <string.h>

enum { MEANING, MESSAGE };

typedef struct {
    int per_meaning;
    const char *compare_with;

    int compared_field; // -1 for none
    sb_corpus *corpus;
} state;

static const sb_option options[] = {
    SB_INT(state, per_meaning, 0, 0, INT32_MAX,
           "use only the first so many messages of each meaning; 0 for all"),
    SB_TEXT(state, compare_with, "none",
            "an attribute: also give topsim_ATTRIBUTE_only, the score of a language that names only it"),
    {0},
};

static int find_compared_field(sb_node *node, const char *name) {
    const sb_type *meaning = sb_input_type(node, MEANING);
    const char *names = "none";
    for (int field = 0; field < meaning->shape.dim[0]; field++) {
        if (strcmp(meaning->fields[field].name, name) == 0)
            return field;
        names = sb_arena_printf(sb_node_arena(node), "%s, %s", names, meaning->fields[field].name);
    }
    if (*name && strcmp(name, "none") != 0)
        sb_reject(node, "compare_with", "the meaning has no attribute '%s'; use one of: %s", name, names);
    return -1;
}

static void setup(sb_node *node, void *context) {
    state *s = context;
    if (sb_input_type(node, MESSAGE)->shape.dim[0] > LONGEST_MESSAGE)
        sb_reject(node, "message", "TopSim takes messages of at most %d symbols", LONGEST_MESSAGE);
    s->compared_field = find_compared_field(node, s->compare_with);
    s->corpus = sb_corpus_new(s->per_meaning);
}

static void destroy(sb_node *node, void *context) {
    (void)node;
    sb_corpus_free(((state *)context)->corpus);
}

static void forward(sb_node *node, void *context) {
    sb_corpus_add_rows(((state *)context)->corpus, sb_input(node, MEANING), sb_input(node, MESSAGE));
}

// Replaces how often each distance occurs with its mean rank, counted from the middle rank. Returns the sum
// of the squares of those ranks over all pairs.
static double centre_ranks(double *counts, int distances, double pairs) {
    double below = 0, squares = 0;
    for (int i = 0; i < distances; i++) {
        double rank = below + (counts[i] - pairs) / 2;
        squares += counts[i] * rank * rank;
        below += counts[i];
        counts[i] = rank;
    }
    return squares;
}

// Returns why the correlation is undefined, or NULL.
static const char *correlate(sb_arena *arena, distance_table table, double *correlation) {
    double *meanings = sb_arena_zeros(arena, table.rows, sizeof(double));
    double *messages = sb_arena_zeros(arena, table.columns, sizeof(double));
    double pairs = 0, products = 0;
    int cells = table.rows * table.columns;
    for (int cell = 0; cell < cells; cell++) {
        meanings[cell / table.columns] += (double)table.counts[cell];
        messages[cell % table.columns] += (double)table.counts[cell];
        pairs += (double)table.counts[cell];
    }
    double meaning_squares = centre_ranks(meanings, table.rows, pairs);
    double message_squares = centre_ranks(messages, table.columns, pairs);
    if (meaning_squares == 0)
        return "all meanings are equally far apart";
    if (message_squares == 0)
        return "all messages are equally far apart";
    for (int cell = 0; cell < cells; cell++)
        products +=
            (double)table.counts[cell] * meanings[cell / table.columns] * messages[cell % table.columns];
    *correlation = products / sqrt(meaning_squares * message_squares);
    return NULL;
}

static void give_topsim(sb_node *node, const char *name, const sb_corpus *corpus) {
    sb_arena *arena = sb_node_arena(node);
    double value = 0;
    const char *reason = corpus->total < 3            ? "there are fewer than three messages"
                         : corpus->meaning_count == 1 ? "all meanings are the same"
                         : corpus->message_count == 1
                             ? "all messages are the same"
                             : correlate(arena, count_distances(arena, corpus), &value);
    if (reason)
        sb_undefined(node, name, reason);
    else
        sb_result(node, name, value);
}

static void finish(sb_node *node, void *context) {
    const state *s = context;
    give_topsim(node, "topsim", s->corpus);
    if (s->compared_field < 0)
        return;
    sb_corpus *one_word = sb_corpus_new(0);
    for (int i = 0; i < s->corpus->meaning_count; i++) {
        sb_phrase meaning = s->corpus->meanings[i];
        sb_corpus_add(one_word, meaning, (sb_phrase){meaning.values + s->compared_field, 1, 1},
                      meaning.count);
    }
    give_topsim(node, sb_arena_printf(sb_node_arena(node), "topsim_%s_only", s->compare_with), one_word);
    sb_corpus_free(one_word);
}

static const sb_port inputs[] = {
    [MEANING] = {"meaning", SB_CHOICE, 0, "what each message is about"},
    [MESSAGE] = {"message", SB_SYMBOLS, 0, "what was said"},
    {0},
};

SB_PLUGIN(.doc = "Topographic similarity: how far similar meanings get similar messages",
          .state_size = sizeof(state), .options = options, .inputs = inputs, .setup = setup,
          .destroy = destroy, .forward = forward, .finish = finish);
