// From an expanded sweep to its folder. Jobs are built one at a time to be checked, and only their text is
// kept.
#pragma once

#include "recipe/sweep.h"
#include "sweep/queue.h"

typedef struct {
    const char *out; // NULL for a new folder under runs/
    int steps;       // of each stage, or -1
    int threads;     // of each job
    int at_once;     // 0 for as many as fit
    json_t *slurm;   // arguments for sbatch; taken over
} sb_sweep_request;

// Checks the first job of each row, and writes nothing. The others differ from it in their seed alone.
void sb_check_sweep(sb_arena *arena, const sb_sweep *sweep, int steps);

// Checks every job, and then writes the folder. If one is unsound, nothing is left behind.
sb_queue sb_prepare_sweep(sb_arena *arena, const sb_sweep *sweep, sb_sweep_request request);
