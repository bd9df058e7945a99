#include "sweep/queue.h"
#include "runtime/files.h"

#include <sabir/threads.h>

#include <glib.h>
#include <string.h>
#include <unistd.h>

const char *const sb_job_state_names[] = {"done", "running", "waiting", "stopped", "failed", "skipped"};

static const char *record_path(sb_arena *arena, const char *folder) {
    return sb_arena_printf(arena, "%s/" SB_SWEEP_FILE, folder);
}

bool sb_is_sweep_folder(const char *path) {
    g_autofree char *file = g_build_filename(path, SB_SWEEP_FILE, NULL);
    return g_file_test(file, G_FILE_TEST_EXISTS);
}

static bool read_job(sb_queue *queue, json_t *record, int index) {
    sb_queued_job *job = &queue->jobs[index];
    if (json_unpack(record, "{ss ss si so so}", "name", &job->name, "row", &job->row, "seed", &job->seed,
                    "needs", &job->needs, "stages", &job->stages) ||
        !g_ascii_isalnum(*job->name) || strchr(job->name, '/'))
        return false;
    job->folder = sb_arena_printf(queue->arena, "%s/%s", queue->path, job->name);
    job->state = SB_JOB_WAITING;
    for (size_t i = 0; i < json_array_size(job->needs); i++)
        if ((uint64_t)json_integer_value(json_array_get(job->needs, i)) >= (uint64_t)index)
            return false;
    return true;
}

sb_queue sb_open_queue(sb_arena *arena, const char *path, int lock) {
    sb_queue queue = {arena, path, lock, .record = sb_read_json(record_path(arena, path))};
    json_t *jobs = NULL;
    bool sound = !json_unpack(queue.record, "{si si so}", "threads", &queue.threads, "at_once",
                              &queue.at_once, "jobs", &jobs) &&
                 queue.threads >= 1 && queue.threads <= SB_MAX_THREADS && queue.at_once >= 0 &&
                 json_array_size(jobs);
    queue.job_count = (int)json_array_size(jobs);
    queue.jobs = sb_arena_zeros(arena, queue.job_count, sizeof *queue.jobs);
    for (int i = 0; sound && i < queue.job_count; i++)
        sound = read_job(&queue, json_array_get(jobs, i), i);
    if (!sound) {
        json_decref(queue.record);
        sb_mistake(
            "%s is damaged: it does not list the sweep's jobs; each can still be resumed by its own folder",
            record_path(arena, path));
    }
    return queue;
}

void sb_close_queue(sb_queue *queue) {
    json_decref(queue->record);
    if (queue->lock >= 0)
        close(queue->lock);
}

void sb_save_queue(const sb_queue *queue) {
    sb_write_json(record_path(queue->arena, queue->path), queue->record);
}

sb_queued_job *sb_needed_job(const sb_queue *queue, const sb_queued_job *job, size_t index) {
    return &queue->jobs[json_integer_value(json_array_get(job->needs, index))];
}

static const char *summary_path(const sb_queue *queue, const sb_queued_job *job) {
    return sb_arena_printf(queue->arena, "%s/summary.json", job->folder);
}

sb_job_state sb_recorded_state(const sb_queue *queue, const sb_queued_job *job, const char **error) {
    json_auto_t *summary = json_load_file(summary_path(queue, job), 0, NULL);
    if (error)
        *error =
            sb_arena_printf(queue->arena, "%s", json_string_value(json_object_get(summary, "error")) ?: "");
    for (int state = 0; state < SB_JOB_STATES; state++)
        if (!g_strcmp0(json_string_value(json_object_get(summary, "status")), sb_job_state_names[state]))
            return (sb_job_state)state;
    return SB_JOB_WAITING;
}

void sb_record_state(const sb_queue *queue, const sb_queued_job *job, sb_job_state state, const char *error) {
    json_auto_t *summary = json_load_file(summary_path(queue, job), 0, NULL);
    json_t *news = json_pack("{ss so}", "status", sb_job_state_names[state], "error", sb_text_json(error));
    if (!json_object_update_new(summary, news))
        sb_write_json(summary_path(queue, job), summary);
}

int sb_find_missing(sb_queue *queue) {
    int missing = 0;
    for (sb_queued_job *job = queue->jobs; job < queue->jobs + queue->job_count; job++) {
        job->state = sb_recorded_state(queue, job, NULL) == SB_JOB_DONE ? SB_JOB_DONE : SB_JOB_WAITING;
        missing += job->state != SB_JOB_DONE;
    }
    return missing;
}
