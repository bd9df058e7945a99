// Splits, and how the referential game draws targets and distractors from any source.
#include "sources.h"

#include "runtime/play.h"

#include <string.h>

static const char *seed_setting(int seed) {
    return sb_arena_printf(arena, "split_seed=%d", seed);
}

static void a_generated_space_has_each_combination_once(void **state) {
    (void)state;
    const sb_source *source =
        open_table("nodes.data={use: envs/attributes, attributes: 3, values: [2, 3, 4]}");
    assert_int_equal(source->items, 24);
    for (int item = 0; item < 24; item++)
        assert_memory_equal(view_of(source, item, 0, 0)->i32, ((int[]){item / 12, item / 4 % 3, item % 4}),
                            3 * sizeof(int));
}

static void held_out_combinations_leave_every_value_in_training(void **state) {
    (void)state;
    uint64_t previous = 0;
    for (int seed = 0; seed < 20; seed++) {
        const sb_source *source =
            open_table("attributes=2", "values=5", "nodes.data.test_share=0.6", seed_setting(seed));
        assert_int_equal(source->split_sizes[SB_TEST], 15);
        bool seen[2][5] = {0};
        for (int i = 0; i < source->chosen_count; i++)
            for (int field = 0; field < 2; field++)
                seen[field][sb_attributes(source, source->chosen[i])[field]] = true;
        assert_null(memchr(seen, false, sizeof seen));
        assert_int_not_equal(source->split_id, previous);
        previous = source->split_id;
    }
}

static void save_repeated_rows(void) {
    g_autoptr(GString) rows = g_string_new(NULL);
    for (int i = 0; i < 200; i++)
        g_string_append_printf(rows, "%d %d\n", i % 4, i / 4 % 5);
    save("t.txt", rows->str);
}

static void a_repeated_row_is_in_one_split(void **state) {
    (void)state;
    save_repeated_rows();
    const sb_source *source = open_table("data=t.txt");
    assert_int_equal(source->split_sizes[SB_TEST], 40);
    assert_memory_equal(source->splits, source->splits + 20, 180);
}

static void by_item_each_meaning_gives_its_share(void **state) {
    (void)state;
    save_repeated_rows();
    for (int seed = 0; seed < 5; seed++) {
        const sb_source *source = open_table(
            "data=t.txt", "nodes.data={split_by: item, validation_share: 0.1}", seed_setting(seed));
        int counts[20][SB_ALL] = {0};
        for (int item = 0; item < 200; item++)
            counts[item % 20][source->splits[item]]++;
        for (int meaning = 0; meaning < 20; meaning++)
            assert_memory_equal(counts[meaning], ((int[]){7, 1, 2}), sizeof *counts);
    }
}

static void a_validation_split_leaves_the_test_split_alone(void **state) {
    (void)state;
    uint8_t before[1000];
    memcpy(before, open_table("seed=3")->splits, sizeof before);
    const sb_source *source = open_table("seed=3", "nodes.data={validation_share: 0.1, split: validation}");
    assert_int_equal(source->chosen_count, 100);
    for (int item = 0; item < 1000; item++)
        assert_int_equal(before[item] == SB_TEST, source->splits[item] == SB_TEST);
}

typedef struct {
    const int *target, *candidates[16];
    int count, fields;
} trial;

static trial trial_at(const sb_graph *graph, int row) {
    const sb_message *pool = sent(graph, "game", "candidates");
    trial t = {.count = sb_width(pool->index), .fields = sb_width(pool->value)};
    t.target = sent(graph, "game", "target")->value->i32 + (size_t)row * t.fields;
    for (int seat = 0; seat < t.count; seat++)
        t.candidates[seat] = pool->value->i32 + (size_t)pool->index->i32[row * t.count + seat] * t.fields;
    return t;
}

static int in_common(const trial *t, const int *a, const int *b) {
    int common = 0;
    for (int i = 0; i < t->fields; i++)
        common += a[i] == b[i];
    return common;
}

// Checks that the candidates all differ, that one is the target, and that the reward is for choosing it.
// Counts the distractors by how much they share with the target, and the targets by their seats.
static void tally_trials(sb_graph *graph, int *by_likeness, int *by_seat) {
    sb_play(graph, graph->rows, 0);
    const sb_tensor *choices = sb_argmax(sent(graph, "listener", "scores")->value);
    for (int row = 0; row < graph->rows; row++) {
        const trial t = trial_at(graph, row);
        int answer = -1;
        for (int seat = 0; seat < t.count; seat++) {
            for (int other = 0; other < seat; other++)
                assert_true(in_common(&t, t.candidates[seat], t.candidates[other]) < t.fields);
            const int common = in_common(&t, t.candidates[seat], t.target);
            answer = common == t.fields ? seat : answer;
            by_likeness[common] += common < t.fields;
        }
        assert_true(answer >= 0);
        assert_int_equal(sent(graph, "game", "reward")->value->f32[row], choices->i32[row] == answer);
        by_seat[answer]++;
    }
}

static void distractors_share_attributes(void **state) {
    (void)state;
    static const char *const shares[] = {"nodes.data.test_share=0.2",
                                         "nodes.data.test_share=0.95"}; // dense, sparse
    for (int i = 0; i < 2; i++) {
        int by_likeness[5] = {0}, by_seat[4] = {0};
        tally_trials(
            open_graph(TABLES, SETTINGS("attributes=4", "values=8", "shared=2", "candidates=4", shares[i])),
            by_likeness, by_seat);
        assert_int_equal(by_likeness[2] + by_likeness[3], 300);
        for (int seat = 0; seat < 4; seat++)
            assert_in_range(by_seat[seat], 10, 45);
    }
}

// In a space of 3 x 3 x 3, six meanings differ from a target in one attribute.
static void the_likest_make_up_the_number(void **state) {
    (void)state;
    int by_likeness[4] = {0}, by_seat[10] = {0};
    tally_trials(open_graph(TABLES, SETTINGS("values=3", "shared=2", NO_TEST)), by_likeness, by_seat);
    assert_memory_equal(by_likeness, ((int[]){0, 300, 600, 0}), sizeof by_likeness);
}

static void targets_follow_meanings_or_items(void **state) {
    (void)state;
    save("t.txt", "0\n0\n0\n0\n0\n0\n0\n0\n1\n2\n");
    for (int by_item = 0; by_item < 2; by_item++) {
        sb_graph *graph =
            open_graph(TABLES, SETTINGS("data=t.txt", "nodes.game.batch=900", NO_TEST,
                                        by_item ? "nodes.game.draw=items" : "nodes.game.draw=meanings"));
        int by_likeness[2] = {0}, by_seat[3] = {0}, common = 0;
        tally_trials(graph, by_likeness, by_seat);
        assert_int_equal(trial_at(graph, 0).count, 3);
        for (int row = 0; row < 900; row++)
            common += *trial_at(graph, row).target == 0;
        assert_in_range(common, by_item ? 670 : 300, by_item ? 770 : 300);
    }
}

static void a_files_own_trials_are_played_as_they_are(void **state) {
    (void)state;
    sb_graph *graph = open_graph(TABLES, SETTINGS("data=" FIXTURES "arrays/objects_game.npz"));
    int by_likeness[3] = {0}, by_seat[3] = {0};
    tally_trials(graph, by_likeness, by_seat);
    for (int row = 0; row < graph->rows; row++) {
        const trial t = trial_at(graph, row);
        assert_in_range(t.target[0], 0, 4);
        assert_int_equal(t.target[1], t.target[0] % 3);
        for (int seat = 0; seat < 3; seat++)
            assert_memory_equal(t.candidates[seat], ((int[]){t.target[0], seat}), 2 * sizeof(int));
    }
    graph = open_graph(TABLES,
                       SETTINGS("data=" FIXTURES "arrays/objects_game.npz", "nodes.game.own_trials=false"));
    sb_play(graph, graph->rows, 0);
    assert_int_equal(trial_at(graph, 0).count, 5);
}

static void in_turn_each_trial_comes_once(void **state) {
    (void)state;
    sb_graph *graph = open_graph(
        TABLES, SETTINGS("data=" FIXTURES "arrays/objects_game.npz", "nodes.game={draw: in_turn, batch: 5}"));
    sb_play(graph, 5, 0);
    unsigned seen = 0;
    for (int row = 0; row < 5; row++)
        seen |= 1U << trial_at(graph, row).target[0];
    assert_int_equal(seen, 31);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(a_generated_space_has_each_combination_once),
        DATA_TEST(held_out_combinations_leave_every_value_in_training),
        DATA_TEST(a_repeated_row_is_in_one_split),
        DATA_TEST(by_item_each_meaning_gives_its_share),
        DATA_TEST(a_validation_split_leaves_the_test_split_alone),
        DATA_TEST(distractors_share_attributes),
        DATA_TEST(the_likest_make_up_the_number),
        DATA_TEST(targets_follow_meanings_or_items),
        DATA_TEST(in_turn_each_trial_comes_once),
        DATA_TEST(a_files_own_trials_are_played_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
