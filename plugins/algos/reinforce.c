// REINFORCE (Williams, 1992): each choice is made likelier in proportion to how far the return that followed
// it beat a baseline. Where the objective is also differentiable, that gradient is added, so one learner can
// train a speaker and its listener.
#include <sabir/plugin.h>

#include <math.h>

enum { LOSS, REWARD };

typedef struct {
    enum { NONE, BATCH_MEAN, RUNNING_MEAN, LEAVE_ONE_OUT } baseline;
    int samples;
    float entropy, discount, decay;

    sb_tensor *running; // the mean, and how many batches it has seen
} state;

static void setup(sb_node *learner, void *self) {
    enum { USUAL_SAMPLES = 4 };
    state *s = self;
    if (!sb_wires(learner, REWARD) && !sb_wires(learner, LOSS))
        sb_reject(learner, NULL, "it needs a `reward` or a `loss`; add `in: {reward: NODE.PORT}`");
    s->samples = s->samples ?: s->baseline == LEAVE_ONE_OUT ? USUAL_SAMPLES : 1;
    if (s->baseline == LEAVE_ONE_OUT && s->samples < 2)
        sb_reject(learner, "samples", "leave_one_out needs at least 2 samples");
    sb_set_samples(learner, s->samples);
    if (s->baseline == RUNNING_MEAN)
        s->running = sb_variable(sb_node_scope(learner), "baseline", SB_F32, SB_SHAPE(2), 0);
}

// Adds each row's mean, times `sign`, to the returns, which it makes if they are NULL.
static sb_tensor *add_payoff(sb_tensor *returns, const sb_message *payoff, float sign) {
    if (!payoff)
        return returns;
    sb_tensor *rows = sb_reshape(sb_detach(payoff->value), SB_SHAPE(sb_rows(payoff->value), -1));
    return sb_add_term(returns, sign / (float)sb_width(rows), sb_sum_axis(rows, 1));
}

// Gives the returns of the tick after `tick` a row for each episode that ended there, with nothing to come.
static sb_tensor *with_ended(sb_node *learner, sb_tensor *later, int tick) {
    if (!later)
        return NULL;
    const sb_tensor *playing = sb_tick_episodes(learner, tick), *left = sb_tick_episodes(learner, tick + 1);
    if (playing->size == left->size)
        return later;
    sb_tensor *returns = sb_zeros(SB_F32, playing->shape);
    for (size_t row = 0, i = 0; i < left->size; row++)
        if (playing->i32[row] == left->i32[i])
            returns->f32[row] = later->f32[i++];
    return returns;
}

static sb_tensor *leave_one_out(sb_tensor *returns, int group) {
    sb_tensor *sums = sb_repeat(sb_sum_axis(sb_reshape(returns, SB_SHAPE(-1, group)), 1), 0, group);
    return sb_affine(sb_sub(sums, returns), 1.0F / (float)(group - 1), 0);
}

static sb_tensor *advantages_of(sb_node *learner, const state *s, sb_tensor *returns) {
    const int group = sb_rows(returns) / sb_episodes(learner);
    switch (s->baseline) {
    case BATCH_MEAN:
        return sb_sub(returns, sb_mean(returns));
    case RUNNING_MEAN:
        return sb_affine(returns, 1, -s->running->f32[0]);
    case LEAVE_ONE_OUT:
        if (group < 2)
            sb_reject(learner, "baseline",
                      "leave_one_out needs a node that draws several samples, and none does");
        return sb_sub(returns, leave_one_out(returns, group));
    default:
        return returns;
    }
}

// The sum over rows of advantage x log-probability. An episode may hold several draws, or a draw several
// episodes.
static sb_tensor *credit(const sb_draw *draw, sb_tensor *advantages) {
    sb_tensor *log_prob = sb_draw_log_prob(draw);
    const int rows = SB_MAX(sb_rows(log_prob), sb_rows(advantages));
    return sb_sum(sb_mul(sb_repeat(log_prob, 0, rows / sb_rows(log_prob)),
                         sb_repeat(advantages, 0, rows / sb_rows(advantages))));
}

static void update_running_mean(const state *s, sb_tensor *returns) {
    float *mean = &s->running->f32[0], *batches = &s->running->f32[1];
    *mean += fmaxf(1 / ++*batches, 1 - s->decay) * (sb_mean(returns)->f32[0] - *mean);
}

static sb_tensor *score_function_loss(sb_node *learner, const state *s) {
    int count;
    const sb_draw *draws = sb_draws(learner, &count);
    sb_tensor *returns = NULL, *total = NULL;
    for (int tick = sb_ticks_played(learner) - 1; tick >= 0; tick--) {
        returns = sb_add_term(NULL, s->discount, with_ended(learner, returns, tick));
        returns = add_payoff(add_payoff(returns, sb_input_at(learner, REWARD, tick), 1),
                             sb_input_at(learner, LOSS, tick), -1);
        sb_tensor *advantages = returns ? advantages_of(learner, s, returns) : NULL;
        for (; count && draws[count - 1].tick == tick; count--)
            if (advantages)
                total = sb_add_term(total, -1.0F / (float)SB_MAX(sb_rows(advantages), sb_episodes(learner)),
                                    credit(&draws[count - 1], advantages));
    }
    if (s->running && returns)
        update_running_mean(s, returns);
    return total;
}

static sb_tensor *loss(sb_node *learner, void *self) {
    const state *s = self;
    // The return is a sum over ticks, so the differentiable part must be one too.
    sb_tensor *direct = sb_add_term(sb_input_mean(learner, LOSS), -1, sb_input_mean(learner, REWARD));
    sb_tensor *total = sb_add_term(score_function_loss(learner, s), (float)sb_ticks_played(learner),
                                   direct && direct->tracked ? direct : NULL);
    return sb_add_term(total, -s->entropy, sb_mean_entropy(learner));
}

static const sb_option options[] = {
    SB_ENUM(state, baseline, "batch_mean", "none|batch_mean|running_mean|leave_one_out",
            "what a return is compared with"),
    SB_INT(state, samples, 0, 0, 1024,
           "messages drawn for each episode; 0 for 4 with leave_one_out, and else 1"),
    SB_SCHEDULED(state, entropy, 0.01, -1e3, 1e3, "the weight of the entropy bonus"),
    SB_FLOAT(state, discount, 1, 0, 1, "of later ticks' rewards"),
    SB_FLOAT(state, decay, 0.99, 0, 1, "of the running mean; 1 weighs all batches alike"),
    {0},
};

static const sb_port inputs[] = {
    [LOSS] = {"loss", SB_REAL, SB_OPTIONAL, "subtracted from the reward"},
    [REWARD] = {"reward", SB_REAL, SB_OPTIONAL, "what each tick earns"},
    {0},
};

SB_PLUGIN(.doc = "REINFORCE, with a baseline and an entropy bonus", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .setup = setup, .learner = &(sb_learner){.loss = loss});
