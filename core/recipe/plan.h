// A recipe as the runtime takes it: stages and evaluations, each with its own nodes, and all vars filled in.
#pragma once

#include "recipe/guides.h"
#include "recipe/load.h"
#include "recipe/settings.h"

// What one graph is built from. Any map but `nodes` may be NULL.
typedef struct {
    sb_value *owner; // the stage or the evaluation
    sb_value *nodes, *learners, *log;
    sb_value *metrics; // a list of node names
} sb_graph_plan;

typedef struct {
    const char *name;
    sb_evaluation_settings settings;
    sb_graph_plan graph;
    sb_guides guides;
} sb_evaluation_plan;

typedef struct {
    sb_load_settings settings;
    sb_value *value;
} sb_load_plan;

typedef struct {
    const char *name;
    sb_stage_settings settings;
    sb_graph_plan graph;
    sb_evaluation_plan *evaluations;
    sb_load_plan *loads;
    int evaluation_count, load_count;
} sb_stage_plan;

typedef struct {
    sb_recipe recipe;
    sb_recipe_settings settings;
    sb_texts plugin_path;
    sb_stage_plan *stages;
    int stage_count;
} sb_plan;

// Checks all that can be checked without plugins. The plan lives in the recipe's arena.
SB_API sb_plan *sb_make_plan(sb_recipe recipe);
