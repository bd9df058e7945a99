// Messages that end, and the members of a population, seen from inside a run.
#include "support.h"

#include "runtime/play.h"
#include "runtime/turns.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define TINY                                                                                  \
    "values=4", "nodes.speaker={hidden: 8, vocabulary: 3, length: 4}", "nodes.ears.hidden=8", \
        "nodes.game.batch=64"
#define BOTH "stages.train.learners.both."

enum { ROWS = 64, LENGTH = 4, VOCABULARY = 3, UNITS = 8 };

static sb_means means;

static sb_graph *ragged_game(const char *setting, const char *another) {
    sb_experiment *experiment = open_experiment("recipes/symbolic/reconstruction.yaml",
                                                SETTINGS(TINY, "end_symbol=true", setting, another));
    sb_initialise_experiment(experiment);
    sb_graph *graph = experiment->stages->training;
    means = (sb_means){.arena = arena};
    graph->means = &means;
    sb_follow_schedules(graph->schedules, 0);
    sb_play(graph, ROWS, 0);
    return graph;
}

static void lengths_count_words_and_the_end_is_the_last_choice_with_credit(void **state) {
    (void)state;
    const sb_graph *graph = ragged_game("estimator=reinforce", NULL);
    const sb_message *message = sent(graph, "speaker", "message");
    const sb_draw *draws = graph->learners[0]->trainer->draws;
    int seen[LENGTH + 1] = {0};
    for (int row = 0; row < ROWS; row++) {
        int length = 0;
        while (length < LENGTH && draws[length].value->i32[row] != VOCABULARY)
            length++;
        seen[length]++;
        assert_int_equal(message->lengths->i32[row], length);
        for (int t = 0; t < LENGTH; t++) {
            assert_int_equal(message->value->i32[row * LENGTH + t],
                             t < length ? draws[t].value->i32[row] : 0);
            assert_int_equal(sb_draw_log_prob(&draws[t])->f32[row] < 0, t <= length);
        }
    }
    assert_true(seen[0] && seen[1] && seen[LENGTH]);
}

static void the_relaxed_length_is_the_expected_one(void **state) {
    (void)state;
    const sb_graph *graph = ragged_game(BOTH "symbols=relaxed", NULL);
    const sb_draw *draws = graph->learners[0]->trainer->draws;
    for (int row = 0; row < ROWS; row++) {
        double going = 1, expected = 0;
        for (int t = 0; t < LENGTH; t++) {
            const double ends = draws[t].relaxed->f32[row * (VOCABULARY + 1) + VOCABULARY];
            expected += t * going * ends;
            going *= 1 - ends;
        }
        assert_true(fabs(sent(graph, "charged", "length")->value->f32[row] - (expected + LENGTH * going)) <
                    1e-5);
    }
}

// Drops the relaxed form, and writes another word past each end.
static void harden_and_litter(void *context, const sb_output *output, sb_message *message) {
    (void)context;
    if (output->type.kind != SB_SYMBOLS)
        return;
    message->relaxed = NULL;
    for (int i = 0; i < ROWS * LENGTH; i++)
        if (i % LENGTH >= message->lengths->i32[i / LENGTH])
            message->value->i32[i] = 1 + i % 2;
}

static void one_hot_words_read_like_ids_and_nothing_past_the_end_is_read(void **state) {
    sb_graph *graph = ragged_game(BOTH "symbols=straight_through", *state);
    float relaxed[ROWS * UNITS];
    memcpy(relaxed, sent(graph, "ears", "meaning")->value->f32, sizeof relaxed);
    graph->tap.call = harden_and_litter;
    sb_play(graph, ROWS, 0);
    for (int i = 0; i < ROWS * UNITS; i++)
        assert_true(fabsf(relaxed[i] - sent(graph, "ears", "meaning")->value->f32[i]) < 1e-5);
}

// ---- Populations

// Of all the member's weights and optimiser state.
static guint fingerprint(const sb_experiment *experiment, const char *owner, int member) {
    guint hash = 0;
    for (const sb_entry *entry = sb_store_first(experiment->workspace.store); entry; entry = entry->next) {
        g_autoptr(GBytes) bytes =
            g_bytes_new_static(entry->tensor->data, entry->tensor->size * sizeof(float));
        if (!strcmp(entry->owner, owner) && entry->member == member)
            hash = hash * 31 + g_bytes_hash(bytes);
    }
    return hash;
}

static void only_the_playing_members_move(void **state) {
    (void)state;
    sb_experiment *experiment =
        open_experiment("recipes/symbolic/population.yaml", SETTINGS(TINY, BOTH "weight_decay=0.1"));
    sb_initialise_experiment(experiment);
    static const char *const owners[] = {"speaker", "ears", "listener"};
    bool met[3][3] = {0};
    means = (sb_means){.arena = arena};
    for (int step = 0; step < 80; step++) {
        guint before[9];
        for (int i = 0; i < 9; i++)
            before[i] = fingerprint(experiment, owners[i / 3], i % 3);
        sb_take_turn(experiment->stages, step, &means);
        const int speaker = sent(experiment->stages->training, "speakers", "member")->value->i32[0];
        const int listener = sent(experiment->stages->training, "listeners", "member")->value->i32[0];
        met[speaker][listener] = true;
        for (int i = 0; i < 9; i++)
            assert_int_equal(before[i] != fingerprint(experiment, owners[i / 3], i % 3),
                             i % 3 == (i < 3 ? speaker : listener));
    }
    assert_null(memchr(met, false, sizeof met));
}

static int updates_of(const sb_experiment *experiment, const char *parameter) {
    return sb_store_find(experiment->workspace.store,
                         sb_arena_printf(arena, "optimiser/both/%s/steps", parameter))
        ->tensor->i32[0];
}

static void a_reset_gives_the_oldest_member_new_weights_and_a_new_optimiser(void **state) {
    (void)state;
    sb_experiment *experiment =
        open_experiment("recipes/symbolic/population.yaml",
                        SETTINGS(TINY, "size=2", "nodes.listeners={pick: in_turn, reset_every: 4}",
                                 "nodes.speakers.pick=in_turn", BOTH "rate=0"));
    sb_initialise_experiment(experiment);
    const float *weight = sb_store_find(experiment->workspace.store, "listener.out.weight")->tensor->f32;
    float lives[4] = {0};
    means = (sb_means){.arena = arena};
    for (int step = 0; step < 14; step++) { // member 0 is reset before steps 4 and 12, and member 1 before 8
        sb_take_turn(experiment->stages, step, &means);
        lives[step / 4] = *weight;
    }
    assert_true(lives[0] != lives[1] && lives[1] == lives[2] && lives[2] != lives[3] && lives[3] != lives[0]);
    assert_int_equal(updates_of(experiment, "ears.cell.input_bias"), 1);
    assert_int_equal(updates_of(experiment, "listener.1.out.bias"), 3);
    assert_int_equal(updates_of(experiment, "speaker.1.head.bias"), 7);
}

int main(void) {
#define READER_TEST(setting)                                                                               \
    cmocka_unit_test_prestate_setup_teardown(one_hot_words_read_like_ids_and_nothing_past_the_end_is_read, \
                                             begin_core_test, end_core_test, setting)
    const struct CMUnitTest tests[] = {
        CORE_TEST(lengths_count_words_and_the_end_is_the_last_choice_with_credit),
        CORE_TEST(the_relaxed_length_is_the_expected_one),
        READER_TEST("nodes.ears.cell=lstm"),
        READER_TEST("nodes.ears.embedding=5"),
        CORE_TEST(only_the_playing_members_move),
        CORE_TEST(a_reset_gives_the_oldest_member_new_weights_and_a_new_optimiser),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
