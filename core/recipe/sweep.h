// A recipe's `sweep` section, expanded: a job for each variant at each point of its grid.
#pragma once

#include "recipe/load.h"

#include <sabir/options.h>

enum { SB_MOST_JOBS = 10000 };

typedef struct {
    const char *name;   // "" in a sweep that names none
    const char *recipe; // a path
    sb_value *grid;     // a list of values for each KEY
    sb_value *set, *needs;
    int first_job, job_count;
} sb_sweep_variant;

typedef struct {
    const char *name; // unique in the sweep, and safe as a folder's
    const sb_sweep_variant *variant;
    sb_value *point; // its value on each axis
    int *needs;      // for each of the variant's `needs`, an earlier job
    int need_count;
} sb_job;

typedef struct {
    const char *name;
    int threads; // or 0
    sb_texts metrics;
    sb_value *slurm; // may be NULL
    sb_job *jobs;
    int job_count;
} sb_sweep;

// Whether the file itself has the section.
SB_API bool sb_has_sweep(sb_arena *arena, const char *path);

// Each of `arguments` is KEY=a,b,c for an axis, variant=a,b to keep some variants, or sweep.PATH=VALUE.
SB_API sb_sweep sb_expand_sweep(sb_arena *arena, const char *path, char *const *arguments, int count);

// The recipe shares nothing with the sweep that could change. `folder` is absolute, and holds the jobs'
// folders.
SB_API sb_recipe sb_job_recipe(sb_arena *arena, const sb_sweep *sweep, const sb_job *job, const char *folder);
