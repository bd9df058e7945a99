// A sweep's folder: sweep.json, and a run folder for each job. A job's folder has its resolved recipe from
// the start, so to run a job is always to resume it, here or under Slurm, whatever has become of the recipe
// files.
#pragma once

#include <sabir/base.h>

#include <jansson.h>

#define SB_SWEEP_FILE "sweep.json"
#define SB_JOB_LOG "log.txt"

typedef enum {
    SB_JOB_DONE,
    SB_JOB_RUNNING,
    SB_JOB_WAITING,
    SB_JOB_STOPPED,
    SB_JOB_FAILED,
    SB_JOB_SKIPPED
} sb_job_state;
enum { SB_JOB_STATES = SB_JOB_SKIPPED + 1 };
extern const char *const sb_job_state_names[SB_JOB_STATES]; // as summary.json has them

typedef struct {
    const char *name, *folder;
    const char *row; // the same for jobs that differ only in their seed
    int seed;
    json_t *needs;  // earlier jobs, by index
    json_t *stages; // the steps of each
    sb_job_state state;
} sb_queued_job;

typedef struct {
    sb_arena *arena;
    const char *path;
    int lock;       // or -1
    json_t *record; // sweep.json
    sb_queued_job *jobs;
    int job_count, threads, at_once;
} sb_queue;

bool sb_is_sweep_folder(const char *path);

// Every job starts as waiting. The queue takes over `lock`.
sb_queue sb_open_queue(sb_arena *arena, const char *path, int lock);
void sb_close_queue(sb_queue *queue);
void sb_save_queue(const sb_queue *queue);

sb_queued_job *sb_needed_job(const sb_queue *queue, const sb_queued_job *job, size_t index);

// What the job's summary says, with its error if `error` is not NULL.
sb_job_state sb_recorded_state(const sb_queue *queue, const sb_queued_job *job, const char **error);

// For an end that the job could not record itself.
void sb_record_state(const sb_queue *queue, const sb_queued_job *job, sb_job_state state, const char *error);

// Marks the jobs that are done, and returns how many are not.
int sb_find_missing(sb_queue *queue);
