// Whole episodes of the particle world: their gradient, and what an agent can learn from them.
#include "support.h"

#include "../../plugins/envs/particles/world.h"
#include "runtime/files.h"
#include "runtime/learn.h"
#include "runtime/play.h"

#include <math.h>
#include <string.h>

#define RECIPE "tests/fixtures/particles.yaml"

// Each sb_play calls `edit` on the worlds that it has just drawn.
static void (*edit)(layout *l), (*real_observe)(sb_node *, void *);

static void observe(sb_node *node, void *self) {
    state *s = self;
    real_observe(node, self);
    if (sb_tick(node))
        return;
    edit(&s->layout);
    s->now = at_rest(&s->layout);
    s->view = look_around(&s->layout, s->now);
    sb_send(node, 0, s->view.entities);
    sb_send(node, 1, s->view.goals);
}

static sb_graph *edited_graph(const sb_experiment *experiment, void (*how)(layout *)) {
    static sb_plugin plugin;
    sb_graph *graph = experiment->stages[0].training;
    plugin = *graph->environment->plugin;
    real_observe = plugin.observe;
    plugin.observe = observe;
    graph->environment->plugin = &plugin;
    edit = how;
    return graph;
}

static double loss_of(sb_graph *graph) {
    sb_play(graph, graph->rows, 0);
    return sb_find_gradients(graph);
}

// ---- Against PyTorch

static json_t *fixture;

static float given(const char *name, size_t i) {
    const json_t *value = json_array_get(json_object_get(fixture, name), i);
    assert_non_null(value);
    return (float)json_number_value(value);
}

static void take_fixture_worlds(layout *l) {
    for (size_t i = 0; i < (size_t)l->worlds * l->agent_count; i++) {
        const int action = (int)given("action", i);
        l->agents[i] = (agent){
            {given("start", 2 * i), given("start", 2 * i + 1)},
            {cosf(given("angle", i)), sinf(given("angle", i))},
            (int)given("colour", i),
            {(int)given("addressee", i), action, action == DO_NOTHING ? NONE : (int)given("landmark", i)}};
    }
    for (size_t i = 0; i < (size_t)l->worlds * l->landmark_count; i++)
        l->landmarks[i].at = (point){given("marks", 2 * i), given("marks", 2 * i + 1)};
}

static void sample_with_fixture_noise(sb_node *learner, void *self, sb_draw *draw, sb_random *random) {
    (void)learner, (void)self, (void)random;
    sb_tensor *noise = sb_empty(SB_F32, draw->log_probs->shape);
    for (size_t i = 0; i < noise->size; i++)
        noise->f32[i] = given("gumbel", draw->tick * noise->size + i);
    draw->relaxed = sb_softmax(sb_add(draw->log_probs, noise));
    draw->value = sb_argmax(draw->relaxed);
}

#define EACH_PARAMETER(entry, experiment)                                                                   \
    for (const sb_entry *entry = sb_store_first((experiment)->workspace.store); entry; entry = entry->next) \
        if (entry->is_parameter)

static void an_episodes_gradient_matches_pytorch(void **unused) {
    (void)unused;
    fixture = sb_read_json(SOURCE_DIR "/tests/fixtures/particles.json");
    const sb_experiment *experiment =
        open_experiment(RECIPE, SETTINGS("nodes.policy={dropout: 0, force_noise: 0, memory_noise: 0}"));
    sb_graph *graph = edited_graph(experiment, take_fixture_worlds);
    static sb_plugin plugin;
    static sb_learner learner;
    plugin = *graph->learners[0]->plugin;
    learner = (sb_learner){.sample = sample_with_fixture_noise, .loss = plugin.learner->loss};
    plugin.learner = &learner;
    graph->learners[0]->plugin = &plugin;
    EACH_PARAMETER(entry, experiment)
    for (size_t i = 0; i < entry->tensor->size; i++)
        entry->tensor->f32[i] = given(entry->name, i);

    assert_float_equal(loss_of(graph), given("loss", 0), 1e-4);
    int checked = 0;
    EACH_PARAMETER(entry, experiment) {
        const char *name = sb_arena_printf(arena, "gradient of %s", entry->name);
        double error = 0, norm = 0;
        for (size_t i = 0; i < entry->tensor->size; i++) {
            error = hypot(error, sb_leaf_grad(entry->tensor)[i] - given(name, i));
            norm = hypot(norm, given(name, i));
        }
        if (!(error < 1e-4 * norm))
            fail_msg("the %s is off by %g of %g", name, error, norm);
        checked++;
    }
    assert_int_equal(checked, 18);
    json_decref(fixture);
}

// ---- Against finite differences

static void move_along(sb_tensor *x, const float *direction, double by) {
    for (size_t i = 0; i < x->size; i++)
        x->f32[i] += (float)(by * direction[i]);
}

// With all noise and dropout on. Word counts jump, and a guess's target is held constant, so neither is here.
static void compare_with_finite_differences(const char *setting) {
    const sb_experiment *experiment = open_experiment(
        RECIPE, SETTINGS("nodes.world.topic=[action, colour]", "nodes.channel={change: shuffle, noise: 0.2}",
                         "stages.train.learners.all.maximise=null", setting));
    sb_graph *graph = experiment->stages[0].training;
    EACH_PARAMETER(entry, experiment) {
        sb_tensor *x = entry->tensor;
        loss_of(graph);
        float *gradient =
            memcpy(sb_arena_alloc(arena, x->size, sizeof(float)), sb_leaf_grad(x), x->size * sizeof(float));
        double norm = 0;
        for (size_t i = 0; i < x->size; i++)
            norm = hypot(norm, gradient[i]);
        const double step = 3e-3;
        move_along(x, gradient, step / norm);
        const double above = loss_of(graph);
        move_along(x, gradient, -2 * step / norm);
        const double slope = (above - loss_of(graph)) / (2 * step);
        move_along(x, gradient, step / norm);
        if (!(fabs(slope - norm) < 0.01 * norm))
            fail_msg("%s: the gradient's norm is %g, but the slope along it is %g", entry->name, norm, slope);
    }
}

static void an_episodes_gradient_matches_finite_differences(void **unused) {
    (void)unused;
    compare_with_finite_differences("nodes.policy.guesses_by_sight=false");
    compare_with_finite_differences("nodes.policy.guesses_by_sight=true");
}

// ---- Privacy

static void leave_alone(layout *l) {
    (void)l;
}

static void change_the_first_agents_goal(layout *l) {
    for (int world = 0; world < l->worlds; world++) {
        goal *g = &agents_of(l, world)->goal;
        *g = (goal){(g->addressee + 1) % l->agent_count, g->action == GO_TO ? LOOK_AT : GO_TO,
                    g->landmark == 0};
    }
}

// Whether the second agent ends anywhere else when the first holds another goal.
static bool depends_on_anothers_goal(const char *setting) {
    sb_graph *graph = edited_graph(
        open_experiment(RECIPE, SETTINGS("nodes.world={sees: [], stiffness: 0}", setting)), leave_alone);
    const state *s = graph->environment->state;
    sb_play(graph, graph->rows, 0);
    const point before = points(s->now.position)[1];
    edit = change_the_first_agents_goal;
    sb_play(graph, graph->rows, 0);
    return squared(points(s->now.position)[1] - before) != 0;
}

static void a_goal_reaches_others_only_through_words_or_bodies(void **unused) {
    (void)unused;
    assert_true(depends_on_anothers_goal("speech=true"));
    assert_false(depends_on_anothers_goal("speech=false"));
    assert_false(depends_on_anothers_goal("nodes.channel.change=mute"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CORE_TEST(an_episodes_gradient_matches_pytorch),
        CORE_TEST(an_episodes_gradient_matches_finite_differences),
        CORE_TEST(a_goal_reaches_others_only_through_words_or_bodies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
