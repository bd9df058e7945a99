// Running a sweep's jobs on this machine, each in a process of its own.
#pragma once

#include "sweep/queue.h"

// Called in the new process, whose output goes to the job's log.
typedef sb_status sb_job_body(sb_arena *arena, const char *folder);

// Runs the jobs that are waiting, a seed at a time, and leaves each in the state that it reached. SIGINT and
// SIGTERM make the running ones save and stop, and the rest stay waiting.
void sb_run_queue(sb_queue *queue, sb_job_body *body);

// Runs one job, as a task of a cluster does, unless it is done. What it needs must be done.
sb_job_state sb_run_one_job(sb_queue *queue, const char *name, sb_job_body *body);
