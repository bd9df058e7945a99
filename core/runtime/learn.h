// Turning played episodes into updates.
#pragma once

#include "runtime/graph.h"

// After sb_play: each learner's loss and its backward pass. A loss or a gradient that is not finite fails the
// run, before any weight has moved. Returns the sum of the losses.
SB_API double sb_find_gradients(sb_graph *graph);

// After that: each learner's update.
SB_API void sb_apply_gradients(sb_graph *graph);
