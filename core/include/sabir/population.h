// A population is a node that others name under their `population` key. Each of those gets a copy of its
// state and weights for every member, and one member of each population plays at a time. In training the
// plugin's `pick` says which; an evaluation plays each of its episodes with every combination of members.
#pragma once

#include <sabir/node.h>

enum { SB_MOST_MEMBERS = 256, SB_ALL_MEMBERS = -1 };

// In setup. `tested` is the one member that evaluations play, or SB_ALL_MEMBERS.
SB_API void sb_set_members(sb_node *population, int count, int tested);

// The member that is playing, from 0.
SB_API int sb_member(const sb_node *population);

// In `pick`: gives a member new weights, and clears their optimiser state.
SB_API void sb_reset_member(sb_node *population, int member, sb_random random);
