// Learners own the gradient estimator: they decide what sb_sample does in the nodes that they train, and
// turn a batch of episodes into a loss. The core adds the recipe's `minimise` and `maximise` terms,
// differentiates the sum with respect to the learner's own nodes, and steps its optimiser.
#pragma once

#include <sabir/node.h>

// One call of sb_sample or sb_sample_gaussian.
typedef struct {
    int tick;
    bool per_episode; // made by a node that runs once an episode
    int group;        // this many neighbouring rows are samples for one episode
    sb_tensor *live;  // U8 [rows], or NULL for all

    sb_tensor *log_probs;            // categorical: [rows, n]; NULL for a Gaussian
    sb_tensor *mean, *log_deviation; // Gaussian

    // The learner's part.
    sb_tensor *value;   // I32 [rows], or a Gaussian's F32 [rows, n]
    sb_tensor *relaxed; // categorical, optional: [rows, n]
} sb_draw;

// A learner's own default for one of the options that all learners have, as a recipe would spell it.
typedef struct {
    const char *name, *value; // a NULL name ends a table
} sb_preset;

typedef struct {
    // Sets draw->value. NULL stands for sb_draw_plainly.
    void (*sample)(sb_node *learner, void *state, sb_draw *draw, sb_random *random);

    // After the episodes are played: a scalar, or NULL to add nothing to the recipe's terms.
    sb_tensor *(*loss)(sb_node *learner, void *state);

    // In place of `loss`, for a learner that drives (rollout.h): collects `ticks` ticks, and learns from
    // them.
    void (*iterate)(sb_node *learner, void *state, int ticks);

    const sb_preset *presets;
} sb_learner;

// Sets draw->value to a sample that passes no gradient.
SB_API void sb_draw_plainly(sb_draw *draw, sb_random *random);

// Sets a Gaussian's value to mean + deviation x noise, which passes gradients to both.
SB_API void sb_draw_reparameterised(sb_draw *draw, sb_random *random);

// Each [rows], and 0 where the draw is not live.
SB_API sb_tensor *sb_draw_log_prob(const sb_draw *draw);
SB_API sb_tensor *sb_draw_entropy(const sb_draw *draw);

// In setup: asks for this many samples of each message.
SB_API void sb_set_samples(sb_node *learner, int samples);

// In `loss`: the draws of this learner's nodes, in order, and the number of ticks played.
SB_API const sb_draw *sb_draws(const sb_node *learner, int *count);
SB_API int sb_ticks_played(const sb_node *learner);

// In `loss`, scalars: the mean of a real input over rows and ticks, and the mean entropy of a live draw,
// which is also logged. NULL if there is nothing to average.
SB_API sb_tensor *sb_input_mean(sb_node *learner, int input);
SB_API sb_tensor *sb_mean_entropy(sb_node *learner);
