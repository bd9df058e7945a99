// `sabir check` on a plugin: it finds each planted fault, and passes sound plugins.
#include "harness.h"

static void write_faulty_recipe(void) {
    write_text("recipe.yaml",
               "nodes:\n"
               "  data:  {use: envs/attributes, attributes: 2, values: 4, split: all}\n"
               "  game:  {use: envs/reconstruction, batch: 10, in: {source: data, scores: guess}}\n"
               "  eyes:  {use: agents/mlp, layers: [6], activation: tanh, in: {input: game.target}}\n"
               "  mine:  {use: agents/faulty, in: {input: eyes}}\n"
               "  guess: {use: agents/classifier, in: {features: mine}}\n"
               "stages:\n"
               "  train:\n"
               "    steps: 100\n"
               "    learners:\n"
               "      all: {use: algos/bptt, trains: [eyes, mine, guess], in: {loss: game.cross_entropy}}\n");
}

static void each_fault_is_found(void **state) {
    (void)state;
    static const struct {
        const char *fault, *place, *cause;
    } cases[] = {
        {"fixed_rows", "mine.features (agents/faulty)", "should be 7 rows"},
        {"writes_input", "eyes.features", "changed after it was sent"},
        {"not_finite", "mine.features (agents/faulty)", "holds nan"},
        {"bad_symbol", "mine.message (agents/faulty)", "row 6 is 2, and its type allows 0 to 1"},
        {"logits", "mine.message (agents/faulty)", "sum to 2"},
        {"global", "mine.features", "in a second run"},
        {"unset", "mine.features", "unset"},
        {"unsaved", "mine.features", "resumed from a checkpoint"},
        {"input_gradient", "of eyes.features", "finite differences"},
        {"gain_gradient", "of mine.gain", "finite differences"},
        {"half_gradient", "of eyes.features", "finite differences"},
        {"unrecorded", "of mine.gain", "finite differences"},
    };
    write_faulty_recipe();
    assert_mentions(sabir_ok("check", "agents/faulty").out, "agree on 2 of 2", "agents/faulty is sound");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const outcome result = sabir("check", "agents/faulty", text("nodes.mine.fault=%s", cases[i].fault));
        assert_mentions(expect_status(result, 1).err, cases[i].place, cases[i].cause);
    }
}

static void it_needs_a_recipe_that_runs_the_plugin(void **state) {
    (void)state;
    assert_refused(sabir("check", "agents/mlp"), "sabir check agents/mlp RECIPE");
    write_faulty_recipe();
    assert_refused(sabir("check", "agents/speaker"), "no stage of recipe.yaml runs agents/speaker");
    assert_refused(sabir("check", "agents/fautly"), "did you mean 'agents/faulty'");
}

static void the_templates_are_sound(void **state) {
    (void)state;
    for (const char *const *kind = LIST("envs", "agents", "algos", "metrics"); *kind; kind++) {
        sabir_ok("new", text("%s/template", *kind), *kind);
        sabir_ok("check", text("%s/template", *kind), text("%s/recipe.yaml", *kind));
    }
}

static void gradients_are_followed_over_ticks(void **state) {
    (void)state;
    for (const char *const *cell = LIST("gru", "lstm"); *cell; cell++)
        assert_mentions(
            sabir_ok("check", "agents/memory", "dialogue/ask", text("nodes.notes.cell=%s", *cell)).out,
            "agree on 11 of 11");
}

int main(void) {
    g_setenv("SABIR_PLUGIN_PATH", BUILD_DIR "/tests/lib", TRUE);
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(each_fault_is_found),
        PRODUCT_TEST(it_needs_a_recipe_that_runs_the_plugin),
        PRODUCT_TEST(the_templates_are_sound),
        PRODUCT_TEST(gradients_are_followed_over_ticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
