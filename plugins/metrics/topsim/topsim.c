// Topographic similarity: over all pairs of messages, Spearman's correlation between the distance of their
// meanings and their own distance, with tied ranks averaged.
#include "distances.h"

#include <sabir/language.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    sb_listening heard;
    unsigned meaning_distance, message_distance;
    int per_meaning, limit;
    const char *compare_with;

    int compared_field; // -1 for none
    double **numbers;   // [field][value], for the distances that need them
} state;

static const sb_option options[] = {
    SB_ENUM(state, meaning_distance, "hamming", "hamming|manhattan|euclidean|cosine",
            "all but hamming need attributes whose values are numbers"),
    SB_ENUM(state, message_distance, "edit", "edit|normalised_edit|hamming",
            "edit is Levenshtein's; normalised_edit divides it by the mean of the two lengths, as EGG does"),
    SB_INT(state, limit, 200000, 1, INT32_MAX,
           "the most distinct pairs of a meaning and a message; the time grows with their square"),
    SB_INT(state, per_meaning, 0, 0, INT32_MAX,
           "use only the first so many messages of each meaning; 0 for all"),
    SB_TEXT(state, compare_with, "none",
            "an attribute: also give topsim_ATTRIBUTE_only, the score of a language that names only it"),
    {0},
};

static int find_compared_field(sb_node *node, const char *name) {
    const sb_type *meaning = sb_input_type(node, SB_MEANING);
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

static double *numbers_of(sb_node *node, const sb_field *field) {
    double *numbers = sb_arena_alloc(sb_node_arena(node), field->count, sizeof *numbers);
    for (int value = 0; value < field->count; value++) {
        char *rest = "";
        numbers[value] = field->values ? strtod(field->values[value], &rest) : value;
        if (field->values && (*rest || rest == field->values[value] || !isfinite(numbers[value])))
            sb_reject(node, "meaning_distance",
                      "this distance needs numbers, but attribute '%s' has the value '%s'; use hamming",
                      field->name, field->values[value]);
    }
    return numbers;
}

static void setup(sb_node *node, void *context) {
    state *s = context;
    const sb_type *meaning = sb_input_type(node, SB_MEANING);
    if (sb_input_type(node, SB_MESSAGE)->shape.dim[0] > LONGEST_MESSAGE)
        sb_reject(node, "message", "TopSim takes messages of at most %d symbols", LONGEST_MESSAGE);
    s->compared_field = find_compared_field(node, s->compare_with);
    s->numbers = sb_arena_zeros(sb_node_arena(node), meaning->shape.dim[0], sizeof *s->numbers);
    for (int field = 0; s->meaning_distance != DIFFERING_ATTRIBUTES && field < meaning->shape.dim[0]; field++)
        s->numbers[field] = numbers_of(node, &meaning->fields[field]);
    s->heard.corpus = sb_corpus_new(s->per_meaning);
}

// False if a point is at the origin.
static bool make_unit_length(double *points, size_t count, size_t fields) {
    for (double *point = points; point < points + count * fields; point += fields) {
        double length = 0;
        for (size_t i = 0; i < fields; i++)
            length = hypot(length, point[i]);
        if (length == 0)
            return false;
        for (size_t i = 0; i < fields; i++)
            point[i] /= length;
    }
    return true;
}

// Scaled by a power of two, which changes no rank, so that their distances suit floats.
static double *points_of(sb_arena *arena, const state *s, const sb_corpus *corpus) {
    const size_t fields = corpus->meanings[0].length, size = corpus->meaning_count * fields;
    double *points = sb_arena_alloc(arena, size, sizeof *points), largest = 0;
    for (size_t i = 0; i < size; i++) {
        points[i] = s->numbers[i % fields][corpus->meanings[i / fields].values[i % fields]];
        largest = fmax(largest, fabs(points[i]));
    }
    for (size_t i = 0; largest > 0 && i < size; i++)
        points[i] = ldexp(points[i], -ilogb(largest));
    return points;
}

// Returns why it is undefined, or NULL.
static const char *find_topsim(sb_arena *arena, const state *s, const sb_corpus *corpus, double *topsim) {
    if (corpus->total < 3)
        return "there are fewer than three messages";
    if (corpus->meaning_count == 1)
        return sb_why_meaningless(corpus) ?: "all meanings are the same";
    if (corpus->message_count == 1)
        return "all messages are the same";
    if (corpus->pair_count > s->limit)
        return sb_arena_printf(arena, "%d distinct rows pass TopSim's `limit` of %d; raise it, or use fewer",
                               corpus->pair_count, s->limit);
    double *points = s->meaning_distance == DIFFERING_ATTRIBUTES ? NULL : points_of(arena, s, corpus);
    if (s->meaning_distance == COSINE &&
        !make_unit_length(points, corpus->meaning_count, corpus->meanings[0].length))
        return "a meaning of all zeros has no cosine distance";
    cell_table table = {0};
    const char *reason =
        count_distances(arena, corpus, (distances){s->meaning_distance, s->message_distance, points}, &table)
            ?: correlate_cells(&table, topsim);
    free_cells(&table);
    return reason;
}

static void give_topsim(sb_node *node, const state *s, const char *name, const sb_corpus *corpus) {
    double value = 0;
    const char *reason = find_topsim(sb_node_arena(node), s, corpus, &value);
    sb_result_unless(node, name, reason, value);
}

static void finish(sb_node *node, void *context) {
    const state *s = context;
    give_topsim(node, s, "topsim", s->heard.corpus);
    if (s->compared_field < 0)
        return;
    sb_corpus *one_word = sb_corpus_new(0);
    for (int i = 0; i < s->heard.corpus->meaning_count; i++) {
        sb_phrase meaning = s->heard.corpus->meanings[i];
        sb_corpus_add(one_word, meaning, (sb_phrase){meaning.values + s->compared_field, 1, 1},
                      meaning.count);
    }
    give_topsim(node, s, sb_arena_printf(sb_node_arena(node), "topsim_%s_only", s->compare_with), one_word);
    sb_corpus_free(one_word);
}

SB_PLUGIN(.doc = "Topographic similarity: how far similar meanings get similar messages",
          .state_size = sizeof(state), .options = options, .inputs = sb_language_inputs, .setup = setup,
          .destroy = sb_stop_listening, .forward = sb_listen, .finish = finish);
