#include "host.h"

#include <glib.h>
#include <math.h>

enum { FIELDS = 3, LONGEST = 70 };

static const sb_field fields[FIELDS] = {{"first", 5, NULL}, {"second", 5, NULL}, {"relation", 5, NULL}};

static sb_node *start_topsim(const char *options) {
    sb_type inputs[MOST_PORTS] = {sb_choice_type(fields, FIELDS), sb_symbols_type(LONGEST, 20)};
    return start_node("metrics/topsim", options, inputs);
}

static int read_integers(const json_t *list, int *out) {
    for (size_t i = 0; i < json_array_size(list); i++)
        out[i] = (int)json_integer_value(json_array_get(list, i));
    return (int)json_array_size(list);
}

static void check_corpus(const char *name, double expected) {
    g_autofree char *path = g_strdup_printf(SOURCE_DIR "/tests/plugins/corpora/%s.jsonl", name);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    sb_node *node = start_topsim("");
    for (json_t *line; (line = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(line)) {
        int meaning[FIELDS], message[LONGEST];
        read_integers(json_object_get(line, "meaning"), meaning);
        say(node, meaning, message, read_integers(json_object_get(line, "message"), message));
    }
    fclose(file);
    finish(node);
    assert_result(node, "topsim", expected, 1e-6);
    stop_node(node);
}

// The first three values are EGG's and emlangkit's, and the last is SciPy's.
static void agrees_with_other_tools(void **state) {
    (void)state;
    check_corpus("positional", 0.703561);
    check_corpus("holistic", 0.063151);
    check_corpus("bag", 0.450405);
    check_corpus("ragged", 0.514631);
}

// ---- A naive twin

enum { MOST_ROWS = 250, MOST_PAIRS = MOST_ROWS * MOST_ROWS / 2 };

typedef struct {
    int meaning[FIELDS], message[LONGEST], length;
} row;

static int levenshtein(const row *a, const row *b) {
    int table[LONGEST + 1][LONGEST + 1];
    for (int i = 0; i <= a->length; i++)
        for (int j = 0; j <= b->length; j++)
            table[i][j] = !i || !j ? i + j
                                   : MIN(MIN(table[i - 1][j], table[i][j - 1]) + 1,
                                         table[i - 1][j - 1] + (a->message[i - 1] != b->message[j - 1]));
    return table[a->length][b->length];
}

static double mean_rank(const int *values, int count, int value) {
    int below = 0, equal = 0;
    for (int i = 0; i < count; i++) {
        below += values[i] < value;
        equal += values[i] == value;
    }
    return below + (equal + 1) / 2.0;
}

static double naive_topsim(const row *rows, int count) {
    int hamming[MOST_PAIRS] = {0}, edits[MOST_PAIRS], pairs = 0;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i; j++, pairs++) {
            for (int field = 0; field < FIELDS; field++)
                hamming[pairs] += rows[i].meaning[field] != rows[j].meaning[field];
            edits[pairs] = levenshtein(&rows[i], &rows[j]);
        }
    double ranks[2][LONGEST + 1], xx = 0, xy = 0, yy = 0;
    for (int distance = 0; distance <= LONGEST; distance++) {
        ranks[0][distance] = mean_rank(hamming, pairs, distance) - (pairs + 1) / 2.0;
        ranks[1][distance] = mean_rank(edits, pairs, distance) - (pairs + 1) / 2.0;
    }
    for (int i = 0; i < pairs; i++) {
        double x = ranks[0][hamming[i]], y = ranks[1][edits[i]];
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    return xy / sqrt(xx * yy);
}

// Some rows repeat earlier ones, and some messages are empty.
static void make_rows(sb_random *random, row *rows, int count, int longest) {
    int vocabulary = sb_between(random, 2, 6);
    for (int i = 0; i < count; i++) {
        for (int field = 0; field < FIELDS; field++)
            rows[i].meaning[field] = sb_between(random, 0, 2);
        rows[i].length = i == 0 ? longest : sb_between(random, 0, longest);
        for (int k = 0; k < rows[i].length; k++)
            rows[i].message[k] = sb_between(random, 0, vocabulary - 1);
        if (sb_uniform(random) < 0.2)
            rows[i] = rows[sb_between(random, 0, i)];
    }
}

static double topsim_of(const char *options, const char *name, const row *rows, int count) {
    sb_node *node = start_topsim(options);
    for (int i = 0; i < count; i++)
        say(node, rows[i].meaning, rows[i].message, rows[i].length);
    finish(node);
    assert_true(json_is_real(json_object_get(node->results, name)));
    double value = json_real_value(json_object_get(node->results, name));
    stop_node(node);
    return value;
}

static void agrees_with_its_naive_twin(void **state) {
    (void)state;
    static const int lengths[] = {1, 6, 15, 16, 17, 32, 33, 64, 70};
    sb_random random = sb_seed(1);
    row rows[MOST_ROWS];
    for (int trial = 0; trial < 2 * SB_COUNT(lengths); trial++) {
        int count = sb_between(&random, 10, MOST_ROWS);
        sb_set_threads(1 + trial % 3);
        make_rows(&random, rows, count, lengths[trial / 2]);
        assert_true(fabs(topsim_of("", "topsim", rows, count) - naive_topsim(rows, count)) < 1e-12);
    }
}

static void per_meaning_keeps_the_first_messages(void **state) {
    (void)state;
    sb_random random = sb_seed(2);
    row rows[MOST_ROWS], kept[MOST_ROWS];
    make_rows(&random, rows, MOST_ROWS, 6);
    int seen[3][3][3] = {0}, count = 0;
    for (int i = 0; i < MOST_ROWS; i++)
        if (seen[rows[i].meaning[0]][rows[i].meaning[1]][rows[i].meaning[2]]++ < 2)
            kept[count++] = rows[i];
    assert_true(fabs(topsim_of("per_meaning=2", "topsim", rows, MOST_ROWS) - naive_topsim(kept, count)) <
                1e-12);

    for (int i = 0; i < count; i++) {
        kept[i].length = 1;
        kept[i].message[0] = kept[i].meaning[2];
    }
    double one_word =
        topsim_of("per_meaning=2;compare_with=relation", "topsim_relation_only", rows, MOST_ROWS);
    assert_true(fabs(one_word - naive_topsim(kept, count)) < 1e-12);
}

// Each row has one attribute and one symbol that vary, given as digits.
static void assert_undefined(const char *meanings, const char *messages, const char *reason) {
    sb_node *node = start_topsim("");
    for (int i = 0; meanings[i]; i++)
        say(node, (int[]){meanings[i] - '0', 0, 0}, (int[]){messages[i] - '0'}, 1);
    finish(node);
    assert_json(node->results, reason);
    stop_node(node);
}

static void undefined_values_have_reasons(void **state) {
    (void)state;
    assert_undefined("", "", "{'topsim': 'there are fewer than three messages'}");
    assert_undefined("01", "01", "{'topsim': 'there are fewer than three messages'}");
    assert_undefined("000", "011", "{'topsim': 'all meanings are the same'}");
    assert_undefined("011", "222", "{'topsim': 'all messages are the same'}");
    assert_undefined("012", "011", "{'topsim': 'all meanings are equally far apart'}");
    assert_undefined("011", "012", "{'topsim': 'all messages are equally far apart'}");
}

static void bad_settings_are_refused(void **state) {
    (void)state;
    sb_type inputs[MOST_PORTS] = {sb_choice_type(fields, FIELDS), sb_symbols_type(6, 5)};
    assert_rejected("metrics/topsim", "compare_with=colour", inputs, "first, second, relation");
    inputs[1] = sb_symbols_type(65536, 5);
    assert_rejected("metrics/topsim", "", inputs, "at most 65535 symbols");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_other_tools),
        cmocka_unit_test(agrees_with_its_naive_twin),
        cmocka_unit_test(per_meaning_keeps_the_first_messages),
        cmocka_unit_test(undefined_values_have_reasons),
        cmocka_unit_test(bad_settings_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
