// Which episodes of a rollout play on each pass.
//
// An episode of a plain environment owes nothing to the one before, and the policy stands still while it is
// collected. So an environment's coming episodes can play side by side, in lanes, and give the very steps
// that they would give in turn. An episode takes a spare lane only if it is sure to end within the rollout.
// The one that may be cut is in the environment's own lane, and no other outlasts the rollout.
#pragma once

#include "runtime/graph.h"

typedef struct {
    int *lanes;
    int count;
} sb_lane_list;

// Lane l belongs to environment l % environments, whose own lane is its first.
typedef struct {
    int environments, count;
    int *owed;                      // for each environment, the steps that the rollout still lacks
    sb_lane_list starting, playing; // on this pass
} sb_lanes;

// For rollouts of `ticks` steps of each environment.
sb_lanes sb_make_lanes(const sb_graph *graph, int environments, int ticks);

// Both plan a pass, and take its steps off what is owed. The first plays each environment's own lane.
void sb_plan_in_step(sb_lanes *self, const sb_node *environment);
void sb_plan_ahead(sb_lanes *self, const sb_node *environment);
