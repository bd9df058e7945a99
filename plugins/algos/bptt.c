// Backpropagation through the whole episode. Symbols pass gradients by the Gumbel-softmax trick
// (Jang et al., 2017; Maddison et al., 2017), and Gaussian actions by reparameterisation.
#include <sabir/plugin.h>

enum { LOSS, REWARD };

typedef struct {
    enum { STRAIGHT_THROUGH, RELAXED } symbols;
    float temperature, entropy;
} state;

static void sample(sb_node *learner, void *self, sb_draw *draw, sb_random *random) {
    (void)learner;
    const state *s = self;
    if (draw->log_probs)
        draw->relaxed = sb_gumbel_softmax(draw->log_probs, s->temperature, s->symbols == STRAIGHT_THROUGH,
                                          random, &draw->value);
    else
        sb_draw_reparameterised(draw, random);
}

static sb_tensor *loss(sb_node *learner, void *self) {
    const state *s = self;
    sb_tensor *cost = sb_input_mean(learner, LOSS), *gain = sb_input_mean(learner, REWARD);
    if ((cost && !cost->tracked) || (gain && !gain->tracked))
        sb_reject(
            learner, cost && !cost->tracked ? "loss" : "reward",
            "this input passes no gradient; wire a differentiable one, or use a learner that needs none");
    // A bonus of weight 0 is left out, or it would hide from the core that nothing else reaches a speaker.
    sb_tensor *entropy = sb_mean_entropy(learner);
    return sb_add_term(sb_add_term(cost, -1, gain), -s->entropy, s->entropy != 0 ? entropy : NULL);
}

static const sb_option options[] = {
    SB_ENUM(state, symbols, "straight_through", "straight_through|relaxed",
            "in training, send one-hot symbols with a relaxed gradient, or the relaxed symbols themselves"),
    SB_SCHEDULED(state, temperature, 1, 0, 1e3, "of the Gumbel-softmax"),
    SB_SCHEDULED(state, entropy, 0, -1e3, 1e3, "the weight of the entropy bonus"),
    {0},
};

static const sb_port inputs[] = {
    [LOSS] = {"loss", SB_REAL, SB_OPTIONAL | SB_ANY_SIZE, "its mean over episodes and ticks is minimised"},
    [REWARD] = {"reward", SB_REAL, SB_OPTIONAL | SB_ANY_SIZE,
                "its mean over episodes and ticks is maximised"},
    {0},
};

SB_PLUGIN(.doc = "Backpropagation through the episode, with Gumbel-softmax symbols",
          .state_size = sizeof(state), .options = options, .inputs = inputs,
          .learner = &(sb_learner){.sample = sample, .loss = loss});
