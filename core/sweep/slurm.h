// A sweep as Slurm job arrays. No shell reads the user's text: the script is fixed, and all else is an
// argument.
#pragma once

#include "recipe/value.h"
#include "sweep/queue.h"

// The recipe's `slurm` map, which may be NULL, as a JSON array of arguments for sbatch.
json_t *sb_slurm_arguments(const sb_value *resources);

// Asks sbatch whether it would take a job with them, and refuses if not.
void sb_try_slurm(const json_t *arguments, int threads);

// Submits the jobs that are waiting, each array after the one whose runs it needs, and last the report.
void sb_submit_queue(sb_queue *queue);

// Refuses a sweep of which Slurm still holds jobs.
void sb_refuse_if_submitted(const sb_queue *queue);
