// What the referential game shows to whom.
#include "support.h"

#include "runtime/play.h"

#include <string.h>

enum { TEST, AMONG_ALL, SWAPPED, OWN_DATASET, TRAIN, COMBINATIONS = 100 };

// Every pixel is the number of the combination.
static void render_number(const sb_source *source, int item, sb_random showing, int viewer, void *out) {
    (void)showing, (void)viewer;
    const int *a = source->attributes + 3 * item;
    memset(out, a[0] * 20 + a[1] * 4 + a[2], sb_shape_size(source->view.shape));
}

static sb_stage *numbered_stage(const char *seed, const char *game) {
    sb_stage *stage =
        open_experiment(
            "recipes/referential/paper.yaml",
            SETTINGS(
                seed, game, "nodes.data={side: 16, channels: 1}",
                "nodes.speaker_eyes={use: agents/mlp, layers: [4], in: {image: null, input: game.target}}",
                "nodes.listener_eyes={use: agents/mlp, layers: [4], in: {image: null, input: "
                "game.candidates}}",
                "nodes.speaker.hidden=4", "nodes.ears.hidden=4"))
            ->stages;
    for (int i = 0; i < stage->graph_count; i++)
        ((sb_source *)sb_find_node(stage->graphs[i], "data")->outputs[0].type.source)->render = render_number;
    return stage;
}

static int number_at(const sb_tensor *views, int row) {
    return views->u8[views->size / sb_rows(views) * row];
}

static int candidate(const sb_graph *graph, int row, int seat) {
    const sb_message *pool = sent(graph, "game", "candidates");
    return number_at(pool->value, pool->index->i32[row * sb_width(pool->index) + seat]);
}

typedef struct {
    bool target[COMBINATIONS], shown[COMBINATIONS];
    int targets, showns;
} census;

// Also checks that each episode has its target once, among candidates that all differ, and is scored rightly.
static census take_census(sb_graph *graph, int batches) {
    census c = {0};
    for (int batch = 0; batch < batches; batch++) {
        sb_play(graph, graph->rows, batch);
        const sb_tensor *chosen = sb_argmax(sent(graph, "listener", "scores")->value);
        for (int row = 0; row < graph->rows; row++) {
            const int target = number_at(sent(graph, "game", "target")->value, row);
            bool here[COMBINATIONS] = {0};
            for (int seat = 0; seat < sb_width(sent(graph, "game", "candidates")->index); seat++) {
                const int number = candidate(graph, row, seat);
                assert_false(here[number]);
                c.showns += !c.shown[number];
                c.shown[number] = here[number] = true;
            }
            assert_true(here[target]);
            assert_int_equal(sent(graph, "game", "reward")->value->f32[row],
                             candidate(graph, row, chosen->i32[row]) == target);
            c.targets += !c.target[target];
            c.target[target] = true;
        }
    }
    return c;
}

static void no_test_combination_appears_in_training(void **state) {
    (void)state;
    for (int seed = 0; seed < 3; seed++) {
        const sb_stage *stage =
            numbered_stage(sb_arena_printf(arena, "seed=%d", seed), "nodes.game.batch=32");
        const census train = take_census(stage->graphs[TRAIN], 40),
                     test = take_census(stage->graphs[TEST], 2);
        const census among_all = take_census(stage->graphs[AMONG_ALL], 2);
        assert_int_equal(train.showns, 80);
        assert_int_equal(test.showns, 20);
        assert_int_equal(among_all.showns, 100);
        assert_memory_equal(among_all.target, test.target, sizeof test.target);
        for (int number = 0; number < COMBINATIONS; number++)
            assert_int_not_equal(train.shown[number], test.shown[number]);
    }
}

static void batch_and_candidates_may_differ(void **state) {
    (void)state;
    const char *const games[] = {"nodes.game={batch: 7, candidates: 80}",
                                 "nodes.game={batch: 131, candidates: 3}",
                                 "nodes.game={batch: 1, candidates: 2}"};
    for (int i = 0; i < SB_COUNT(games); i++)
        assert_true(take_census(numbered_stage("seed=0", games[i])->graphs[TRAIN], 3).targets > 0);
}

static void the_swapped_distractor_has_the_shapes_exchanged(void **state) {
    (void)state;
    sb_graph *graph = numbered_stage("seed=0", "nodes.game.batch=32")->graphs[SWAPPED];
    int first_seat = 0;
    for (int batch = 0; batch < 10; batch++) {
        sb_play(graph, graph->rows, batch);
        for (int row = 0; row < graph->rows; row++) {
            const int target = number_at(sent(graph, "game", "target")->value, row);
            const int exchanged = target / 4 % 5 * 20 + target / 20 * 4 + target % 4;
            assert_int_not_equal(exchanged, target);
            assert_int_equal(candidate(graph, row, 0) + candidate(graph, row, 1), target + exchanged);
            first_seat += candidate(graph, row, 0) == target;
        }
    }
    assert_in_range(first_seat, 160, 240); // of 400: a listener that always picks one seat gets chance
}

// The first episode's target is the same image in both batches, and the rest of the batch is gone in the
// second.
static void a_test_message_depends_on_its_image_alone(void **state) {
    (void)state;
    const sb_stage *stage = open_experiment("recipes/referential/fast.yaml",
                                            SETTINGS("stages.train.evaluate.test.set.nodes.game.batch=20"))
                                ->stages;
    sb_play(stage->training, 2, 0); // moves batch norm's statistics
    sb_graph *graph = stage->graphs[TEST];
    float in_company[6 * 5];
    sb_play(graph, 20, 0);
    memcpy(in_company, sent(graph, "speaker", "message")->log_probs->f32, sizeof in_company);
    assert_memory_not_equal(in_company, sent(graph, "speaker", "message")->log_probs->f32 + 6 * 5,
                            sizeof in_company);
    sb_play(graph, 1, 0);
    assert_memory_equal(in_company, sent(graph, "speaker", "message")->log_probs->f32, sizeof in_company);
    assert_null(sent(graph, "speaker", "message")->relaxed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CORE_TEST(no_test_combination_appears_in_training),
        CORE_TEST(batch_and_candidates_may_differ),
        CORE_TEST(the_swapped_distractor_has_the_shapes_exchanged),
        CORE_TEST(a_test_message_depends_on_its_image_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
