// `sabir analyze`, and the corpora and dumps that runs write.
#include "harness.h"

#include <math.h>
#include <string.h>

#define FIXTURES SOURCE_DIR "/tests/fixtures/"
#define TINY_GAME                                                                                        \
    RECIPES "symbolic/reconstruction.yaml", "values=4", "nodes.speaker.hidden=8", "nodes.ears.hidden=8", \
        "nodes.game.batch=5", "--threads=1"
#define TEST "stages.train.evaluate.test."
#define analyzed(...) parsed(sabir_ok("analyze", __VA_ARGS__, "--json").out)

static json_t *parsed(const char *json) {
    json_t *value = json_loads(json, JSON_DISABLE_EOF_CHECK, NULL);
    assert_non_null(value);
    return value;
}

static void assert_near(const json_t *results, const char *name, double expected, double tolerance) {
    const json_t *value = json_object_get(results, name);
    if (!json_is_number(value) || !(fabs(json_number_value(value) - expected) <= tolerance))
        fail_msg("%s is %s, not %.9g", name, json_dumps(value, JSON_ENCODE_ANY), expected);
}

// TopSim, PosDis, BosDis and entropy, from EGG and emlangkit; the ragged TopSim is from SciPy.
static void the_values_are_those_of_egg(void **state) {
    (void)state;
    static const char *const names[] = {"topsim", "posdis", "bosdis", "entropy"};
    static const struct {
        const char *corpus;
        double values[4];
    } cases[] = {
        {"positional", {0.703561, 0.767762, 0.0273, 6.521352}},
        {"holistic", {0.063151, 0.039188, 0.059261, 6.006565}},
        {"bag", {0.450405, 0.052033, 0.696041, 6.483933}},
        {"ragged", {0.514631}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *results = analyzed(text(SOURCE_DIR "/tests/plugins/corpora/%s.jsonl", cases[i].corpus));
        for (int j = 0; j < 4 && cases[i].values[j] > 0; j++)
            assert_near(results, names[j], cases[i].values[j], 1e-5);
    }
}

static void every_metric_and_distance_agrees_with_scipy(void **state) {
    (void)state;
    json_auto_t *expected = parsed(read_text(FIXTURES "language.json"));
    json_auto_t *results = analyzed(FIXTURES "language.jsonl");
    const char *name, *meanings, *messages;
    json_t *value;
    json_object_foreach (json_object_get(expected, "metrics"), name, value)
        assert_near(results, name, json_number_value(value), 1e-9);
    size_t i;
    json_array_foreach (json_object_get(expected, "topsim"), i, value) {
        double topsim;
        assert_int_equal(json_unpack(value, "[ssf]", &meanings, &messages, &topsim), 0);
        json_auto_t *chosen =
            analyzed(FIXTURES "language.jsonl", "metrics=[topsim]", text("meaning_distance=%s", meanings),
                     text("message_distance=%s", messages));
        assert_near(chosen, "topsim", topsim, 1e-6);
    }
    assert_int_equal(i, 12);
}

static void assert_same_language(const char *one, const char *other, const char *setting) {
    write_text("one.jsonl", one);
    write_text("an $odd näme", other);
    assert_string_equal(sabir_ok("analyze", "one.jsonl", "--json").out,
                        sabir_ok("analyze", "an $odd näme", "--json", setting).out);
}

static void the_form_of_a_file_changes_nothing(void **state) {
    (void)state;
    static const char plain[] =
        "{\"meaning\": [0, 0], \"message\": [1, 2]}\n{\"meaning\": [0, 1], \"message\": [1]}\n"
        "{\"meaning\": [1, 1], \"message\": [2, 2, 3]}\n{\"meaning\": [1, 0], \"message\": []}\n";
    assert_same_language(
        plain,
        "\xEF\xBB\xBF{\"meaning\": [0.0, \"0\"], \"message\": [1.0, 2]}\r\n\r\n  {\"message\": [\"1\"], "
        "\"meaning\": [-0.0, 1], \"id\": 7}\r\n"
        "{\"meaning\": [1, 1], \"message\": [2, 2, 9000000000]}\r\n{\"meaning\": [1, 0], \"message\": []}",
        NULL);
    assert_same_language(
        plain,
        "{\"meaning\": {\"attribute_1\": \"red\", \"attribute_2\": false}, \"message\": [\"é\", "
        "\"b\"]}\n{\"meaning\": {\"attribute_2\": true, \"attribute_1\": \"red\"}, \"message\": [\"é\"]}\n"
        "{\"meaning\": {\"attribute_1\": \"blue\", \"attribute_2\": true}, \"message\": [\"b\", \"b\", "
        "\"c\"]}\n{\"meaning\": {\"attribute_1\": \"blue\", \"attribute_2\": false}, \"message\": []}\n",
        NULL);
    assert_same_language(
        plain,
        "{\"meaning\": [0, 0], \"message\": [1, 2, 0, 5]}\n{\"meaning\": [0, 1], \"message\": [1, 0, 0, 0]}\n"
        "{\"meaning\": [1, 1], \"message\": [2, 2, 3, 0]}\n{\"meaning\": [1, 0], \"message\": [0, 6, 1, "
        "0]}\n",
        "end_symbol=0");
}

static void assert_undefined(const char *corpus, const char *name, const char *reason, const char *setting) {
    write_text("corpus.jsonl", corpus);
    const outcome result = sabir_ok("analyze", "corpus.jsonl", "--json", setting);
    json_auto_t *results = parsed(result.out);
    assert_true(json_is_null(json_object_get(results, name)));
    assert_mentions(result.err, text("%s is null: %s", name, reason));
    assert_mentions(sabir_ok("analyze", "corpus.jsonl", setting).out, text("undefined: %s", reason));
}

#define ROW(meaning, message) "{\"meaning\": " meaning ", \"message\": " message "}\n"

static void an_undefined_value_is_null_with_its_reason(void **state) {
    (void)state;
    static const char silent[] = ROW("[0, 0]", "[]") ROW("[0, 1]", "[]") ROW("[1, 1]", "[]");
    static const char varied[] = ROW("[0, 0]", "[1, 2]") ROW("[0, 1]", "[2, 1]") ROW("[1, 1]", "[2, 1]");
    assert_undefined(silent, "topsim", "all messages are the same", NULL);
    assert_undefined(silent, "posdis", "all messages are the same", NULL);
    assert_undefined(silent, "word_entropy", "all messages are empty", NULL);
    assert_undefined(silent, "npmi", "all messages are empty", NULL);
    assert_undefined(varied, "bosdis", "all messages have the same words", NULL);
    assert_undefined(varied, "topsim", "a meaning of all zeros", "meaning_distance=cosine");
    assert_undefined(varied, "topsim", "3 distinct rows pass", "nodes.topsim.limit=2");
    assert_undefined(ROW("\"a\"", "[1]") ROW("\"b\"", "[2]"), "posdis", "it needs two or more attributes",
                     NULL);
    assert_undefined("[1, 2]\n[1]\n[3]\n", "mutual_information", "the messages have no meanings", NULL);
}

static void a_bad_file_is_refused_with_its_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"\n\n", "holds no messages"},
        {"[1]\n\n[2, 3", "bad.jsonl:3: column"},
        {"[[1, 2], [3]]\n", "bad.jsonl:1: each symbol"},
        {"[1]\n[null]\n", "not null"},
        {"{\"meaning\": [1]}\n", "no `message`"},
        {ROW("[1]", "\"a b\""), "must be an array"},
        {ROW("[1, 2]", "[1]") ROW("[1]", "[1]"), "bad.jsonl:2: the meaning has 1 attributes"},
        {ROW("[1]", "[1]") "[1]\n", "bad.jsonl:2: the meaning has 0 attributes"},
        {ROW("[[1]]", "[1]"), "not an array"},
        {ROW("{\"a\": 1}", "[1]") ROW("{\"b\": 1}", "[1]"), "no 'a'"},
        {ROW("{\"a\": 1}", "[1]") ROW("[1]", "[1]"), "one form"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_text("bad.jsonl", cases[i][0]);
        assert_refused(sabir("analyze", "bad.jsonl"), "bad.jsonl", cases[i][1]);
    }
    assert_refused(sabir("analyze", "missing.jsonl"), "missing.jsonl");
    assert_refused(sabir("analyze", "."), "directory");
    write_text("names.jsonl", ROW("[\"red\"]", "[1]"));
    assert_refused(sabir("analyze", "names.jsonl", "meaning_distance=euclidean"), "needs numbers", "'red'");
}

static void likely_slips_get_a_note(void **state) {
    (void)state;
    write_text("odd.jsonl", ROW("[\"red\", 1, 1]", "[1]") ROW("[\"Red \", \"n/a\", 2]", "[2]"));
    const char *notes = sabir_ok("analyze", "odd.jsonl").err;
    assert_mentions(notes, "look alike", "\"Red \"", "a word and a number", "n/a");
    assert_null(strstr(notes, "attribute_3"));
}

static void a_file_is_never_read_as_a_recipe(void **state) {
    (void)state;
    write_text(
        "corpus.yaml",
        "{\"plugin_path\": \".\", \"nodes\": {\"x\": {\"use\": \"metrics/none\"}}, \"message\": [1]}\n");
    json_auto_t *results = analyzed("corpus.yaml");
    assert_near(results, "messages", 1, 0);
}

static void a_run_and_its_corpus_give_the_same_values(void **state) {
    (void)state;
    sabir_ok("run", TINY_GAME, "end_symbol=true", "--steps=30", "stages.train.keep_every=10", TEST "every=10",
             "--out=run");
    json_auto_t *results = analyzed("run/messages.jsonl");
    for (const char *const *name =
             LIST("topsim", "posdis", "bosdis", "entropy", "mutual_information", "length", "npmi");
         *name; name++)
        assert_near(results, *name, final_metric("run", text("test/%s", *name)), 1e-6);

    sabir_ok("eval", "run/history/train-10", "--out=early");
    assert_true(same_bytes("early/messages.jsonl", "run/history/train-10/messages.jsonl"));
    assert_false(same_bytes("early/messages.jsonl", "run/messages.jsonl"));

    sabir_ok("eval", "run", "nodes.corpus.bare=true", "--out=bare");
    assert_int_equal(read_text("bare/messages.jsonl")[0], '[');
    json_auto_t *bare = analyzed("bare/messages.jsonl");
    assert_near(bare, "entropy", final_metric("run", "test/entropy"), 1e-6);
}

static void a_dump_holds_each_episode_with_its_own_candidates(void **state) {
    (void)state;
    sabir_ok("run", RECIPES "symbolic/discrimination.yaml", "--steps=0", "nodes.speaker.end_symbol=true",
             "nodes.dump={use: metrics/episodes, episodes: 130, in: {wires: [game.meaning, game.candidates, "
             "listener, game.guess, game.reward, speaker]}}",
             TEST "metrics=[dump, corpus]", TEST "final_episodes=150", "--out=run");
    g_auto(GStrv) lines = g_strsplit(read_text("run/episodes.jsonl"), "\n", 0);
    g_auto(GStrv) corpus = g_strsplit(read_text("run/messages.jsonl"), "\n", 0);
    assert_int_equal(g_strv_length(lines), 130 + 1);
    for (int i = 0; i < 130; i++) {
        json_auto_t *episode = parsed(lines[i]), *said = parsed(corpus[i]);
        const json_t *scores = json_object_get(episode, "listener.scores"),
                     *guess = json_object_get(episode, "game.guess");
        size_t best = 0;
        for (size_t seat = 0; seat < json_array_size(scores); seat++)
            best =
                json_real_value(json_array_get(scores, seat)) > json_real_value(json_array_get(scores, best))
                    ? seat
                    : best;
        assert_near(episode, "episode", i, 0);
        assert_true(json_equal(guess, json_array_get(json_object_get(episode, "game.candidates"), best)));
        assert_near(episode, "game.reward", json_equal(guess, json_object_get(episode, "game.meaning")), 0);
        assert_true(
            json_equal(json_object_get(episode, "speaker.message"), json_object_get(said, "message")));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(the_values_are_those_of_egg),
        PRODUCT_TEST(every_metric_and_distance_agrees_with_scipy),
        PRODUCT_TEST(the_form_of_a_file_changes_nothing),
        PRODUCT_TEST(an_undefined_value_is_null_with_its_reason),
        PRODUCT_TEST(a_bad_file_is_refused_with_its_line),
        PRODUCT_TEST(likely_slips_get_a_note),
        PRODUCT_TEST(a_file_is_never_read_as_a_recipe),
        PRODUCT_TEST(a_run_and_its_corpus_give_the_same_values),
        PRODUCT_TEST(a_dump_holds_each_episode_with_its_own_candidates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
