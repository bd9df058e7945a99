// Running, stopping, resuming and testing again, and what each leaves in the run folder.
#include "harness.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define TINY SOURCE_DIR "/tests/fixtures/tiny.yaml"
#define LEARNER "stages.train.learners.both."

static const char *status_of(const char *folder) {
    return json_string_value(json_object_get(summary_of(folder), "status"));
}

static void assert_same_run(const char *a, const char *b) {
    assert_true(same_bytes(text("%s/checkpoint.safetensors", a), text("%s/checkpoint.safetensors", b)));
    assert_true(same_bytes(text("%s/messages.jsonl", a), text("%s/messages.jsonl", b)));
    assert_string_equal(metrics_without_times(a), metrics_without_times(b));
}

static void the_shipped_recipes_fill_a_run_folder(void **state) {
    (void)state;
    for (const char *const *name = LIST("paper", "fast"); *name; name++) {
        const outcome result =
            sabir_ok("run", text(RECIPES "referential/%s.yaml", *name), "--steps", "2",
                     "stages.train.evaluate.own_dataset={final_episodes: 40, log: {accuracy: game.reward}}",
                     "--out", *name, "dataset=variation", "stages.train.log_every=1",
                     "stages.train.evaluate={test: {final_episodes: 20}, among_all: "
                     "{final_episodes: 3}, swapped: {final_episodes: 5}}");
        assert_mentions(result.out, "test/accuracy", "test/topsim", "among_all/accuracy", "swapped/accuracy",
                        "circle", text("%s/report.html", *name));
        assert_string_equal(status_of(*name), "done");
        assert_mentions(read_text(text("%s/metrics.csv", *name)), "stage,step,seconds,name,value\ntrain,1,",
                        ",train/accuracy,");
        assert_mentions(read_text(text("%s/recipe.yaml", *name)), "dataset: variation", "steps: 2\n",
                        "beta1: 0.9");
        assert_mentions(read_text(text("%s/messages.jsonl", *name)), "\"meaning\"", "\"message\"");
        assert_mentions(read_text(text("%s/report.html", *name)), "<svg", "data:image/png");
    }
    sabir_ok("eval", "fast", "dataset=fixed", "--out", "fixed");
    assert_false(same_bytes("fast/figures.json", "fixed/figures.json"));
}

// Chance is 25%.
static void every_estimator_learns(void **state) {
    (void)state;
    static const char *const learners[] = {
        "{symbols: straight_through}",
        "{symbols: relaxed, temperature: [0: 1, 100%: 0.3]}",
        "{use: algos/reinforce, baseline: batch_mean}",
        "{use: algos/reinforce, baseline: running_mean}",
        "{use: algos/reinforce, baseline: leave_one_out}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(learners); i++) {
        const char *out = text("run%zu", i);
        sabir_ok("run", TINY, text("stages.train.learners.both=%s", learners[i]), "--steps", "600",
                 "--threads", "1", "--out", out, "nodes.game.batch=16",
                 "stages.train.evaluate.test={episodes: 400, set: {nodes.data.split: train}}");
        if (final_metric(out, "test/accuracy") < 0.55)
            fail_msg("%s reached only %g", learners[i], final_metric(out, "test/accuracy"));
    }
}

static void the_saved_recipe_reruns_the_run(void **state) {
    (void)state;
    sabir_ok("run", TINY, "seed=3", "nodes.speaker.cell=gru", "--steps", "9", "--out", "first");
    sabir_ok("run", "first/recipe.yaml", "--out", "again");
    assert_same_run("first", "again");
    assert_true(same_bytes("first/recipe.yaml", "again/recipe.yaml"));
    sabir_ok("run", "first/recipe.yaml", "seed=4", "--out", "other");
    assert_false(same_bytes("first/messages.jsonl", "other/messages.jsonl"));
}

static void evaluations_do_not_disturb_training(void **state) {
    (void)state;
    sabir_ok("run", TINY, "--out", "plain");
    sabir_ok("run", TINY, "stages.train.evaluate.test={every: 3, metrics: [topsim, accuracy, corpus]}",
             "--out", "watched");
    assert_true(same_bytes("plain/messages.jsonl", "watched/messages.jsonl"));
    assert_true(final_metric("plain", "train/loss") == final_metric("watched", "train/loss"));
}

static void two_metrics_of_one_kind_both_count(void **state) {
    (void)state;
    sabir_ok("run", TINY,
             "nodes.perfect={use: metrics/accuracy, in: {meaning: game.meaning, guess: game.meaning}}",
             "stages.train.evaluate.test.metrics=[accuracy, perfect]", "--out", "run");
    assert_true(final_metric("run", "test/accuracy") < 1);
    assert_true(final_metric("run", "test/perfect.accuracy") == 1);
}

static void a_lone_wire_survives_a_change_of_plugin(void **state) {
    (void)state;
    sabir_ok("run", TINY, "nodes.eyes.use=agents/alexnet", "--steps", "2", "--out", "first");
    assert_mentions(read_text("first/recipe.yaml"), "image: game.target");
    sabir_ok("run", TINY, "stages.train.set.nodes.eyes.use=agents/alexnet", "--steps", "2", "--out",
             "second");
    sabir_ok("run", "second/recipe.yaml", "--out", "again");
    assert_same_run("first", "again");
}

static void a_run_is_never_overwritten(void **state) {
    (void)state;
    sabir_ok("run", TINY, "--out", "run");
    const char *before = read_text("run/metrics.csv");
    assert_refused(sabir("run", TINY, "seed=1", "--out", "run"), "already holds a run");
    assert_refused(sabir("eval", "run", "--out", "run"), "already holds a run");
    sabir_ok("resume", "run");
    assert_string_equal(before, read_text("run/metrics.csv"));
    assert_string_not_equal(strstr(sabir_ok("run", TINY).out, "runs/"),
                            strstr(sabir_ok("run", TINY).out, "runs/"));
}

static void a_resumed_run_ends_with_the_same_bytes(void **state) {
    (void)state;
    write_text(
        "long.yaml",
        "include: ['" TINY "']\n"
        "stages:\n"
        "  train: {steps: 1500, checkpoint_seconds: 0.02, learners: {both: {use: algos/reinforce, baseline: "
        "running_mean}}}\n"
        "  more:\n"
        "    steps: 1500\n"
        "    reset: [ears]\n"
        "    learners: {relearning: {use: algos/bptt, trains: [ears], in: {loss: game.cross_entropy}}}\n");
    sabir_ok("run", "long.yaml", "--out", "whole");
    const size_t total = metrics_size("whole");

    const outcome stopped =
        interrupt(start_sabir(LIST("run", "long.yaml", "--out", "broken")), "broken", total / 20, SIGINT);
    assert_mentions(expect_status(stopped, 1).err, "sabir resume");
    assert_string_equal(status_of("broken"), "stopped");
    interrupt(start_sabir(LIST("resume", "broken")), "broken", total / 4, SIGTERM);
    interrupt(start_sabir(LIST("resume", "broken")), "broken", total / 2, SIGKILL);
    interrupt(start_sabir(LIST("resume", "broken")), "broken", total * 9 / 10, SIGKILL);
    sabir_ok("resume", "broken");
    assert_string_equal(status_of("broken"), "done");
    assert_same_run("whole", "broken");
}

static void a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(void **state) {
    (void)state;
    const outcome result = sabir("run", TINY, LEARNER "rate=[0: 1e-3, 9: 1e-3, 10: 1e30]",
                                 "stages.train.checkpoint_seconds=0", "--out", "run");
    assert_mentions(expect_status(result, 1).err, "not finite", "node '", "last good state, from step 1");
    assert_string_equal(status_of("run"), "failed");
    sabir_ok("eval", "run", "--out", "tested");
}

static void eval_repeats_the_test_or_changes_it(void **state) {
    (void)state;
    sabir_ok("run", TINY, "--out", "run");
    sabir_ok("eval", "run", "--out", "same");
    assert_true(same_bytes("run/messages.jsonl", "same/messages.jsonl"));
    assert_true(final_metric("run", "test/accuracy") == final_metric("same", "test/accuracy"));

    sabir_ok("eval", "run", "nodes.data.split=train", "--out", "seen");
    assert_false(same_bytes("run/messages.jsonl", "seen/messages.jsonl"));
    assert_mentions(sabir_ok("eval", "run", "stages.train.evaluate.test.metrics=[topsim]", "seed=5").out,
                    "test/topsim");
    assert_refused(sabir("eval", "run", "split_seed=5"), "another split", "other_split=true");
    sabir_ok("eval", "run", "split_seed=5", "stages.train.load.run.other_split=true");
    assert_refused(sabir("eval", "run", "nodes.ears.hidden=5"), "ears.cell.input_weight", "[6, 64]",
                   "[6, 20]");
}

static void a_damaged_folder_is_named_and_left_alone(void **state) {
    (void)state;
    sabir_ok("run", TINY, "--out", "run");
    const char *metrics = read_text("run/metrics.csv");
    assert_int_equal(truncate("run/checkpoint.safetensors", 30000), 0);
    assert_refused(sabir("resume", "run"), "checkpoint.safetensors is damaged");
    assert_int_equal(truncate("run/checkpoint.safetensors", 5), 0);
    assert_refused(sabir("eval", "run"), "checkpoint.safetensors is damaged");
    assert_int_equal(remove("run/checkpoint.safetensors"), 0);
    assert_refused(sabir("resume", "run"), "no checkpoint.safetensors");
    assert_string_equal(metrics, read_text("run/metrics.csv"));
}

static void includes_count_once_and_take_vars(void **state) {
    (void)state;
    write_text("parts/long.yaml", "include: ['" TINY "']\nnodes: {speaker: {length: 5}}\n");
    write_text("parts/wide.yaml",
               "\xEF\xBB\xBFinclude: ['" TINY "']\r\nnodes: {speaker: {vocabulary: 9}}\r\n");
    write_text("parts/plain.yaml", "{}");
    write_text("both.yaml", "vars: {second: plain}\ninclude: [parts/long.yaml, parts/$second.yaml]\n");
    assert_mentions(sabir_ok("check", "both.yaml").out, "symbols [5] from a vocabulary of 6");
    assert_mentions(sabir_ok("check", "both.yaml", "second=wide").out, "symbols [5] from a vocabulary of 9");
    assert_refused(sabir("check", "both.yaml", "second=wid"), "both.yaml:2:", "did you mean 'wide'");
    sabir_ok("run", "both.yaml", "--out", "run");
    assert_refused(sabir("run", "run/recipe.yaml", "second=wide"), "would change nothing");
}

static void plugins_describe_themselves(void **state) {
    (void)state;
    assert_mentions(sabir_ok("plugins").out, "envs/shapes", "algos/reinforce");
    assert_mentions(sabir_ok("plugins", "agents/speaker").out, "vocabulary: 5", "rnn, gru, lstm",
                    "message: symbols");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(the_shipped_recipes_fill_a_run_folder),
        PRODUCT_TEST(every_estimator_learns),
        PRODUCT_TEST(the_saved_recipe_reruns_the_run),
        PRODUCT_TEST(evaluations_do_not_disturb_training),
        PRODUCT_TEST(two_metrics_of_one_kind_both_count),
        PRODUCT_TEST(a_lone_wire_survives_a_change_of_plugin),
        PRODUCT_TEST(a_run_is_never_overwritten),
        PRODUCT_TEST(a_resumed_run_ends_with_the_same_bytes),
        PRODUCT_TEST(a_loss_that_is_not_finite_keeps_the_last_good_checkpoint),
        PRODUCT_TEST(eval_repeats_the_test_or_changes_it),
        PRODUCT_TEST(a_damaged_folder_is_named_and_left_alone),
        PRODUCT_TEST(includes_count_once_and_take_vars),
        PRODUCT_TEST(plugins_describe_themselves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
