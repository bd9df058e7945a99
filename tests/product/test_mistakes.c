// A wrong recipe exits 2 before any work, naming the file, the line and the fix.
#include "harness.h"

#define TINY SOURCE_DIR "/tests/fixtures/tiny.yaml"

// `lines` start on line 2.
static void refuses(const char *lines, const char *const *mentions) {
    write_text("wrong.yaml", text("include: ['%s']\n%s\n", TINY, lines));
    expect_mentions(expect_status(sabir("run", "wrong.yaml", "--out", "run"), 2).err, mentions);
    assert_false(exists("run"));
}

static void unknown_names_get_the_nearest_valid_one(void **state) {
    (void)state;
    refuses("node: {}", LIST("wrong.yaml:2:", "did you mean 'nodes'"));
    refuses("nodes:\n  speaker:\n    lenght: 3",
            LIST("wrong.yaml:4:", "agents/speaker", "did you mean 'length'"));
    refuses("nodes:\n  speaker: {use: agents/speeker}",
            LIST("wrong.yaml:3:", "did you mean 'agents/speaker'"));
    refuses("nodes:\n  speaker: {use: mine/own}", LIST("wrong.yaml:3:", "plugin_path"));
    refuses("nodes:\n  speeker: {length: 3}", LIST("wrong.yaml:3:", "did you mean 'speaker'"));
    refuses("nodes:\n  ears: {in: {mesage: speaker}}", LIST("wrong.yaml:3:", "did you mean 'message'"));
    refuses("nodes:\n  ears: {in: {message: speakr}}", LIST("wrong.yaml:3:", "did you mean 'speaker'"));
    refuses("nodes:\n  eyes: {in: {input: game.targt}}", LIST("wrong.yaml:3:", "did you mean 'target'"));
    refuses("nodes:\n  data: {split_seed: $split_sed}", LIST("wrong.yaml:3:", "did you mean 'split_seed'"));
    refuses("stages:\n  train: {step: 3}", LIST("wrong.yaml:3:", "did you mean 'steps'"));
}

static void bad_values_get_what_is_allowed(void **state) {
    (void)state;
    refuses("nodes:\n  speaker: {length: 0}", LIST("wrong.yaml:3:", "from 1 to"));
    refuses("nodes:\n  speaker: {length: 2.5}", LIST("wrong.yaml:3:", "whole number"));
    refuses("nodes:\n  speaker: {length: [2]}", LIST("wrong.yaml:3:", "single value"));
    refuses("nodes:\n  speaker: {cell: transformer}", LIST("wrong.yaml:3:", "rnn, gru, lstm"));
    refuses("nodes:\n  eyes: {batch_norm: maybe}", LIST("wrong.yaml:3:", "true or false"));
    refuses("nodes:\n  listener: {scale: nan}", LIST("wrong.yaml:3:", "number"));
    refuses("nodes:\n  listener: {scale: [9: 1, 3: 2]}", LIST("wrong.yaml:3:", "rising order"));
    refuses("nodes:\n  game: {candidates: 21}", LIST("wrong.yaml:3:", "'test'", "there are 20"));
    refuses("nodes:\n  speaker:\n    length: 2\n    length: 3", LIST("wrong.yaml:5:", "twice", "line 4"));
    refuses("nodes:\n\tspeaker: {}", LIST("wrong.yaml:3:", "not valid YAML", "not tabs"));
    refuses("nodes:\n  speaker:\n    length:\u00A03\n    hidden: 4", LIST("wrong.yaml:5:", "no-break space"));
    refuses("nodes:\n  speaker: {length:\u00A03}", LIST("wrong.yaml:3:", "no-break space"));
    refuses("```", LIST("wrong.yaml:2:", "remove the ``` lines"));
    refuses("vars: {split_seed: $split_seed}", LIST("wrong.yaml:2:", "itself"));
}

static void bad_wires_name_both_ends(void **state) {
    (void)state;
    refuses("nodes:\n  ears: {in: {message: eyes}}",
            LIST("wrong.yaml:3:", "ears.message takes symbols", "eyes.features gives reals [16]"));
    refuses("nodes:\n  game: {in: {scores: ears}}",
            LIST("wrong.yaml:3:", "game.scores takes reals [4]", "ears.meaning gives reals [16]"));
    refuses("nodes:\n  listener: {in: {meaning: looks}}", LIST("wrong.yaml:3:", "listener.meaning", "pool"));
    refuses("nodes:\n  ears: {in: {message: null}}", LIST("ears needs its input 'message'"));
    refuses("nodes:\n  eyes: {in: {input: ears}}",
            LIST(".yaml:", "loop", "ears -> eyes -> speaker -> ears", "previous"));
    refuses("nodes:\n  eyes: {in: {input: game.reward}}", LIST("wrong.yaml:3:", "loop"));
    refuses("stages:\n  train: {evaluate: {test: {set: {nodes.speaker.hidden: 3}}}}",
            LIST("speaker.project.weight", "[16, 3]", "[16, 16]"));
    refuses("stages:\n  train: {learners: {both: {trains: [speaker, topsim]}}}",
            LIST("wrong.yaml:3:", "topsim is trained, but nothing"));
}

static void includes_cannot_loop_or_be_missing(void **state) {
    (void)state;
    write_text("a.yaml", "include: [parts/b.yaml]\n");
    write_text("parts/b.yaml", "\ninclude: [../a.yaml]\n");
    assert_refused(sabir("check", "a.yaml"), "parts/b.yaml:2:", "loop", "a.yaml -> parts/b.yaml -> ");
    write_text("a.yaml", "include: [gone.yaml]\n");
    assert_refused(sabir("check", "a.yaml"), "a.yaml:1:", "gone.yaml");
}

static void the_command_line_is_checked_too(void **state) {
    (void)state;
    assert_refused(sabir("check", TINY, "split_sed=1"), "split_sed=1", "did you mean 'split_seed'");
    assert_refused(sabir("check", TINY, "speaker.length=1"), "did you mean 'nodes.speaker.length'");
    assert_refused(sabir("check", TINY, "nodes.speaker.length=x"), "nodes.speaker.length=x", "whole number");
    assert_refused(sabir("check", TINY, "stages.trian.steps=3"), "did you mean 'train'");
    assert_refused(sabir("check", TINY, "seed"), "KEY=VALUE");
    assert_refused(sabir("run", TINY, "--threads", "0"), "--threads");
    assert_refused(sabir("run", TINY, "--fast"), "--fast");
    assert_refused(sabir("rnu", TINY), "did you mean 'run'");
    assert_refused(sabir("resume", "."), "not a run folder");
}

static void a_foreign_library_is_refused(void **state) {
    (void)state;
    write_text("mine/agents/speaker.so", "not a library");
    refuses("plugin_path: [mine]", LIST("mine/agents/speaker.so", "rebuild"));
    g_autoptr(GFile) link = g_file_new_for_path("other/agents/speaker.so");
    g_mkdir_with_parents("other/agents", 0777);
    assert_true(g_file_make_symbolic_link(link, BUILD_DIR "/lib/libsabir_nn.so", NULL, NULL));
    refuses("plugin_path: [other]", LIST("not a Sabir plugin"));
}

static void a_node_that_cannot_learn_is_named(void **state) {
    (void)state;
    assert_refused(sabir("run", TINY, "stages.train.learners.both.in={loss: null, reward: game.reward}"),
                   "passes no gradient");
    assert_refused(
        sabir("run", TINY, "stages.train.learners.both.trains=[ears, listener, looks]",
              "stages.train.learners.other={use: algos/bptt, trains: [speaker, eyes], minimise: {looks: 1}}"),
        "no gradient of 'other' reaches speaker");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(unknown_names_get_the_nearest_valid_one),
        PRODUCT_TEST(bad_values_get_what_is_allowed),
        PRODUCT_TEST(bad_wires_name_both_ends),
        PRODUCT_TEST(includes_cannot_loop_or_be_missing),
        PRODUCT_TEST(the_command_line_is_checked_too),
        PRODUCT_TEST(a_foreign_library_is_refused),
        PRODUCT_TEST(a_node_that_cannot_learn_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
