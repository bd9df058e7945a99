// The reconstruction game, lengths, noise and populations, as a user sees them.
#include "harness.h"

#include <math.h>
#include <string.h>

#define SMALL                                                                                                \
    "attributes=2", "values=4", "nodes.speaker.hidden=16", "nodes.ears.hidden=16", "nodes.speaker.length=3", \
        "nodes.game.batch=32", "stages.train.learners.both.rate=1e-2", "nodes.data.split=all",               \
        "stages.train.evaluate.test.set={nodes.data.split: all}",                                            \
        "stages.train.learners.both.weight_decay=0"
#define RECONSTRUCTION RECIPES "symbolic/reconstruction.yaml", SMALL
#define POPULATION RECIPES "symbolic/population.yaml", SMALL

static const char *const estimators[] = {"estimator=gumbel", "estimator=reinforce"};

static void assert_between(const char *folder, const char *name, double low, double high) {
    const double value = final_metric(folder, name);
    if (!(value >= low && value <= high))
        fail_msg("%s of %s is %g, not within %g to %g", name, folder, value, low, high);
}

// Chance is 1 in 16.
static void both_estimators_teach_every_cell(void **state) {
    (void)state;
    for (const char *const *cell = LIST("rnn", "gru", "lstm"); *cell; cell++) {
        for (int i = 0; i < 2; i++) {
            const char *folder = text("%s%d", *cell, i);
            sabir_ok("run", RECONSTRUCTION, estimators[i], text("nodes.speaker.cell=%s", *cell),
                     text("nodes.ears.cell=%s", *cell), "end_symbol=true", "nodes.speaker.embedding=8",
                     "nodes.ears.embedding=8", "--steps=1500", "--out", folder);
            // Agents this small settle anywhere from 0.5 up. One attribute alone would give 0.25.
            assert_between(folder, "test/accuracy", 0.35, 1);
            assert_between(folder, "test/messages", 16, 16);
            assert_between(folder, "test/meaning_entropy", 4 - 1e-6, 4 + 1e-6); // so each item came once
        }
    }
}

static void a_length_cost_moves_the_length_under_both_estimators(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        sabir_ok("run", RECONSTRUCTION, estimators[i], "end_symbol=true", "length_cost=3", "--steps=300",
                 "--out", text("dear%d", i));
        sabir_ok("run", RECONSTRUCTION, estimators[i], "end_symbol=true", "length_cost=-3", "--steps=300",
                 "--out", text("paid%d", i));
        assert_between(text("dear%d", i), "test/length", 0, 0);
        assert_between(text("paid%d", i), "test/length", 3, 3);
    }
}

static void a_message_of_length_one_is_a_word_and_not_a_forced_end(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        sabir_ok("run", RECONSTRUCTION, estimators[i], "attributes=1", "end_symbol=true",
                 "nodes.speaker.length=1", "--steps=300", "--out", text("run%d", i));
        assert_between(text("run%d", i), "test/accuracy", 0.75, 1);
    }
}

static void a_temperature_of_zero_gives_no_nan(void **state) {
    (void)state;
    sabir_ok("run", RECONSTRUCTION, "end_symbol=true", "length_cost=0.01",
             "stages.train.learners.both.temperature=[0: 1, 10: 0]", "--steps=30", "--out=run");
    assert_between("run", "train/loss", 0, 3);
}

static void without_a_speaker_it_classifies_combinations(void **state) {
    (void)state;
    sabir_ok("run", RECONSTRUCTION, "nodes.game.predict=combination",
             "nodes.listener.in.features=game.target", "stages.train.learners.both.trains=[listener]",
             "--steps=200", "--out=run");
    assert_between("run", "test/accuracy", 1, 1);
}

static void noise_costs_accuracy_and_leaves_lengths_alone(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        const char *run = text("run%d", i), *deaf = text("deaf%d", i);
        sabir_ok("run", RECIPES "symbolic/noisy.yaml", SMALL, estimators[i % 2],
                 i / 2 ? "end_symbol=true" : "end_symbol=false",
                 "stages.train.evaluate.quiet.set={nodes.data.split: all}", "--steps=500", "--out", run);
        assert_between(run, "quiet/accuracy", 0.6, 1);
        sabir_ok("eval", run, "noise=1", "speech=channel", "--out", deaf);
        assert_between(deaf, "test/accuracy", 0, 0.35);
        assert_between(deaf, "test/length", final_metric(run, "test/length"),
                       final_metric(run, "test/length"));
    }
}

static void a_population_converges_where_strangers_do_not(void **state) {
    (void)state;
    sabir_ok("run", POPULATION, "size=2", "--steps=1200", "--out=community");
    sabir_ok("run", POPULATION, "size=2", "pairing=speakers", "--steps=1200", "--out=strangers");
    assert_between("community", "test/cross_play", 0.6, 1);
    assert_between("strangers", "test/self_play", 0.6, 1);
    assert_between("strangers", "test/cross_play", 0, 0.3);
    assert_true(final_metric("community", "test/word_agreement") >
                final_metric("strangers", "test/word_agreement"));
}

enum { MEMBERS = 3, ITEMS = 16 };

static int member_at(const json_t *episode, const char *key) {
    return (int)json_integer_value(json_array_get(json_object_get(episode, key), 0));
}

// Counts the positions where both have one word, and those where either has any.
static void compare_words(const json_t *a, const json_t *b, double *same, double *positions) {
    for (size_t i = 0; i < MAX(json_array_size(a), json_array_size(b)); i++, ++*positions)
        *same += json_equal(json_array_get(a, i), json_array_get(b, i));
}

static void agreement_and_cross_play_follow_from_the_episodes(void **state) {
    (void)state;
    sabir_ok("run", POPULATION, "end_symbol=true", "length_cost=0.2", "nodes.speaker.vocabulary=3",
             "nodes.game.batch=7",
             "nodes.dump={use: metrics/episodes, in: {wires: [speakers, listeners, speaker, game.reward]}}",
             "stages.train.evaluate.test.metrics=[agreement, cross_play, dump]", "--steps=400", "--out=run");
    g_auto(GStrv) lines = g_strsplit(read_text("run/episodes.jsonl"), "\n", 0);
    assert_int_equal(g_strv_length(lines), MEMBERS * MEMBERS * ITEMS + 1);
    json_auto_t *episodes = json_array();
    const json_t *said[ITEMS][MEMBERS] = {0};
    double cross = 0, same = 0, same_words = 0, positions = 0;
    for (char **line = lines; **line; line++) {
        json_t *episode = json_loads(*line, 0, NULL);
        json_array_append_new(episodes, episode);
        const int speaker = member_at(episode, "speakers.member");
        said[json_integer_value(json_object_get(episode, "episode"))][speaker] =
            json_object_get(episode, "speaker.message");
        if (speaker != member_at(episode, "listeners.member"))
            cross += json_real_value(json_object_get(episode, "game.reward"));
    }
    for (int i = 0; i < ITEMS * MEMBERS; i++) {
        const json_t *a = said[i / MEMBERS][i % MEMBERS], *b = said[i / MEMBERS][(i + 1) % MEMBERS];
        same += json_equal(a, b);
        compare_words(a, b, &same_words, &positions);
    }
    assert_true(cross > 0 && same > 0 && same < ITEMS * MEMBERS);
    assert_true(fabs(final_metric("run", "test/cross_play") - cross / (ITEMS * MEMBERS * (MEMBERS - 1))) <
                1e-9);
    assert_true(fabs(final_metric("run", "test/agreement") - same / (ITEMS * MEMBERS)) < 1e-6);
    assert_true(fabs(final_metric("run", "test/word_agreement") - same_words / positions) < 1e-6);
}

static void a_population_resumes_with_the_same_bytes(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        const char *whole = text("whole%d", i), *broken = text("broken%d", i);
        for (const char *const *folder = LIST(whole, broken); *folder; folder++)
            sabir_ok("run", POPULATION, estimators[i], "nodes.listeners.reset_every=7",
                     "nodes.speakers={reset_every: 11, reset: random}", "stages.train.keep_every=25",
                     "--steps=60", "--out", *folder);
        assert_int_equal(rename(text("%s/history/train-25/checkpoint.safetensors", broken),
                                text("%s/checkpoint.safetensors", broken)),
                         0);
        assert_int_equal(remove(text("%s/summary.json", broken)), 0);
        sabir_ok("resume", broken);
        assert_true(
            same_bytes(text("%s/checkpoint.safetensors", whole), text("%s/checkpoint.safetensors", broken)));
        assert_string_equal(metrics_without_times(whole), metrics_without_times(broken));
    }
}

static void a_misused_population_is_refused(void **state) {
    (void)state;
    assert_refused(sabir("check", POPULATION, "nodes.speaker.population=speekers"),
                   "did you mean 'speakers'");
    assert_refused(sabir("check", POPULATION, "nodes.speaker.population=ears"), "is not a population");
    assert_refused(sabir("check", POPULATION, "nodes.game.population=speakers"), "is not an agent");
    assert_refused(sabir("check", POPULATION, "nodes.speakers.population=speakers"), "is not an agent");
    assert_refused(sabir("check", POPULATION, "nodes.speakers.tested=3"), "from 0 to 2");
    assert_refused(sabir("check", POPULATION, "nodes.cross_play.in.speaker=game.meaning"),
                   "wire it to a population");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(both_estimators_teach_every_cell),
        PRODUCT_TEST(a_length_cost_moves_the_length_under_both_estimators),
        PRODUCT_TEST(a_message_of_length_one_is_a_word_and_not_a_forced_end),
        PRODUCT_TEST(a_temperature_of_zero_gives_no_nan),
        PRODUCT_TEST(without_a_speaker_it_classifies_combinations),
        PRODUCT_TEST(noise_costs_accuracy_and_leaves_lengths_alone),
        PRODUCT_TEST(a_population_converges_where_strangers_do_not),
        PRODUCT_TEST(agreement_and_cross_play_follow_from_the_episodes),
        PRODUCT_TEST(a_population_resumes_with_the_same_bytes),
        PRODUCT_TEST(a_misused_population_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
