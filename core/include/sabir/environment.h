// A plain environment: one instance, in a struct without pointers. The core batches, seeds, resets and saves
// the instances, ends an episode at the time limit (sb_set_episodes), and logs episode_reward and
// episode_length. The plugin needs an outcome named `reward`, which the core types and sends.
#pragma once

#include <sabir/base.h>
#include <sabir/random.h>

typedef struct {
    float reward;
    bool terminated; // the task is over, so nothing more could be earned; the time limit is not this
} sb_transition;

// `state` is the node's, as setup left it.
typedef struct {
    size_t instance_size;

    // Starts an episode in a zeroed instance.
    void (*reset)(const void *state, void *instance, sb_random *random);

    // Writes one row of an output that something reads; it is called from several threads at once. A
    // per-episode output is asked for after the reset, an outcome after the step, and any other before it.
    void (*observe)(const void *state, const void *instance, int output, void *row);

    // inputs[port] is this instance's row of that input; NULL for a source or an unwired port.
    sb_transition (*step)(const void *state, void *instance, const void *const *inputs, sb_random *random);
} sb_environment;
