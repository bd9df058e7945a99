// The files of a run folder, apart from the checkpoint and the report.
#pragma once

#include "runtime/checkpoint.h"
#include "runtime/events.h"

#include <stdio.h>

typedef struct {
    sb_arena *arena;
    const char *path;
    int lock; // held while the folder is open, so that only one process writes to it
    FILE *metrics;
    sb_events events;
    json_t *summary, *figures;
    double earlier_seconds; // spent before this process took over
} sb_run_folder;

// Makes the folder if need be. With `path` NULL, it is a new one under runs/, called after `name`.
SB_API const char *sb_make_folder(sb_arena *arena, const char *path, const char *name);

// The lock lasts until the descriptor is closed. A folder that another process holds is refused.
SB_API int sb_lock_folder(const char *path);

// With `path` NULL, a new folder under runs/. One that holds a run is refused.
sb_run_folder sb_create_run_folder(const char *path, const sb_experiment *experiment, int threads);

// Takes over a folder; then sb_rewind_run_folder drops what was written after its checkpoint.
sb_run_folder sb_reopen_run_folder(sb_arena *arena, const char *path);
void sb_rewind_run_folder(sb_run_folder *folder, const sb_experiment *experiment, const sb_position *position,
                          bool despite_changes);

void sb_close_run_folder(sb_run_folder *folder);

const char *sb_in_folder(const sb_run_folder *folder, const char *name);

// Appends a row to metrics.csv for each of `values` (see sb_results), and notes them in the position.
void sb_write_metrics(sb_run_folder *folder, const char *stage, double seconds, json_t *values,
                      sb_position *position);
void sb_sync_metrics(sb_run_folder *folder);

void sb_write_figures(sb_run_folder *folder, json_t *more);

// `error` may be NULL.
void sb_write_summary(sb_run_folder *folder, const char *status, const char *error, double seconds,
                      const sb_position *position);
