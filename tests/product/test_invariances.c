// What must not change a language's metrics, on seeded random corpora.
#include "harness.h"

#include <math.h>

enum { TRIALS = 6, MOST_ROWS = 60, MOST_ATTRIBUTES = 4, MOST_LENGTH = 20, MOST_NAMES = 9 };

typedef struct {
    int meaning[MOST_ATTRIBUTES], message[MOST_LENGTH], length;
} row;

typedef struct {
    row rows[2 * MOST_ROWS];
    int count, attributes;
} corpus;

// Words follow the meaning in part, so that no metric is near 0 by construction.
static corpus random_corpus(GRand *random, bool is_ragged) {
    corpus c = {.count = g_rand_int_range(random, 20, MOST_ROWS + 1),
                .attributes = g_rand_int_range(random, 2, MOST_ATTRIBUTES + 1)};
    const int length = g_rand_int_range(random, 2, MOST_LENGTH + 1),
              names = g_rand_int_range(random, 2, MOST_NAMES + 1);
    for (row *r = c.rows; r < c.rows + c.count; r++) {
        r->length = is_ragged ? g_rand_int_range(random, 0, length + 1) : length;
        for (int i = 0; i < c.attributes; i++)
            r->meaning[i] = g_rand_int_range(random, 0, names);
        for (int i = 0; i < r->length; i++)
            r->message[i] =
                g_rand_boolean(random) ? r->meaning[i % c.attributes] : g_rand_int_range(random, 0, names);
    }
    return c;
}

static void append_list(GString *line, const char *before, const int *items, int count) {
    g_string_append(line, before);
    for (int i = 0; i < count; i++)
        g_string_append_printf(line, i ? ", %d" : "%d", items[i]);
}

static json_t *metrics_of(const corpus *c) {
    g_autoptr(GString) lines = g_string_new(NULL);
    for (const row *r = c->rows; r < c->rows + c->count; r++) {
        append_list(lines, "{\"meaning\": [", r->meaning, c->attributes);
        append_list(lines, "], \"message\": [", r->message, r->length);
        g_string_append(lines, "]}\n");
    }
    write_text("corpus.jsonl", lines->str);
    return json_loads(sabir_ok("analyze", "corpus.jsonl", "--json").out, 0, NULL);
}

static double value_of(const json_t *metrics, const char *name) {
    assert_true(json_is_number(json_object_get(metrics, name)));
    return json_number_value(json_object_get(metrics, name));
}

// But for those whose names match the pattern `except`.
static void assert_unchanged(json_t *before, const corpus *changed, const char *except) {
    json_auto_t *after = metrics_of(changed);
    const char *name;
    json_t *value;
    json_object_foreach (before, name, value)
        if (!g_regex_match_simple(except, name, 0, 0) &&
            fabs(value_of(before, name) - value_of(after, name)) > 1e-9)
            fail_msg("%s went from %.12g to %.12g", name, json_number_value(value), value_of(after, name));
}

static void reverse(int *items, int count) {
    for (int i = 0, kept; i < count / 2; i++)
        kept = items[i], items[i] = items[count - 1 - i], items[count - 1 - i] = kept;
}

static void shuffle_and_rename(corpus *c, GRand *random) {
    for (int i = c->count - 1; i >= 0; i--) {
        row *other = &c->rows[g_rand_int_range(random, 0, i + 1)], drawn = *other;
        *other = c->rows[i];
        for (int j = 0; j < drawn.length; j++)
            drawn.message[j] = 1000 - 7 * drawn.message[j];
        for (int j = 0; j < c->attributes; j++)
            drawn.meaning[j] = (drawn.meaning[j] + j + 1) % MOST_NAMES;
        c->rows[i] = drawn;
    }
}

static void assert_bounds(const json_t *metrics) {
    const double information = value_of(metrics, "mutual_information");
    assert_true(information <=
                fmin(value_of(metrics, "entropy"), value_of(metrics, "meaning_entropy")) + 1e-9);
    assert_true(information >= value_of(metrics, "mutual_information/attribute_1") - 1e-9);
    assert_true(value_of(metrics, "entropy") <= log2(value_of(metrics, "distinct_messages")) + 1e-9);
    assert_true(fabs(value_of(metrics, "topsim")) <= 1 && fabs(value_of(metrics, "npmi")) <= 1);
    assert_true(fabs(value_of(metrics, "posdis") - 0.5) <= 0.5 &&
                fabs(value_of(metrics, "bosdis") - 0.5) <= 0.5);
}

static void order_names_and_repetition_do_not_matter(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(number_from("SABIR_TEST_SEED", 1));
    for (int trial = 0; trial < TRIALS; trial++) {
        const bool is_ragged = trial % 2;
        corpus c = random_corpus(random, is_ragged);
        json_auto_t *metrics = metrics_of(&c);
        assert_bounds(metrics);

        shuffle_and_rename(&c, random);
        assert_unchanged(metrics, &c, "^$");

        for (row *r = c.rows; r < c.rows + c.count; r++) {
            reverse(r->meaning, c.attributes);
            reverse(r->message, r->length);
        }
        assert_unchanged(metrics, &c, is_ragged ? "/attribute|^pos" : "/attribute");

        memcpy(c.rows + c.count, c.rows, c.count * sizeof(row));
        c.count *= 2;
        assert_unchanged(metrics, &c,
                         is_ragged ? "/attribute|^pos|^topsim|^messages" : "/attribute|^topsim|^messages");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {PRODUCT_TEST(order_names_and_repetition_do_not_matter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
