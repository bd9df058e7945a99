// The particle world's physics, views, layouts and scores, against values worked out by hand.
#include "support.h"

#include "../../plugins/envs/particles/world.h"
#include "runtime/play.h"

#include <math.h>
#include <string.h>

static sb_graph *graph;

// Worlds of 3x3x3, with any further options.
static layout worlds_with(int count, const char *options) {
    graph = open_experiment("recipes/particles/paper.yaml",
                            SETTINGS("world=3x3x3", "nodes.policy.hidden=1", "stages.train.evaluate=null",
                                     sb_arena_printf(arena, "nodes.world={batch: 1, %s}", options)))
                ->stages[0]
                .training;
    return draw_layout(graph->environment->state, count, sb_seed(1));
}

static sb_tensor *pairs(float x0, float y0, float x1, float y1) {
    return sb_wrap(SB_F32, SB_SHAPE(1, 2, 2), sb_scratch_copy((float[]){x0, y0, x1, y1}, 4 * sizeof(float)));
}

static void assert_close(const sb_tensor *x, const sb_tensor *expected) {
    assert_int_equal(x->size, expected->size);
    for (size_t i = 0; i < x->size; i++)
        if (!(fabsf(x->f32[i] - expected->f32[i]) < 1e-4F))
            fail_msg("element %zu is %g, not %g", i, x->f32[i], expected->f32[i]);
}

static void motion_follows_its_equations(void **unused) {
    (void)unused;
    const layout l = worlds_with(1, "agents: [2]");
    l.agents[0].heading = (point){1, 0};
    l.agents[1].heading = (point){0, 1};
    const motion now = {pairs(0, 0, 1, 1), pairs(1, -2, 0, 4), pairs(9, 9, 9, 9)};
    const motion next = advance(&l, now, pairs(10, 20, 10, 20), pairs(1, 2, 3, 4));
    assert_close(next.position, pairs(0.1F, -0.2F, 1, 1.4F));
    assert_close(next.velocity, pairs(1.5F, 1, -2, 3));
    assert_close(next.gaze, pairs(1, 2, -4, 3));
}

static void contacts_push_apart_and_stay_finite(void **unused) {
    (void)unused;
    const layout l = worlds_with(1, "agents: [2], softness: 0.1");
    sb_tensor *zeros = pairs(0, 0, 0, 0);
    // dt x 100 x 0.1 x softplus((0.2 - 0.1) / 0.1) = 1.31326, along (0.6, 0.8)
    assert_close(advance(&l, (motion){pairs(0.06F, 0.08F, 0, 0), zeros, zeros}, zeros, NULL).velocity,
                 pairs(0.78792F, 1.05056F, -0.78792F, -1.05056F));

    sb_tensor *together = pairs(0.5F, 0.5F, 0.5F, 0.5F);
    together->tracked = true;
    sb_tensor *velocity = advance(&l, (motion){together, zeros, zeros}, zeros, NULL).velocity;
    assert_close(velocity, zeros);
    sb_backward(sb_sum(sb_mul(velocity, pairs(1, 2, 3, 4))), SB_TENSORS(together));
    assert_true(sb_is_finite(sb_wrap(SB_F32, together->shape, sb_leaf_grad(together))));
}

static motion in_motion(const layout *l) {
    const motion m = at_rest(l);
    sb_random random = sb_seed(2);
    sb_fill_normal(&random, m.velocity->f32, m.velocity->size, 1);
    sb_fill_normal(&random, m.gaze->f32, m.gaze->size, 1);
    return m;
}

static point turned(point p) {
    return (point){0.6F * p[0] - 0.8F * p[1], 0.8F * p[0] + 0.6F * p[1]};
}

static void views_do_not_change_when_the_world_is_moved_and_turned(void **unused) {
    (void)unused;
    const layout l =
        worlds_with(8, "sees: [position, velocity, gaze], nearness: true, shapes: 3, distractors: 2");
    const motion m = in_motion(&l);
    const view before = look_around(&l, m);
    const point shift = {3, -2};
    for (int i = 0; i < l.worlds * l.agent_count; i++) {
        l.agents[i].heading = turned(l.agents[i].heading);
        points(m.position)[i] = turned(points(m.position)[i]) + shift;
        points(m.velocity)[i] = turned(points(m.velocity)[i]);
        points(m.gaze)[i] = turned(points(m.gaze)[i]);
    }
    for (int i = 0; i < l.worlds * l.landmark_count; i++)
        l.landmarks[i].at = turned(l.landmarks[i].at) + shift;
    const view after = look_around(&l, m);
    assert_close(after.entities, before.entities);
    assert_close(after.goals, before.goals);
}

// Bits for the first agent's position, velocity and gaze: which of them change what the second sees.
static int noticed(const char *options) {
    const layout l = worlds_with(1, options);
    int bits = 0;
    for (int part = 0; part < 3; part++) {
        const motion m = in_motion(&l);
        const sb_tensor *before = sb_slice(look_around(&l, m).entities, 1, 1, 1);
        (sb_tensor *[]){m.position, m.velocity, m.gaze}[part]->f32[0] += 1;
        const sb_tensor *after = sb_slice(look_around(&l, m).entities, 1, 1, 1);
        bits |= (memcmp(before->data, after->data, before->size * sizeof(float)) != 0) << part;
    }
    return bits;
}

static void agents_see_only_what_the_options_allow(void **unused) {
    (void)unused;
    assert_int_equal(noticed("sees: []"), 0);
    assert_int_equal(noticed("sees: [position]"), 1);
    assert_int_equal(noticed("sees: [velocity]"), 2);
    assert_int_equal(noticed("sees: [gaze]"), 5); // the place that is looked at moves with the agent
    assert_int_equal(noticed("sees: [position, velocity, gaze], holders: 1, watchers: holders"), 0);
}

static int count_goals(const layout *l, int colour, int action, int mark) {
    int count = 0;
    for (int world = 0; world < l->worlds; world++)
        for (const agent *a = agents_of(l, world); a < agents_of(l, world + 1); a++)
            count += agents_of(l, world)[a->goal.addressee].colour == colour && a->goal.action == action &&
                     a->goal.landmark == mark;
    return count;
}

static void held_out_goals_occur_only_when_shown(void **unused) {
    (void)unused;
    layout l = worlds_with(900, "held_out: [green look_at blue]");
    assert_int_equal(count_goals(&l, 1, LOOK_AT, 2), 0);
    assert_in_range(count_goals(&l, 2, LOOK_AT, 1), 60, 140);
    l = worlds_with(900, "held_out: [green look_at blue], show_held_out: true");
    assert_in_range(count_goals(&l, 1, LOOK_AT, 2), 60, 140);
}

static void twins_share_a_goal_unless_goals_may_conflict(void **unused) {
    (void)unused;
    for (int conflicts = 0; conflicts < 2; conflicts++) {
        const layout l =
            worlds_with(300, conflicts ? "agents: [4], addressees: next, actions: [go_to], conflicts: true"
                                       : "agents: [4], addressees: next, actions: [go_to]");
        int differing = 0;
        for (int world = 0; world < l.worlds; world++) {
            const agent *agents = agents_of(&l, world);
            assert_int_equal(agents[0].colour, agents[3].colour);
            differing += agents[3].goal.landmark != agents[2].goal.landmark;
        }
        assert_in_range(differing, 170 * conflicts, 230 * conflicts);
    }
}

static void batches_mix_the_listed_sizes(void **unused) {
    (void)unused;
    worlds_with(1, "agents: [1, 4], landmarks: [2, 5]");
    unsigned seen = 0;
    for (int batch = 0; batch < 40; batch++) {
        sb_play(graph, 1, batch);
        const sb_shape shape = sent(graph, "world", "entities")->value->shape;
        seen |= 1U << (shape.dim[1] + 4 * (shape.dim[2] - 1));
    }
    assert_int_equal(seen, 1 << (1 + 8) | 1 << (4 + 8) | 1 << (1 + 20) | 1 << (4 + 20));
}

static double logged(const char *name) {
    for (const sb_running_mean *mean = graph->means->first; mean; mean = mean->next)
        if (!strcmp(mean->name, name))
            return mean->sum / mean->count;
    return NAN;
}

static void errors_and_scores_follow_each_action(void **unused) {
    (void)unused;
    const layout l =
        worlds_with(1, "agents: [4], agent_colours: 4, landmarks: [4], distractors: 1, sees: [gaze]");
    const point marks[] = {{0, 0}, {4, 0}, {0, 4}, {-4, 0}, {9, 9}}; // red, green, blue, red, a distractor
    for (int i = 0; i < SB_COUNT(marks); i++)
        l.landmarks[i].at = marks[i];
    l.agents[0].goal = (goal){1, GO_TO, 0};
    l.agents[1].goal = (goal){2, LOOK_AT, 1};
    l.agents[2].goal = (goal){3, DO_NOTHING, NONE};
    l.agents[3].goal = (goal){0, GO_TO, 2};
    l.agents[3].start = (point){0, 2};
    const motion m = at_rest(&l);
    points(m.gaze)[1] = (point){5, 0};
    points(m.position)[0] = (point){6, 12};
    points(m.position)[1] = (point){-1.5F, 0};
    points(m.position)[2] = (point){0, 4};
    points(m.gaze)[2] = (point){4, -3};
    points(m.position)[3] += (point){0, 2};
    assert_close(goal_errors(&l, m), pairs(2.25F, 1, 4, 100));

    log_scores(graph->environment, &l, m);
    const struct {
        const char *name;
        double value;
    } scores[] = {{"reward", -107.25},        {"final_error", 107.25 / 4}, {"final_distance", 14.5 / 4},
                  {"final_error/look_at", 1}, {"right_landmark", 2 / 3.0}, {"at_distractor", 1 / 3.0},
                  {"at_middle", 1},           {"holder_goes", 1 / 3.0},    {"holder_looks", 2 / 3.0}};
    for (int i = 0; i < SB_COUNT(scores); i++)
        if (!(fabs(logged(scores[i].name) - scores[i].value) < 1e-4))
            fail_msg("%s is %g, not %g", scores[i].name, logged(scores[i].name), scores[i].value);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CORE_TEST(motion_follows_its_equations),
        CORE_TEST(contacts_push_apart_and_stay_finite),
        CORE_TEST(views_do_not_change_when_the_world_is_moved_and_turned),
        CORE_TEST(agents_see_only_what_the_options_allow),
        CORE_TEST(held_out_goals_occur_only_when_shown),
        CORE_TEST(twins_share_a_goal_unless_goals_may_conflict),
        CORE_TEST(batches_mix_the_listed_sizes),
        CORE_TEST(errors_and_scores_follow_each_action),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
