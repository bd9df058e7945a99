// The stage loop. SIGINT and SIGTERM make it save a checkpoint and return.
#pragma once

#include "runtime/experiment.h"

typedef struct {
    const char *folder; // in the recipe's arena
    bool is_done;
} sb_outcome;

// One for each core, up to a limit.
SB_API int sb_usual_threads(void);

// With `folder` NULL, a new one under runs/. With `threads` 0, as many as there are cores.
SB_API sb_outcome sb_run(sb_experiment *experiment, const char *folder, int threads);

// `experiment` comes from the folder's recipe.yaml. Inputs that have changed are refused, unless
// `despite_changes`.
SB_API sb_outcome sb_resume(sb_experiment *experiment, const char *folder, bool despite_changes);
