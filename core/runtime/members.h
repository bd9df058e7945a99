// The copies of the nodes that belong to populations (population.h).
#pragma once

#include "runtime/graph.h"

// The node that a `population` key names, or NULL without the key.
sb_node *sb_population_of(const sb_node *node);

// These call the plugin once, or once for each member.
void sb_set_up_copies(sb_node *node);
void sb_destroy_copies(sb_node *node);

// Before an update: lets each population pick its member.
void sb_pick_members(sb_graph *graph, int step);

// The combinations of members that an evaluation plays; 1 without populations.
int sb_pairings(const sb_graph *graph);
void sb_use_pairing(sb_graph *graph, int pairing);
