// The dialogue game, and sizes that flow round a loop of wires.
#include "harness.h"

static void write_small_recipe(void) {
    write_text("small.yaml", "include: [dialogue/ask]\n"
                             "nodes: {game: {batch: 64}}\n"
                             "stages:\n"
                             "  train:\n"
                             "    evaluate:\n"
                             "      test: {every: 0, final_episodes: 2000}\n"
                             "      wrong_questions: {final_episodes: 2000}\n"
                             "      wrong_answers: {final_episodes: 2000}\n");
}

static void untrained_agents_are_at_chance(void **state) {
    (void)state;
    write_small_recipe();
    sabir_ok("run", "small.yaml", "--steps", "0", "--out", "run");
    assert_float_equal(final_metric("run", "wrong_answers/accuracy"), 1.0 / 16, 0.02);
}

// One reply of two symbols about two binary attributes: without the question, 3 in 4 is the most there is.
static void both_directions_carry_meaning(void **state) {
    (void)state;
    write_small_recipe();
    sabir_ok("run", "small.yaml", "attributes=2", "values=2", "rounds=1", "nodes.game.asked=1", "--steps",
             "400", "--threads", "1", "--out", "run");
    assert_true(final_metric("run", "test/accuracy") > 0.95);
    assert_true(final_metric("run", "wrong_questions/accuracy") < 0.8);
    assert_float_equal(final_metric("run", "wrong_answers/accuracy"), 0.5, 0.05);
}

// A guess made from the answerer's thoughts of the round before needs no talk.
static void gradients_reach_the_round_before(void **state) {
    (void)state;
    write_small_recipe();
    sabir_ok("run", "small.yaml", "nodes.guess.in.features=[game.task, previous thoughts]", "values=2",
             "stages.train.learners.both.trains=[thoughts, guess]", "--steps", "200", "--threads", "1",
             "--out", "run");
    assert_true(final_metric("run", "test/accuracy") > 0.95);
}

static void only_declared_types_close_a_loop(void **state) {
    (void)state;
    assert_mentions(
        sabir_ok("check", "dialogue/ask", "nodes.thoughts.in.input=[game.item, question, previous reply]")
            .out,
        "previous notes.hidden", "previous reply.message");
    assert_refused(sabir("check", "dialogue/ask", "nodes.ask.in.features=[game.task, previous guess]"),
                   "cannot close a loop from agents/classifier");
    assert_refused(sabir("check", "dialogue/ask", "nodes.game.asked=4"), "only 3 attributes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(untrained_agents_are_at_chance),
        PRODUCT_TEST(both_directions_carry_meaning),
        PRODUCT_TEST(gradients_reach_the_round_before),
        PRODUCT_TEST(only_declared_types_close_a_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
