// An experiment: every graph of a recipe, built and checked, over one store.
#pragma once

#include "runtime/graph.h"

#include <jansson.h>

typedef struct {
    const sb_stage_plan *plan;
    sb_graph **graphs; // the evaluations' in order, and then the turns'
    int graph_count;
    sb_graph **turns; // one for all the learners, or one for each if they alternate
    int turn_count;
    sb_graph *training; // the first of those; NULL if the stage has no learners
    sb_tensor *turn;    // whose it is, and how far it has come; NULL unless several alternate
    bool counts_ticks;  // a learner drives, so all steps are environment steps
    sb_random stream;
} sb_stage;

typedef struct {
    sb_plan *plan;
    sb_workspace workspace;
    sb_stage *stages;
    json_t *splits; // for each node that has been trained, its provenance (provenance.h)
} sb_experiment;

// Any fault in the recipe is refused here, apart from those in the files that stages load (weights.h).
SB_API sb_experiment *sb_experiment_new(sb_plan *plan);
SB_API void sb_experiment_free(sb_experiment *experiment);

// Gives every tensor its starting value.
SB_API void sb_initialise_experiment(sb_experiment *experiment);
