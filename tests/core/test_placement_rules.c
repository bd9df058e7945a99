// Object Placement's rules, and SimCLR's loss, against values worked out elsewhere.
#include "support.h"

#include "runtime/play.h"

#include <math.h>
#include <string.h>

enum { GRID, GOAL };
enum { CELLS = 9, MOVES = 4, LAYOUTS = CELLS * CELLS, MOST_BYTES = 64 };

typedef struct {
    _Alignas(max_align_t) uint8_t bytes[MOST_BYTES];
} instance;

static const sb_node *world;

static instance started(sb_random *random) {
    instance e = {0};
    world->plugin->environment->reset(world->state, &e, random);
    return e;
}

static void observe(const instance *e, int output, int *row) {
    world->plugin->environment->observe(world->state, e, output, row);
}

static sb_transition step(instance *e, int cell, int move) {
    return world->plugin->environment->step(world->state, e, (const void *[]){NULL, (int[]){cell, move}},
                                            NULL);
}

static int layout_of(const instance *e) {
    int grid[6];
    observe(e, GRID, grid);
    return (3 * grid[0] + grid[1]) * CELLS + 3 * grid[3] + grid[4];
}

static void open_world(void) {
    world = open_experiment("recipes/placement/state.yaml", SETTINGS("nodes.data.split=all"))
                ->stages->training->environment;
    assert_true(world->plugin->environment->instance_size <= MOST_BYTES);
}

// A search over every action, breadth first.
static int fewest_steps(instance start) {
    instance queue[LAYOUTS] = {start};
    int steps[LAYOUTS] = {0};
    steps[layout_of(&start)] = 1;
    for (int at = 0, end = 1; at < end; at++) {
        const int taken = steps[layout_of(&queue[at])];
        for (int action = 0; action < CELLS * MOVES; action++) {
            instance next = queue[at];
            const sb_transition result = step(&next, action / MOVES, action % MOVES);
            assert_true(result.reward == (result.terminated ? 1 : -0.01F));
            if (result.terminated)
                return taken;
            assert_int_not_equal(layout_of(&next) / CELLS, layout_of(&next) % CELLS);
            if (!steps[layout_of(&next)]) {
                steps[layout_of(&next)] = taken + 1;
                queue[end++] = next;
            }
        }
    }
    fail_msg("an episode cannot be solved");
    return 0;
}

// The recipes draw this figure as the optimal line. Its standard error here is 0.008.
static void the_best_policy_takes_2_418_steps(void **state) {
    (void)state;
    enum { EPISODES = 20000 };
    open_world();
    sb_random random = sb_seed(0);
    int total = 0;
    for (int i = 0; i < EPISODES; i++)
        total += fewest_steps(started(&random));
    assert_true(fabs((double)total / EPISODES - 2.418) < 0.03);
}

static void the_grid_does_not_leak_the_goal_and_y_is_up(void **state) {
    (void)state;
    static const int signs[][2] = {{1, 0}, {1, 1}, {0, 1}, {-1, 1}}; // right, top right, top, top left
    open_world();
    sb_random random = sb_seed(0);
    int listed_first = 0, episodes = 0;
    while (episodes < 1000) {
        instance e = started(&random), idle = e;
        int goal[3], grid[6];
        observe(&e, GOAL, goal);
        observe(&e, GRID, grid);
        if (goal[0] == goal[1])
            continue;
        int empty = 0;
        while (empty == layout_of(&e) / CELLS || empty == layout_of(&e) % CELLS)
            empty++;
        assert_false(step(&idle, empty, 0).terminated); // so it did not start solved
        assert_int_equal(layout_of(&idle), layout_of(&e));
        episodes++;
        listed_first += grid[2] == goal[0];

        while (!step(&e, sb_between(&random, 0, CELLS - 1), sb_between(&random, 0, MOVES - 1)).terminated)
            continue;
        observe(&e, GRID, grid);
        for (int axis = 0; axis < 2; axis++) {
            const int offset = (grid[3 + axis] - grid[axis]) * (grid[2] == goal[0] ? 1 : -1);
            assert_int_equal((offset > 0) - (offset < 0), signs[goal[2]][axis]);
        }
    }
    assert_in_range(listed_first, 440, 560);
}

static double cosine(const float *a, const float *b, int width) {
    double product = 0, a_squared = 0, b_squared = 0;
    for (int i = 0; i < width; i++) {
        product += a[i] * b[i];
        a_squared += a[i] * a[i];
        b_squared += b[i] * b[i];
    }
    return product / sqrt(a_squared * b_squared);
}

// Equation 1 of Chen et al. (2020), term by term.
static void the_contrastive_loss_is_nt_xent(void **state) {
    (void)state;
    enum { ROWS = 5, WIDTH = 128 };
    sb_graph *graph =
        open_experiment("recipes/referential/simclr.yaml", SETTINGS("nodes.data.side=32"))->stages->training;
    sb_play(graph, ROWS, 0);
    const float *z = sb_concat(SB_TENSORS(sent(graph, "projector", "features")->value,
                                          sent(graph, "other_projector", "features")->value),
                               0)
                         ->f32;
    double expected[ROWS] = {0};
    for (size_t i = 0; i < 2 * (size_t)ROWS; i++) {
        double others = 0;
        for (size_t k = 0; k < 2 * (size_t)ROWS; k++)
            others += k == i ? 0 : exp(cosine(z + i * WIDTH, z + k * WIDTH, WIDTH) / 0.1);
        const double alike = cosine(z + i % ROWS * WIDTH, z + (i % ROWS + ROWS) * WIDTH, WIDTH);
        assert_true(alike < 0.99999); // the two views differ
        expected[i % ROWS] -= log(exp(alike / 0.1) / others) / 2;
    }
    for (int row = 0; row < ROWS; row++)
        assert_true(fabs(sent(graph, "contrast", "loss")->value->f32[row] - expected[row]) < 1e-4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CORE_TEST(the_best_policy_takes_2_418_steps),
        CORE_TEST(the_grid_does_not_leak_the_goal_and_y_is_up),
        CORE_TEST(the_contrastive_loss_is_nt_xent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
