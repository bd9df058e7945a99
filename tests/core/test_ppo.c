// PPO against Stable-Baselines3, and the rollouts that it is built on.
#include "support.h"

#include "runtime/instances.h"
#include "runtime/play.h"
#include "runtime/safetensors.h"
#include "runtime/turns.h"
#include "runtime/weights.h"

#include <math.h>
#include <string.h>

#define FIXTURES "tests/fixtures/"
#define TEST_PLUGINS "plugin_path=" BUILD_DIR "/tests/lib"
#define LEARNER "stages.train.learners.learning."

static sb_stage *begun(const char *recipe, const char *const *settings) {
    sb_experiment *experiment = open_experiment(recipe, settings);
    sb_begin_stage(experiment, experiment->stages);
    return experiment->stages;
}

static double mean_of(const sb_means *means, const char *name) {
    for (const sb_running_mean *mean = means->first; mean; mean = mean->next)
        if (!strcmp(mean->name, name))
            return mean->sum / mean->count;
    return NAN;
}

static void assert_near(double actual, double expected, double tolerance) {
    if (!(fabs(actual - expected) <= tolerance))
        fail_msg("%.7g is not %.7g", actual, expected);
}

// The policy's weights, end to end.
static sb_tensor *weights_of(const sb_stage *stage) {
    const sb_scope *scope = &sb_find_node(stage->training, "policy")->scope;
    sb_tensor **parts = sb_scratch(scope->count, sizeof(sb_tensor *));
    for (int i = 0; i < scope->count; i++)
        parts[i] = sb_reshape(scope->entries[i]->tensor, SB_SHAPE(-1));
    const sb_tensor *all = sb_concat((sb_tensors){parts, scope->count}, 0);
    sb_tensor *kept = sb_lasting(arena, SB_F32, all->shape);
    memcpy(kept->f32, all->f32, all->size * sizeof(float));
    return kept;
}

// Two iterations, whose rollouts have terminated, truncated and unfinished episodes, and whose epochs end on
// a minibatch of one sample.
static void match_stable_baselines(const char *name_of_case, const char *actions, const char *learner) {
    const char *kind = sb_arena_printf(arena, "actions=%s", actions),
               *which = sb_arena_printf(arena, "case=%s", name_of_case);
    const sb_tensor *expected =
        weights_of(begun(FIXTURES "ppo.yaml", SETTINGS(TEST_PLUGINS, kind, which, "when=after")));
    sb_stage *stage = begun(FIXTURES "ppo.yaml", SETTINGS(TEST_PLUGINS, kind, which, learner));
    const sb_tensor *start = weights_of(stage);
    sb_means first = {.arena = arena}, second = first;
    assert_int_equal(sb_take_turn(stage, sb_take_turn(stage, 0, &first), &second), 70);

    const sb_tensor *actual = weights_of(stage);
    float moved = 0;
    for (size_t i = 0; i < actual->size; i++) {
        assert_near(actual->f32[i], expected->f32[i], 2e-5);
        moved = fmaxf(moved, fabsf(actual->f32[i] - start->f32[i]));
    }
    assert_true(moved > 5e-3);

    sb_safetensors *file = sb_open_safetensors(SOURCE_DIR "/" FIXTURES "ppo.safetensors");
    json_auto_t *losses = json_loads(sb_safetensors_metadata(file, name_of_case), 0, NULL);
    sb_close_safetensors(file);
    assert_true(json_object_size(losses) >= 3);
    const char *name;
    const json_t *loss;
    json_object_foreach (losses, name, loss)
        assert_near(mean_of(&second, name), json_number_value(loss), 2e-5);
}

static void ppo_matches_stable_baselines(void **state) {
    (void)state;
    const char *bold = "stages.train.learners.learning={rate: 5e-3, entropy: 0.05}";
    match_stable_baselines("categorical", "categorical", NULL);
    match_stable_baselines("multi_categorical", "multi_categorical", bold);
    match_stable_baselines("gaussian", "gaussian", bold);
}

// The library plays them in turn.
static void episodes_side_by_side_teach_what_one_environment_would(void **state) {
    (void)state;
    match_stable_baselines("lanes", "gaussian",
                           "stages.train.learners.learning={rate: 5e-3, entropy: 0.05, environments: 1, "
                           "rollout: 35, minibatch: 35}");
}

static void every_step_belongs_to_an_episode_that_ends_or_is_carried_on(void **state) {
    (void)state;
    for (int environments = 1; environments <= 3; environments++) {
        sb_stage *stage = begun(FIXTURES "walk.yaml",
                                SETTINGS(TEST_PLUGINS, "nodes.walk.spread=1.3", "stages.train.steps=99999",
                                         LEARNER "rollout=101", LEARNER "epochs=1",
                                         sb_arena_printf(arena, LEARNER "environments=%d", environments)));
        const sb_node *walk = stage->training->environment;
        sb_means means = {.arena = arena};
        for (int turn = 1, step = 0; turn <= 20; turn++) {
            step = sb_take_turn(stage, step, &means);
            assert_int_equal(step, turn * environments * 101);
            int counted = 0;
            for (const sb_running_mean *mean = means.first; mean; mean = mean->next)
                counted += strcmp(mean->name, "episode_length") ? 0 : (int)mean->sum;
            for (int own = 0; own < environments; own++)
                counted += (4 - sb_most_ticks_left(walk, own)) % 4;
            assert_int_equal(counted, step);
        }
    }
}

static void the_last_rollout_is_shorter(void **state) {
    (void)state;
    sb_stage *stage = begun(FIXTURES "walk.yaml", SETTINGS(TEST_PLUGINS, LEARNER "rollout=23",
                                                           LEARNER "epochs=1", LEARNER "minibatch=1"));
    sb_means means = {.arena = arena};
    assert_int_equal(sb_take_turn(stage, 46, &means), 69);
    means.first = NULL;
    assert_int_equal(sb_take_turn(stage, 69, &means), 70);
    for (const sb_running_mean *mean = means.first; mean; mean = mean->next)
        assert_true(mean->count == 1 && isfinite(mean->sum));
}

// If replayed rows saw anything other than what the policy acted on, the ratios would differ from 1. The
// mixer stands for a frozen node that the gradient must cross.
static void a_replay_sees_what_the_policy_saw(void **state) {
    (void)state;
    sb_stage *stage = begun(
        FIXTURES "walk.yaml",
        SETTINGS(TEST_PLUGINS, "nodes.walk.spread=1", "stages.train.steps=999",
                 "nodes.encoder={use: agents/mlp, layers: [8], activation: tanh, in: {input: walk.start}}",
                 "nodes.mixer={use: agents/mlp, layers: [8], in: {input: [encoder, walk.sight]}}",
                 "nodes.policy.in.input=mixer", LEARNER "trains=[encoder, policy]", LEARNER "rate=0.1",
                 LEARNER "environments=9", LEARNER "rollout=3", LEARNER "epochs=1"));
    const sb_tensor *weight = sb_find_node(stage->training, "encoder")->scope.entries[0]->tensor;
    const float start = weight->f32[0];
    for (int step = 0; step < 200;) {
        sb_means means = {.arena = arena};
        step = sb_take_turn(stage, step, &means);
        assert_near(mean_of(&means, "ppo/kl"), 0, 1e-7);
    }
    assert_true(weight->f32[0] != start);
}

static void a_target_divergence_ends_the_epochs(void **state) {
    (void)state;
    sb_stage *stage =
        begun(FIXTURES "walk.yaml", SETTINGS(TEST_PLUGINS, LEARNER "rate=0.1", LEARNER "target_kl=1e-5"));
    sb_means means = {.arena = arena};
    sb_take_turn(stage, 0, &means);
    const sb_entry *updates =
        sb_store_find(stage->training->workspace->store, "optimiser/learning/policy.actor.0.bias/steps");
    assert_int_equal(updates->tensor->i32[0], 1);
}

// ---- Whole episodes

static sb_graph *played_by_reinforce(const char *const *settings) {
    sb_graph *graph = open_experiment(FIXTURES "walk.yaml", settings)->stages->training;
    sb_play(graph, graph->rows, 0);
    assert_int_equal(graph->ticks_played, 4);
    return graph;
}

#define REINFORCE TEST_PLUGINS, "nodes.walk.spread=1", LEARNER "use=algos/reinforce", LEARNER "in.value=null"

static void ended_episodes_drop_out_of_every_wire(void **state) {
    (void)state;
    const sb_graph *graph = played_by_reinforce(
        SETTINGS(REINFORCE, "nodes.policy.in.input=joined",
                 "nodes.joined={use: agents/mlp, layers: [], in: {input: [walk.sight, walk.start, previous "
                 "walk.sight]}}"));
    const sb_node *joined = sb_find_node(graph, "joined");
    const sb_output *reward = &graph->environment->outputs[graph->instances.reward];
    float starts[64], latest[64] = {0};
    int next_tick[64] = {0}, length = 0;
    for (int tick = 0; tick < 4; tick++) {
        const sb_tensor *episodes = sb_tick_episodes(joined, tick),
                        *x = sb_traced(joined->outputs, tick)->value;
        assert_int_equal(sb_rows(x), sb_rows(episodes));
        for (size_t row = 0; row < episodes->size; row++, length++) {
            const int episode = episodes->i32[row];
            const float *now = x->f32 + 5 * row, *start = now + 2, *before = now + 3;
            assert_int_equal(next_tick[episode], tick);
            starts[episode] = tick ? starts[episode] : *now;
            assert_true(*start == starts[episode] && *before == latest[episode]);
            latest[episode] = *now;
            next_tick[episode] = sb_traced(reward, tick)->value->f32[row] == 1 ? 4 : tick + 1;
        }
    }
    for (int episode = 0; episode < 64; episode++)
        assert_int_equal(next_tick[episode], 4);
    assert_in_range(length, 64 + 1, 4 * 64 - 1);
    assert_near(mean_of(graph->means, "episode_length"), length / 64.0, 1e-9);
}

static void reinforce_credits_each_choice_with_its_own_return(void **state) {
    (void)state;
    sb_graph *graph = played_by_reinforce(
        SETTINGS(REINFORCE, LEARNER "baseline=none", LEARNER "entropy=0", LEARNER "discount=0.9"));
    sb_node *learner = graph->learners[0];
    const sb_draw *draws = sb_draws(learner, &(int){0});
    const sb_output *reward = &graph->environment->outputs[graph->instances.reward];
    double returns[64] = {0}, expected = 0;
    for (int tick = 3; tick >= 0; tick--) {
        const sb_tensor *episodes = sb_tick_episodes(learner, tick);
        for (size_t row = 0; row < episodes->size; row++) {
            double *own = &returns[episodes->i32[row]];
            *own = sb_traced(reward, tick)->value->f32[row] + 0.9 * *own;
            expected -= *own * draws[tick].log_probs->f32[3 * row + draws[tick].value->i32[row]] / 64;
        }
    }
    assert_near(learner->plugin->learner->loss(learner, learner->state)->f32[0], expected, 1e-5);
}

static void learners_take_turns_and_leave_each_other_alone(void **state) {
    (void)state;
    sb_stage *stage =
        begun(FIXTURES "walk.yaml",
              SETTINGS(TEST_PLUGINS, "stages.train.steps=9999", "stages.train.alternate=[20, 1]",
                       LEARNER "rollout=10",
                       "nodes.speaker={use: agents/speaker, hidden: 4, in: {features: walk.start}}",
                       "nodes.policy.in.input=[walk.sight, speaker]", "nodes.walk.spread=1",
                       "stages.train.learners.speaking={use: algos/reinforce, trains: [speaker], in: "
                       "{reward: walk.reward}}"));
    const sb_store *store = stage->training->workspace->store;
    const float *policy = sb_store_find(store, "policy.actor.out.bias")->tensor->f32;
    const float *speaker = sb_store_find(store, "speaker.head.bias")->tensor->f32;
    sb_means means = {.arena = arena};
    for (int turn = 0, step = 0; turn < 6; turn++) {
        const bool speaks = turn % 3 == 2;
        const float former_policy = *policy, former_speaker = *speaker;
        const int taken = sb_take_turn(stage, step, &means) - step;
        assert_in_range(taken, speaks ? 64 : 10, speaks ? 4 * 64 : 10);
        assert_true((*speaker != former_speaker) == speaks && (*policy != former_policy) == !speaks);
        step += taken;
    }
}

// ---- Weights from PyTorch

static void assert_as_in_pytorch(const sb_message *actual, const char *name) {
    sb_safetensors *file = sb_open_safetensors(SOURCE_DIR "/" FIXTURES "modules.safetensors");
    sb_tensor found;
    assert_true(sb_find_tensor(file, name, &found) && found.size == actual->value->size);
    const float *expected = sb_scratch_copy(found.data, found.size * sizeof(float));
    sb_close_safetensors(file);
    for (size_t i = 0; i < found.size; i++)
        assert_near(actual->value->f32[i], expected[i], 1e-4);
}

static void modules_saved_by_pytorch_do_the_same_here(void **state) {
    (void)state;
    sb_graph *graph = begun(FIXTURES "modules.yaml", SETTINGS(TEST_PLUGINS))->training;
    sb_play(graph, 1, 0);
    assert_as_in_pytorch(sent(graph, "eyes", "features"), "seen");
    assert_as_in_pytorch(sent(graph, "ears", "meaning"), "heard");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CORE_TEST(ppo_matches_stable_baselines),
        CORE_TEST(episodes_side_by_side_teach_what_one_environment_would),
        CORE_TEST(every_step_belongs_to_an_episode_that_ends_or_is_carried_on),
        CORE_TEST(the_last_rollout_is_shorter),
        CORE_TEST(a_replay_sees_what_the_policy_saw),
        CORE_TEST(a_target_divergence_ends_the_epochs),
        CORE_TEST(ended_episodes_drop_out_of_every_wire),
        CORE_TEST(reinforce_credits_each_choice_with_its_own_return),
        CORE_TEST(learners_take_turns_and_leave_each_other_alone),
        CORE_TEST(modules_saved_by_pytorch_do_the_same_here),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
