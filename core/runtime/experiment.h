// An experiment: every graph of a recipe, built and checked, over one store.
#pragma once

#include "runtime/graph.h"

#include <jansson.h>

typedef struct {
    const sb_stage_plan *plan;
    sb_graph **graphs; // the evaluations' in order, and then the training graph if there is one
    int graph_count;
    sb_graph *training; // NULL if the stage has no learners
    sb_random stream;
} sb_stage;

typedef struct {
    sb_plan *plan;
    sb_workspace workspace;
    sb_stage *stages;
    json_t *splits; // for each node that has been trained, the split of the data that it saw
} sb_experiment;

// Any fault in the recipe is refused here, apart from those in the files that stages load (weights.h).
SB_API sb_experiment *sb_experiment_new(sb_plan *plan);
SB_API void sb_experiment_free(sb_experiment *experiment);

// Gives every tensor its starting value.
SB_API void sb_initialise_experiment(sb_experiment *experiment);
