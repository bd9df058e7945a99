// Object Placement, pre-training and transfer, as a user runs them.
#include "harness.h"

#include <signal.h>

#define STATE RECIPES "placement/state.yaml"
#define LANGUAGE RECIPES "placement/language.yaml"
#define WALK SOURCE_DIR "/tests/fixtures/walk.yaml", "plugin_path=" BUILD_DIR "/tests/lib"
#define LISTENING "stages.train.learners.listening."
#define LEARNING "stages.train.learners.learning."
#define SMALL "nodes.data.side=32", "--threads=1"
#define SHORT_TEST "stages.train.evaluate.test.final_episodes=10"
#define SHORT_SHUFFLED "stages.train.evaluate.shuffled.episodes=10"
#define SHORT_PRETRAINING "stages.pretrain.evaluate.fresh_images.episodes=10"

static void make_speaker(void) {
    sabir_ok("run", RECIPES "referential/fast.yaml", SMALL, "--steps=1", "stages.train.evaluate=null",
             "--out=speaker");
}

static void every_method_runs(void **state) {
    (void)state;
    static const char *const methods[][3] = {
        {"state"},
        {"no-goal"},
        {"raw-pixel"},
        {"cnn-feature", SHORT_PRETRAINING},
        {"simclr-feature", SHORT_PRETRAINING},
        {"language", SHORT_SHUFFLED, "speaker=speaker"},
        {"rl-scratch", SHORT_SHUFFLED},
        {"rl-scratch-update", SHORT_SHUFFLED, "speaker=speaker"},
    };
    make_speaker();
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        const char *name = methods[i][0];
        sabir_ok("run", text(RECIPES "placement/%s.yaml", name), SMALL, "--steps=7", "--out", name,
                 SHORT_TEST, LISTENING "rollout=5", LISTENING "epochs=1", "stages.train.alternate=5",
                 methods[i][1], methods[i][2]);
        const double length = final_metric(name, "test/episode_length");
        assert_true(length >= 1 && length <= 20 && final_metric(name, "test/episode_reward") >= -0.2001);
        assert_mentions(read_text(text("%s/report.html", name)), "after step 1", "data:image/png",
                        "relation ");
    }
    assert_mentions(read_text("language/report.html"), "message: ");
    assert_true(final_metric("language", "shuffled/episode_length") >= 1);
    sabir_ok("eval", "language", "--out=again");
    assert_true(final_metric("again", "test/episode_length") ==
                final_metric("language", "test/episode_length"));
}

static void the_transfer_tests_run(void **state) {
    (void)state;
    make_speaker();
    for (const char *const *name = LIST("probe", "etl"); *name; name++) {
        sabir_ok("run", text(RECIPES "referential/%s.yaml", *name), SMALL, "--steps=2", "--out", *name,
                 "speaker=speaker", "nodes.labels.batch=8", SHORT_TEST,
                 "stages.control.evaluate.untrained.final_episodes=10");
        assert_true(final_metric(*name, "test/accuracy") <= 1 &&
                    final_metric(*name, "untrained/accuracy") <= 1);
    }
    sabir_ok("run", RECIPES "referential/simclr-game.yaml", SMALL, "--steps=2", "--out=game",
             SHORT_PRETRAINING, SHORT_TEST, "stages.train.evaluate.among_all=null",
             "stages.train.evaluate.swapped=null", "stages.train.evaluate.own_dataset=null");
    assert_true(final_metric("game", "test/accuracy") <= 1);
    assert_mentions(sabir_ok("check", RECIPES "referential/simclr-game.yaml").out,
                    "speaker_eyes: agents/alexnet, 53320 weights\n");
}

static void a_speaker_that_does_not_fit_is_refused(void **state) {
    (void)state;
    assert_refused(sabir("run", LANGUAGE, "seed=3"), "sabir run referential/fast seed=3 --out");
    make_speaker();
    assert_refused(sabir("run", LANGUAGE, SMALL, "speaker=speaker", "seed=3"), "another split");
    assert_refused(sabir("run", LANGUAGE, SMALL, "speaker=speaker", "nodes.speaker.hidden=9"),
                   "speaker.project.weight", "128]", "9]");
    assert_refused(sabir("run", LANGUAGE, SMALL, "speaker=speaker", "fast=false"), "speaker_eyes.norm.weight",
                   "partial=true");
    write_text("speaker/summary.json", "{\"status\": \"stopped\"}");
    assert_refused(sabir("run", LANGUAGE, SMALL, "speaker=speaker"), "has not finished", "sabir resume");
    sabir_ok("check", LANGUAGE, "nodes.data.side=32", "speaker=speaker",
             "stages.train.load.speaker.unfinished=true");
    assert_false(exists("runs"));
}

static void a_file_from_pytorch_is_checked(void **state) {
    (void)state;
    assert_refused(sabir("check", SOURCE_DIR "/tests/fixtures/modules.yaml",
                         "plugin_path=" BUILD_DIR "/tests/lib", "nodes.ears.hidden=7"),
                   "listener.cell.weight_ih_l0 is [18, 4]", "[21, 4] here, in PyTorch's layout");
}

static void what_ppo_cannot_do_is_refused(void **state) {
    (void)state;
    assert_refused(sabir("check", STATE, "nodes.policy.in.input=[world.grid, previous world.reward]"),
                   "the tick before");
    assert_refused(sabir("check", RECIPES "placement/rl-scratch.yaml", "stages.train.alternate=[]"),
                   "take turns");
    assert_refused(sabir("check", RECIPES "placement/rl-scratch.yaml", "stages.train.alternate=[1, 2, 3]"),
                   "2 learners");
    assert_refused(sabir("check", RECIPES "placement/raw-pixel.yaml", LISTENING "environments=999"),
                   "16 GiB");
    assert_refused(sabir("check", SOURCE_DIR "/tests/fixtures/tiny.yaml",
                         "stages.train.learners.both={use: algos/ppo, in: {loss: null, reward: game.reward, "
                         "value: game.reward}}"),
                   "end together");
    assert_refused(
        sabir("run", RECIPES "placement/rl-scratch.yaml", SMALL, LISTENING "trains=[speaker, ears, policy]"),
        "speaker chooses once an episode");
}

static void a_learners_defaults_go_with_its_plugin(void **state) {
    (void)state;
    sabir_ok("run", WALK, LEARNING "beta1=0.5", "--out=ppo");
    assert_mentions(read_text("ppo/recipe.yaml"), "rate: 3e-4", "max_norm: 0.5");
    sabir_ok("run", "ppo/recipe.yaml", LEARNING "use=algos/reinforce", LEARNING "in.value=null",
             "--out=changed");
    assert_mentions(read_text("changed/recipe.yaml"), "rate: 1e-3", "epsilon: 1e-8", "beta1: 0.5");
    assert_mentions(sabir_ok("plugins", "algos/ppo").out, "epsilon: 1e-5");
}

// At random, a walk takes 3.7 steps; the best takes 2, or with Gaussian strides 1.
static void each_kind_of_action_is_learnt(void **state) {
    (void)state;
    for (const char *const *kind = LIST("categorical", "multi_categorical", "gaussian"); *kind; kind++) {
        const char *actions = text("nodes.walk.actions=%s", *kind);
        sabir_ok("run", WALK, actions, "--steps=4000", LEARNING "environments=4", LEARNING "rollout=64",
                 LEARNING "rate=5e-3", "--out", *kind);
        assert_true(final_metric(*kind, "train/episode_length") < 2.2);
    }
    sabir_ok("run", WALK, LEARNING "use=algos/reinforce", LEARNING "in.value=null", LEARNING "rate=0.02",
             "stages.train.log_every=10", "--out=reinforce");
    assert_true(final_metric("reinforce", "train/episode_length") < 2.2);
}

static void guides_give_lines_and_the_steps_to_a_threshold(void **state) {
    (void)state;
    sabir_ok(
        "run", WALK, "--steps=4000", LEARNING "rollout=100", LEARNING "rate=2e-3", "--out=run",
        "stages.train.evaluate.test={every: 100, episodes: 200, set: {nodes.policy.act: sample}, log: {step: "
        "walk.reward}, guides: {episode_length: {below: 3, lines: {<best>: 2}}, episode_reward: {above: "
        "5}}}");
    int first = 0, step;
    double length;
    for (const char *line = read_text("run/metrics.csv"); !first && (line = strchr(line, '\n'));)
        if (sscanf(++line, "train,%d,%*f,test/episode_length,%lf", &step, &length) == 2 &&
            length < 3) // NOLINT(cert-err34-c)
            first = step;
    assert_in_range(first, 200, 3000);
    assert_true(final_metric("run", "test/steps_to_episode_length") == first);
    assert_mentions(read_text("run/report.html"), "&lt;best&gt; 2", "threshold 3", "it was never above 5");
    assert_null(strstr(sabir_ok("eval", "run").out, "steps_to"));
    assert_refused(sabir("check", STATE, "stages.train.evaluate.test.guides.episode_length.belw=3"), "below");
}

static void a_run_resumes_in_the_middle_of_episodes_and_turns(void **state) {
    (void)state;
    write_text("turns.yaml",
               "include: ['" RECIPES "placement/rl-scratch.yaml']\n"
               "nodes:\n"
               "  world: {batch: 2}\n"
               "  speaker: {hidden: 8, length: 2, in: {features: world.goal}}\n"
               "  ears: {hidden: 8}\n"
               "stages:\n"
               "  train:\n"
               "    {steps: 12000, log_every: 50, alternate: 60, checkpoint_seconds: 0.02, evaluate: null,\n"
               "     learners: {listening: {environments: 3, rollout: 7, epochs: 2}, speaking: {trains: "
               "[speaker]}}}\n");
    sabir_ok("run", "turns.yaml", "--out=whole");
    const size_t total = metrics_size("whole");
    expect_status(
        interrupt(start_sabir(LIST("run", "turns.yaml", "--out=broken")), "broken", total / 20, SIGINT), 1);
    interrupt(start_sabir(LIST("resume", "broken")), "broken", total / 3, SIGTERM);
    interrupt(start_sabir(LIST("resume", "broken")), "broken", total * 2 / 3, SIGKILL);
    sabir_ok("resume", "broken");
    assert_true(same_bytes("whole/checkpoint.safetensors", "broken/checkpoint.safetensors"));
    assert_string_equal(metrics_without_times("whole"), metrics_without_times("broken"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(every_method_runs),
        PRODUCT_TEST(the_transfer_tests_run),
        PRODUCT_TEST(a_speaker_that_does_not_fit_is_refused),
        PRODUCT_TEST(a_file_from_pytorch_is_checked),
        PRODUCT_TEST(what_ppo_cannot_do_is_refused),
        PRODUCT_TEST(a_learners_defaults_go_with_its_plugin),
        PRODUCT_TEST(each_kind_of_action_is_learnt),
        PRODUCT_TEST(guides_give_lines_and_the_steps_to_a_threshold),
        PRODUCT_TEST(a_run_resumes_in_the_middle_of_episodes_and_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
