// Evaluations, and what their metrics hand in (metric.h).
#pragma once

#include "runtime/experiment.h"

#include <signal.h>

#define SB_NOT_FINITE "it is not a finite number"

// What the evaluations due at one step have found. Nothing reaches the run folder until all of them are done.
typedef struct sb_results {
    const char *folder; // for the metrics' files; NULL if none are kept
    const char *stage, *evaluation;
    bool is_final;
    json_t *values;  // by full name: a number, or text that says why there is none
    json_t *figures; // figures.h, with `stage`, `evaluation` and `node`
    struct sb_result_file *files;
} sb_results;

SB_API sb_results sb_results_new(const char *folder, const char *stage, bool is_final);

// Files take their names only if `keep`.
SB_API void sb_results_close(sb_results *results, bool keep);

// Adds the means, named PREFIX/NAME, and starts them afresh.
void sb_take_means(sb_results *results, const char *prefix, sb_means *means);

// Runs the stage's evaluation number `index`. It ends early, with some results missing, once *stop is set.
SB_API void sb_evaluate(sb_stage *stage, int index, int step, sb_results *results,
                        const volatile sig_atomic_t *stop);
