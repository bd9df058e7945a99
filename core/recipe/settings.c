#include "recipe/settings.h"

#include <limits.h>

const sb_option sb_recipe_options[] = {
    SB_TEXT(sb_recipe_settings, name, "", "what reports and run folders call the recipe"),
    SB_INT(sb_recipe_settings, seed, 0, 0, INT_MAX, "keys every random stream"),
    SB_ENUM(sb_recipe_settings, precision, "fp32", "fp32|bf16",
            "bf16 rounds the factors of matrix products and convolutions, on processors with AVX-512 BF16"),
    {0},
};

const sb_option sb_stage_options[] = {
    {"steps", SB_OPTION_INT, offsetof(sb_stage_settings, steps), NULL, 0, 2e9, NULL,
     "how many updates to make; environment steps if a learner collects its own"},
    SB_INT(sb_stage_settings, log_every, 100, 1, 2e9, "steps between the rows of training means"),
    SB_FLOAT(sb_stage_settings, checkpoint_seconds, 30, 0, 1e9, "time between checkpoints"),
    SB_INT(sb_stage_settings, keep_every, 0, 0, 2e9,
           "steps between the checkpoints and metrics' files that stay, under history/; 0 for none"),
    SB_TEXTS(sb_stage_settings, reset, "[]",
             "nodes that start the stage with new weights and optimiser state"),
    SB_INTS(sb_stage_settings, alternate, "[]", 1, 1e9,
            "the learners take turns of this many steps: one number, or one for each"),
    {0},
};

const sb_option sb_evaluation_options[] = {
    SB_INT(sb_evaluation_settings, every, 0, 0, 2e9,
           "steps between evaluations; 0 for the stage's end alone"),
    SB_INT(sb_evaluation_settings, episodes, 1000, 1, 1e9, "episodes to play during the stage"),
    SB_INT(sb_evaluation_settings, final_episodes, 0, 0, 1e9, "episodes to play at its end; 0 for the same"),
    SB_TEXTS(sb_evaluation_settings, metrics, "[]", "the metric nodes to run"),
    {0},
};

const sb_option sb_load_options[] = {
    SB_PATH(sb_load_settings, from, NULL, "a run folder or a safetensors file"),
    SB_TEXTS(sb_load_settings, nodes, "[]", "the nodes to load; none for all of the stage's"),
    SB_TEXTS(sb_load_settings, named, "[]", "what each is called there, if that differs"),
    SB_BOOL(sb_load_settings, other_split, false,
            "allow weights that were trained on another split, numbering or scaling of the data"),
    SB_BOOL(sb_load_settings, unfinished, false, "allow a run that was stopped, failed or is still going"),
    SB_BOOL(sb_load_settings, partial, false,
            "allow a listed node to have fewer tensors than it was saved with"),
    SB_TEXT(sb_load_settings, made_by, "", "the command to suggest when `from` is missing"),
    {0},
};

const sb_option sb_node_options[] = {
    SB_ENUM(sb_node_settings, act, "greedy", "greedy|sample",
            "how the node chooses while no learner trains it"),
    SB_TEXT(sb_node_settings, share, "", "a node whose weights this one uses"),
    SB_TEXT(sb_node_settings, population, "", "a population; the node has weights for each of its members"),
    {0},
};

const sb_option sb_optimiser_options[] = {
    SB_ENUM(sb_optimiser_settings, optimiser, "adam", "adam|sgd", "the update rule"),
    SB_SCHEDULED(sb_optimiser_settings, rate, 1e-3, 0, 1e30, "the learning rate"),
    SB_SCHEDULED(sb_optimiser_settings, max_norm, 0, 0, 1e9, "clips the gradient's norm; 0 for never"),
    SB_SCHEDULED(sb_optimiser_settings, weight_decay, 0, 0, 1e3, "decoupled, as in AdamW"),
    SB_FLOAT(sb_optimiser_settings, beta1, 0.9, 0, 0.999999, "Adam's decay of the mean"),
    SB_FLOAT(sb_optimiser_settings, beta2, 0.999, 0, 0.999999, "Adam's decay of the square"),
    SB_FLOAT(sb_optimiser_settings, epsilon, 1e-8, 1e-30, 1, "added to Adam's denominator"),
    SB_FLOAT(sb_optimiser_settings, momentum, 0, 0, 1, "SGD's momentum"),
    {0},
};
