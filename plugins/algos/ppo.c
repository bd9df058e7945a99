// Proximal Policy Optimization (Schulman et al., 2017) with generalised advantage estimation. Defaults and
// details are those of Stable-Baselines3.
#include <sabir/plugin.h>

#include <math.h>

enum { REWARD, VALUE };

// What the rollout says about one step of one environment.
typedef struct {
    float log_prob, value, reward, advantage;
    int next; // the row of its episode's next step, or -1
} sample;

typedef struct {
    int environments, rollout, minibatch, epochs;
    float discount, lambda, clip, value_weight, entropy, target_kl;
    bool normalise_advantages;

    sample *samples;
    int *order;
} state;

static void setup(sb_node *learner, void *self) {
    enum { MOST_SAMPLES = 1 << 26 };
    state *s = self;
    const size_t count = (size_t)s->rollout * s->environments;
    if (count > MOST_SAMPLES)
        sb_reject(learner, "rollout", "rollout x environments passes the limit of %d steps", MOST_SAMPLES);
    sb_expect(learner, REWARD, sb_real_type(SB_SCALAR));
    sb_expect(learner, VALUE, sb_real_type(SB_SCALAR));
    sb_set_rollout(learner, s->environments, s->rollout);
    s->samples = sb_arena_alloc(sb_node_arena(learner), count, sizeof *s->samples);
    s->order = sb_arena_alloc(sb_node_arena(learner), count, sizeof *s->order);
}

// The parts of an action are independent, so their log-probabilities and entropies add up. [rows]
static sb_tensor *over_draws(sb_node *learner, sb_tensor *(*measure)(const sb_draw *)) {
    int count;
    const sb_draw *draws = sb_draws(learner, &count);
    if (!count)
        sb_reject(learner, "trains", "none of its nodes makes a choice; add the policy to `trains`");
    sb_tensor *total = NULL;
    for (int i = 0; i < count; i++)
        total = sb_add_term(total, 1, measure(&draws[i]));
    return total;
}

// ---- Collecting

static void note_steps(sb_node *learner, const state *s, sb_steps steps) {
    const float *log_probs = over_draws(learner, sb_draw_log_prob)->f32;
    const float *values = sb_input(learner, VALUE)->value->f32;
    const float *rewards = sb_input(learner, REWARD)->value->f32;
    sample *rows = s->samples + steps.first;
    int truncated[steps.count], count = 0;
    for (int i = 0; i < steps.count; i++) {
        rows[i] = (sample){log_probs[i], values[i], rewards[i], .next = -1};
        if (steps.previous[i] >= 0)
            s->samples[steps.previous[i]].next = steps.first + i;
        if (steps.endings[i] == SB_TRUNCATED)
            truncated[count++] = i;
    }
    if (!count)
        return;
    // Neither the time limit nor the rollout's end is part of the task, so an episode that one of them cut is
    // owed the value of what was left.
    sb_look_ahead(learner);
    const float *left = sb_input(learner, VALUE)->value->f32;
    for (int i = 0; i < count; i++)
        rows[truncated[i]].reward += s->discount * left[truncated[i]];
}

static void estimate_advantages(const state *s, int count) {
    for (int row = count - 1; row >= 0; row--) {
        sample *x = &s->samples[row];
        const sample next = x->next < 0 ? (sample){0} : s->samples[x->next];
        const float surprise = x->reward + s->discount * next.value - x->value;
        x->advantage = surprise + s->discount * s->lambda * next.advantage;
    }
}

// ---- The objective, as one op: its slopes fall out of the same loop as its value.

typedef struct {
    float policy_loss, value_loss, kl, clipped; // means over the minibatch
    float *slopes[2];                           // of the loss, by each row's log-probability and value
} objective;

static void objective_backward(const sb_op *op) {
    const objective *o = op->saved;
    const float dy = *sb_grad(op->outputs.items[0]);
    for (int input = 0; input < op->inputs.count; input++) {
        float *dx = sb_grad(op->inputs.items[input]);
        for (size_t i = 0; dx && i < op->inputs.items[input]->size; i++)
            dx[i] += dy * o->slopes[input][i];
    }
}

static float *minibatch_advantages(const state *s, const int *rows, int count) {
    float *advantages = sb_scratch(count, sizeof *advantages), mean = 0, squares = 0;
    for (int i = 0; i < count; i++)
        mean += advantages[i] = s->samples[rows[i]].advantage;
    if (!s->normalise_advantages || count == 1) // one sample has no deviation
        return advantages;
    mean /= (float)count;
    for (int i = 0; i < count; i++)
        squares += (advantages[i] - mean) * (advantages[i] - mean);
    const float scale = 1 / (sqrtf(squares / (float)(count - 1)) + 1e-8F);
    for (int i = 0; i < count; i++)
        advantages[i] = (advantages[i] - mean) * scale;
    return advantages;
}

static sb_tensor *clipped_loss(const state *s, const int *rows, sb_tensor *log_probs, sb_tensor *values,
                               objective *o) {
    const int count = sb_rows(values);
    const float *advantages = minibatch_advantages(s, rows, count), share = 1 / (float)count;
    *o = (objective){.slopes = {sb_scratch(count, sizeof(float)), sb_scratch(count, sizeof(float))}};
    for (int i = 0; i < count; i++) {
        const sample *old = &s->samples[rows[i]];
        const float log_ratio = log_probs->f32[i] - old->log_prob, ratio = expf(log_ratio);
        const float gain = advantages[i] * ratio;
        const float clipped_gain = advantages[i] * SB_MIN(SB_MAX(ratio, 1 - s->clip), 1 + s->clip);
        const float error = values->f32[i] - (old->advantage + old->value);
        o->policy_loss -= share * SB_MIN(clipped_gain, gain);
        o->value_loss += share * error * error;
        o->kl += share * (ratio - 1 - log_ratio);
        o->clipped += fabsf(ratio - 1) > s->clip ? share : 0;
        o->slopes[0][i] = gain <= clipped_gain ? -share * gain : 0;
        o->slopes[1][i] = s->value_weight * 2 * share * error;
    }
    sb_tensor *loss = sb_empty(SB_F32, SB_SCALAR);
    loss->f32[0] = o->policy_loss + s->value_weight * o->value_loss;
    sb_record((sb_op){objective_backward, SB_TENSORS(log_probs, values), SB_TENSORS(loss),
                      sb_scratch_copy(o, sizeof *o)});
    return loss;
}

// ---- Learning

// False, with no update, if the policy has moved far enough from the one that collected the rollout.
static bool learn_minibatch(sb_node *learner, const state *s, const int *rows, int count, int epoch) {
    sb_replay(learner, rows, count);
    objective o;
    sb_tensor *loss =
        clipped_loss(s, rows, over_draws(learner, sb_draw_log_prob), sb_input(learner, VALUE)->value, &o);
    if (s->entropy != 0 || !epoch) { // without a bonus it is only logged, and one epoch will do for that
        sb_tensor *entropy = sb_mean(over_draws(learner, sb_draw_entropy));
        sb_log_mean(learner, "entropy", entropy->f32[0], 1);
        loss = sb_add_term(loss, -s->entropy, s->entropy != 0 ? entropy : NULL);
    }
    sb_log_mean(learner, "ppo/policy_loss", o.policy_loss, 1);
    sb_log_mean(learner, "ppo/value_loss", o.value_loss, 1);
    sb_log_mean(learner, "ppo/kl", o.kl, 1);
    sb_log_mean(learner, "ppo/clipped", o.clipped, 1);
    if (s->target_kl > 0 && o.kl > 1.5F * s->target_kl)
        return false;
    sb_learn(learner, loss);
    return true;
}

static void iterate(sb_node *learner, void *self, int ticks) {
    const state *s = self;
    const int count = ticks * s->environments;
    for (sb_steps steps; (steps = sb_collect_ahead(learner)).count;)
        note_steps(learner, s, steps);
    estimate_advantages(s, count);

    sb_random random = sb_node_random(learner);
    for (int i = 0; i < count; i++)
        s->order[i] = i;
    for (int epoch = 0; epoch < s->epochs; epoch++) {
        sb_shuffle(&random, s->order, count, count);
        for (int first = 0; first < count; first += s->minibatch)
            if (!learn_minibatch(learner, s, s->order + first, SB_MIN(s->minibatch, count - first), epoch))
                return;
    }
}

static const sb_option options[] = {
    SB_INT(state, environments, 1, 1, 1 << 14, "how many make up a rollout"),
    SB_INT(state, rollout, 2048, 1, 1 << 24, "steps of each environment between updates"),
    SB_INT(state, minibatch, 64, 1, 1 << 24,
           "steps in one gradient step; the last of an epoch may have fewer"),
    SB_INT(state, epochs, 10, 1, 1 << 16, "passes over each rollout"),
    SB_FLOAT(state, discount, 0.99, 0, 1, "gamma, of later rewards"),
    SB_FLOAT(state, lambda, 0.95, 0, 1, "of the advantage estimate: 0 trusts the value, 1 the rewards"),
    SB_SCHEDULED(state, clip, 0.2, 0, 1e3, "how far from 1 an action's probability ratio earns anything"),
    SB_SCHEDULED(state, value_weight, 0.5, 0, 1e6, "the weight of the value's squared error"),
    SB_SCHEDULED(state, entropy, 0, -1e3, 1e3, "the weight of the entropy bonus"),
    SB_FLOAT(state, target_kl, 0, 0, 1e3,
             "ends a rollout's epochs at 1.5 times this divergence; 0 for never"),
    SB_BOOL(state, normalise_advantages, true, "to a mean of 0 and a deviation of 1 in each minibatch"),
    {0},
};

static const sb_preset presets[] = {{"rate", "3e-4"}, {"epsilon", "1e-5"}, {"max_norm", "0.5"}, {0}};

static const sb_port inputs[] = {
    [REWARD] = {"reward", SB_REAL, 0, "what each tick earns"},
    [VALUE] = {"value", SB_REAL, 0, "a trained node's estimate of the return, made before the step"},
    {0},
};

SB_PLUGIN(.doc = "Proximal Policy Optimization, as in Stable-Baselines3", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .setup = setup,
          .learner = &(sb_learner){.iterate = iterate, .presets = presets});
