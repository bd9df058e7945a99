// Refuses a batch that cannot fit, before it is played.
#pragma once

#include "runtime/graph.h"

// It counts the messages of `rows` episodes, which is less than a batch takes. The tape enforces the same
// limit on all that it hands out.
void sb_check_footprint(const sb_graph *graph, int rows);
