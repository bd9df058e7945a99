// REINFORCE for a game of one tick, with a running mean of the reward as its baseline.
#include <sabir/plugin.h>

enum { REWARD }; // inputs

typedef struct {
    float decay, entropy; // options

    sb_tensor *baseline; // a variable, so that checkpoints hold it
} state;

static void setup(sb_node *learner, void *self) {
    state *s = self;
    sb_expect(learner, REWARD, sb_real_type(SB_SCALAR));
    s->baseline = sb_variable(sb_node_scope(learner), "baseline", SB_F32, SB_SCALAR, 0);
}

static sb_tensor *loss(sb_node *learner, void *self) {
    const state *s = self;
    if (sb_ticks_played(learner) > 1)
        sb_reject(learner, NULL, "it needs a game of one tick");
    sb_tensor *reward = sb_detach(sb_input(learner, REWARD)->value); // [rows]
    sb_tensor *advantage = sb_sub(reward, s->baseline);
    *s->baseline->f32 += (1 - s->decay) * *sb_mean(advantage)->f32;

    int count;
    const sb_draw *draws = sb_draws(learner, &count); // each call of sb_sample in the nodes that it trains
    sb_tensor *total = NULL;
    for (int i = 0; i < count; i++)
        total = sb_add_term(total, -1, sb_mean(sb_mul(sb_draw_log_prob(&draws[i]), advantage)));
    return sb_add_term(total, -s->entropy, sb_mean_entropy(learner));
}

static const sb_option options[] = {
    SB_FLOAT(state, decay, 0.9, 0, 1, "of the baseline"),
    SB_SCHEDULED(state, entropy, 0.01, 0, 10, "the weight of the entropy bonus"),
    {0},
};

static const sb_port inputs[] = {[REWARD] = {"reward", SB_REAL, 0, "what each episode earned"}, {0}};

SB_PLUGIN(.doc = "REINFORCE with a running baseline", .state_size = sizeof(state), .options = options,
          .inputs = inputs, .setup = setup, .learner = &(sb_learner){.loss = loss});
