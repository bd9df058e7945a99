// The options that belong to the core: of a recipe, a stage, an evaluation, a load, any node and any learner.
#pragma once

#include "nn/optimiser.h"
#include "recipe/read_options.h"

typedef struct {
    const char *name;
    int seed;
    enum { SB_FP32, SB_BF16 } precision;
} sb_recipe_settings;

typedef struct {
    int steps, log_every, keep_every;
    float checkpoint_seconds;
    sb_texts reset;
    sb_ints alternate;
} sb_stage_settings;

typedef struct {
    int every, episodes, final_episodes;
    sb_texts metrics;
} sb_evaluation_settings;

typedef struct {
    const char *from, *made_by;
    sb_texts nodes, named;
    bool other_split, unfinished, partial;
} sb_load_settings;

typedef struct {
    enum { SB_GREEDY, SB_SAMPLED } act;
    const char *share, *population;
} sb_node_settings;

SB_API extern const sb_option sb_recipe_options[], sb_stage_options[], sb_evaluation_options[],
    sb_load_options[], sb_node_options[], sb_optimiser_options[];
