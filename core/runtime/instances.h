// The instances of a plain environment, as a batch.
#pragma once

#include "runtime/graph.h"

// The bytes of one slot: an instance, and the core's record of its episode. Zeros mean that none is under
// way.
size_t sb_slot_size(const sb_node *environment);

// Before the plugin's setup.
void sb_type_reward(sb_node *environment);

// Until the time limit; 0 if no episode is under way in the slot.
SB_API int sb_most_ticks_left(const sb_node *environment, int slot);

// These work on the graph's `instances`.
void sb_start_episodes(sb_node *environment); // and sends the per-episode observations
void sb_observe_instances(sb_node *environment);
void sb_step_instances(sb_node *environment); // and sets their endings
