// Learners that drive: they collect ticks from a plain environment, whose episodes restart as they end, and
// then learn from the stored rows. Call these from the learner's `iterate` (learner.h).
//
// Each call that collects, looks ahead or replays resets the tape. After it, sb_input and sb_draws show what
// it ran.
#pragma once

#include <sabir/node.h>

typedef enum { SB_GOES_ON, SB_TERMINATED, SB_TRUNCATED } sb_ending;

// In setup: `environments` instances run at once, and an iteration collects at most `ticks` ticks of them.
SB_API void sb_set_rollout(sb_node *learner, int environments, int ticks);

// Plays one tick of every instance, with no dropout and fixed batch statistics, and stores what the trained
// nodes read and chose. Row r of the iteration's tick t is stored as row t x environments + r. Returns how
// each row ended.
SB_API const sb_ending *sb_collect(sb_node *learner);

typedef struct {
    int first, count;         // of the stored rows
    const sb_ending *endings; // the rollout's end truncates too, though that episode goes on in the next
    const int *previous;      // the stored row of the same episode's step before, or -1
} sb_steps;

// In place of sb_collect, and much faster with few environments: their coming episodes play side by side, and
// give the steps that they would give in turn. Call it until it gives no rows; every environment has then
// made the iteration's ticks.
SB_API sb_steps sb_collect_ahead(sb_node *learner);

// Runs the agents on what the last tick led to, and stores and steps nothing. A row that has just ended shows
// its last observation.
SB_API void sb_look_ahead(sb_node *learner);

// Runs the trained nodes again on stored rows (I32 [count], not on the tape), with their present weights.
// Every draw repeats its stored choice.
SB_API void sb_replay(sb_node *learner, const int *rows, int count);

// After sb_replay: adds the recipe's terms to the loss, and updates the trained nodes.
SB_API void sb_learn(sb_node *learner, sb_tensor *loss);
