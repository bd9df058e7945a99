// The particle recipes, as a user runs them.
#include "harness.h"

#define PARTICLES RECIPES "particles/"
#define FAST PARTICLES "fast.yaml"
#define FEW_TESTS "stages.train.evaluate.test={every: 0, final_episodes: 2000}"

static void assert_chance(const char *folder, const char *name) {
    assert_float_equal(final_metric(folder, name), 1 / 3.0, 0.03);
}

static void words_emerge_and_carry_the_goal(void **state) {
    (void)state;
    if (SANITIZED)
        skip(); // it would take minutes, and the other tests run the same code
    sabir_ok("run", FAST, FEW_TESTS, "seed=100", "--steps=800", "--threads=1", "--out=run");
    assert_true(final_metric("run", "test/right_landmark") > 0.8);
    assert_chance("run", "muted/right_landmark");
    assert_chance("run", "shuffled/right_landmark");
    assert_mentions(read_text("run/report.html"), "class='strip'", "Lexicon", "\u201clandmark ");

    sabir_ok("eval", "run", "speech=false", "--out=silent");
    assert_chance("silent", "test/right_landmark");
    assert_true(final_metric("silent", "test/active_words") == 0);
}

static void one_set_of_weights_plays_in_unseen_worlds(void **state) {
    (void)state;
    sabir_ok("run", PARTICLES "unseen.yaml", FEW_TESTS, "nodes.policy.hidden=4", "--steps=1", "--out=run");
    assert_float_equal(final_metric("run", "distractors/at_distractor"), 2 / 5.0, 0.03);
    assert_chance("run", "more_agents/right_landmark");
    assert_in_range(100 * final_metric("run", "conflicts/at_middle"), 1, 60);
    assert_in_range(100 * final_metric("run", "twin_landmarks/at_middle"), 1, 60);
}

static void every_world_checks_with_and_without_speech(void **state) {
    (void)state;
    for (const char *const *recipe = LIST(FAST, PARTICLES "paper.yaml"); *recipe; recipe++)
        for (const char *const *world = LIST("world=1x1x3", "world=1x2x3", "world=3x3x3"); *world; world++)
            for (const char *const *speech = LIST("speech=true", "speech=false"); *speech; speech++)
                sabir_ok("check", *recipe, *world, *speech);
    sabir_ok("check", PARTICLES "pointing.yaml", "cue=[]");
    sabir_ok("check", PARTICLES "pushing.yaml", "cue=0");
}

static void mistakes_are_refused(void **state) {
    (void)state;
    assert_refused(sabir("check", FAST, "nodes.world.agents=[]"), "`agents` needs at least one");
    assert_refused(sabir("check", FAST, "nodes.world.held_out=[red fly blue]"), "'red fly blue' is not");
    assert_refused(sabir("check", FAST, "nodes.world={landmarks: [1], held_out: [blue go_to red]}"),
                   "no goal is left for a blue agent");
    assert_refused(sabir("check", FAST, "nodes.world={landmark_colours: 7, distractors: 1}"), "none is left");
    assert_refused(sabir("check", FAST, "nodes.channel.with=20"), "from 0 to 19");
    assert_refused(sabir("check", FAST, "nodes.policy.in.goal=world.entities"), "`goal` needs 2 axes");
    assert_refused(sabir("check", PARTICLES "paper.yaml", "nodes.channel={use: agents/reader}"),
                   "needs fixed sizes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(words_emerge_and_carry_the_goal),
        PRODUCT_TEST(one_set_of_weights_plays_in_unseen_worlds),
        PRODUCT_TEST(every_world_checks_with_and_without_speech),
        PRODUCT_TEST(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
