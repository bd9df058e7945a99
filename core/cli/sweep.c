#include "cli/cli.h"
#include "recipe/merge.h"
#include "report/report.h"
#include "runtime/files.h"
#include "runtime/run_folder.h"
#include "sweep/prepare.h"
#include "sweep/schedule.h"
#include "sweep/slurm.h"

#include <glib.h>
#include <stdio.h>

static sb_status conclude_sweep(const sb_queue *queue) {
    int in_state[SB_JOB_STATES] = {0};
    for (int i = 0; i < queue->job_count; i++)
        in_state[queue->jobs[i].state]++;
    compare_runs((char *const *)&queue->path, 1, queue->path);
    if (in_state[SB_JOB_DONE] == queue->job_count)
        return SB_DONE;
    fflush(stdout);
    fprintf(stderr, "Of %d jobs, %d are done", queue->job_count, in_state[SB_JOB_DONE]);
    for (int state = SB_JOB_DONE + 1; state < SB_JOB_STATES; state++)
        if (in_state[state])
            fprintf(stderr, ", %d %s", in_state[state], sb_job_state_names[state]);
    g_autofree char *quoted = g_shell_quote(queue->path);
    fputs(in_state[SB_JOB_FAILED] ? ". A job's output is in its " SB_JOB_LOG ".\n" : ".\n", stderr);
    fprintf(stderr, "Run what is missing with: sabir resume %s\n", quoted);
    return SB_FAILURE;
}

static sb_status carry_out(sb_queue *queue, bool on_slurm, sb_job_body *body) {
    sb_status status = SB_DONE;
    if (on_slurm) {
        sb_submit_queue(queue);
    } else {
        sb_run_queue(queue, body);
        status = conclude_sweep(queue);
    }
    sb_close_queue(queue);
    return status;
}

// Jobs side by side use cores better than threads do, so a job gets more than one only if cores are left
// over.
static int threads_of_a_job(const arguments *args, const sb_sweep *sweep) {
    const int at_once = SB_MIN(args->jobs ?: sweep->job_count, sweep->job_count);
    const int share = args->slurm ? 1 : CLAMP(sb_cores() / at_once, 1, sb_usual_threads());
    return args->threads ?: sweep->threads ?: share;
}

sb_status sweep_command(const arguments *args) {
    const sb_sweep sweep =
        sb_expand_sweep(args->arena, args->operands[0], args->operands + 1, args->operand_count - 1);
    const sb_sweep_request request = {args->out, args->steps, threads_of_a_job(args, &sweep), args->jobs,
                                      sb_slurm_arguments(sweep.slurm)};
    if (args->slurm)
        sb_try_slurm(request.slurm, request.threads);
    sb_queue queue = sb_prepare_sweep(args->arena, &sweep, request);
    return carry_out(&queue, args->slurm, resume_run);
}

// A job may have been killed between saying that it is done and writing its page.
static void tidy_after_kills(const sb_queue *queue) {
    sb_remove_drafts(queue->path);
    sb_remove_drafts(sb_arena_printf(queue->arena, "%s/plots", queue->path));
    for (const sb_queued_job *job = queue->jobs; job < queue->jobs + queue->job_count; job++) {
        if (job->state == SB_JOB_DONE &&
            !g_file_test(sb_arena_printf(queue->arena, "%s/report.html", job->folder), G_FILE_TEST_EXISTS)) {
            sb_remove_drafts(job->folder);
            sb_write_report(job->folder);
        }
    }
}

sb_status resume_sweep(const arguments *args) {
    const char *path = args->operands[0];
    sb_job_body *body = args->despite_changes ? resume_changed_run : resume_run;
    if (args->despite_changes && args->slurm)
        sb_mistake("--despite-changes does not go with --slurm; resume those jobs by their own folders");
    sb_queue queue = sb_open_queue(args->arena, path, args->only ? -1 : sb_lock_folder(path));
    if (args->only) {
        const sb_job_state state = sb_run_one_job(&queue, args->only, body);
        sb_close_queue(&queue);
        return state == SB_JOB_DONE ? SB_DONE : SB_FAILURE;
    }
    queue.at_once = args->jobs ?: queue.at_once;
    const bool any_missing = sb_find_missing(&queue) > 0;
    if (any_missing)
        sb_refuse_if_submitted(&queue);
    tidy_after_kills(&queue);
    return carry_out(&queue, args->slurm && any_missing, body);
}

sb_recipe check_sweep(const arguments *args) {
    const sb_sweep sweep =
        sb_expand_sweep(args->arena, args->operands[0], args->operands + 1, args->operand_count - 1);
    json_decref(sb_slurm_arguments(sweep.slurm));
    sb_check_sweep(args->arena, &sweep, args->steps);
    printf("sweep: %d job%s\n", sweep.job_count, sweep.job_count == 1 ? "" : "s");
    for (const sb_job *job = sweep.jobs; job < sweep.jobs + sweep.job_count; job += job->variant->job_count) {
        printf("  %s: %d", *job->variant->name ? job->variant->name : "grid", job->variant->job_count);
        SB_EACH (axis, job->variant->grid)
            printf("%s%d of %s", axis == job->variant->grid->items[0] ? " = " : " x ", axis->count,
                   axis->key);
        SB_EACH (need, job->variant->needs)
            printf(", after %s", need->text);
        putchar('\n');
    }
    printf("the first job, %s:\n", sweep.jobs->name);
    const sb_recipe first = sb_job_recipe(args->arena, &sweep, sweep.jobs, "");
    sb_set_steps(first, args->steps);
    return first;
}
