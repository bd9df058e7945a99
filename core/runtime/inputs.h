// The files that a run depends on: its recipes, its data, the weights that it loads and the user's plugins.
// Shipped plugins are not among them, since they change with every release.
#pragma once

#include "runtime/experiment.h"

// The hash of each, by its path.
json_t *sb_hash_inputs(const sb_experiment *experiment);

// Refuses an input that differs from the summary's `inputs`, or with `despite_changes` lists it under
// `changed`.
void sb_check_inputs(json_t *summary, const sb_experiment *experiment, const char *folder,
                     bool despite_changes);
