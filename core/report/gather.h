// Finding runs, and reading their settings.
#pragma once

#include "comparison.h"

// Of sb_compared_run: each once, and a sweep's in its order.
GPtrArray *sb_find_runs(char *const *folders, int count);

// All but the seed, as text: a var by its name, and the rest by their dotted paths.
json_t *sb_read_settings(const sb_compared_run *run);

// What a sweep noted in the run's summary under `key`, or NULL.
json_t *sb_sweep_note(const sb_compared_run *run, const char *key);
