// The core's side of a learner that drives (sabir/rollout.h).
#pragma once

#include "runtime/graph.h"

// After the learners have their nodes: decides what is rerun, held and stored.
void sb_plan_rollout(sb_graph *graph);

// One iteration, from `step`, of about `steps_left` environment steps at most. Returns how many it took.
SB_API int sb_drive(sb_graph *graph, int step, int steps_left);

// While rows are replayed, the stored value of the learner's next draw; otherwise NULL.
sb_tensor *sb_stored_choice(const sb_node *node);
