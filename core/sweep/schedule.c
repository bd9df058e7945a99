#include "sweep/schedule.h"
#include "recipe/complain.h"
#include "sweep/board.h"

#include <sabir/threads.h>

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct timespec TICK = {.tv_nsec = 200000000};

typedef struct {
    pid_t id;
    sb_queued_job *job;
} process;

typedef struct {
    sb_queue *queue;
    sb_job_body *body;
    sb_queued_job **order; // those before `next` have left the waiting state
    int count, next;
    process *running;
    int running_count, most_running;
    sigset_t signals, former_signals;
    bool is_stopping;
    sb_board *board;
} scheduler;

// ---- A job's process

static void record_failure(sb_status status, const char *message, void *context) {
    (void)status;
    const scheduler *s = context;
    sb_record_state(s->queue, s->running[s->running_count].job, SB_JOB_FAILED, message);
}

// The process of a sweep that was killed, or of a task that was requeued, may still be saving.
static void wait_for_folder(const char *folder) {
    const int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return;
    flock(lock, LOCK_EX);
    close(lock);
}

// There is no exec: a job starts sooner, and with the plugins that were checked, even if they are being
// rebuilt.
static _Noreturn void be_job(scheduler *s, const sb_queued_job *job, pid_t parent) {
    sigprocmask(SIG_SETMASK, &s->former_signals, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(SB_FAILURE);
    if (s->queue->lock >= 0)
        close(s->queue->lock);
    wait_for_folder(job->folder);
    sb_on_failure(record_failure, s);
    const char *path = sb_arena_printf(s->queue->arena, "%s/" SB_JOB_LOG, job->folder);
    const int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    SB_REQUIRE(log >= 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0,
               "cannot write %s: %s", path, strerror(errno));
    sb_set_threads(s->queue->threads);
    exit((int)s->body(s->queue->arena, job->folder));
}

static void settle(scheduler *s, sb_queued_job *job, sb_job_state state, const char *error) {
    job->state = state;
    sb_board_note(s->board, job, error);
}

static void start(scheduler *s, sb_queued_job *job) {
    const pid_t parent = getpid();
    process *p = &s->running[s->running_count];
    fflush(NULL);
    p->job = job;
    p->id = fork();
    if (!p->id)
        be_job(s, job, parent);
    if (p->id < 0) {
        settle(s, job, SB_JOB_FAILED,
               sb_arena_printf(s->queue->arena, "cannot start a process: %s", strerror(errno)));
        return;
    }
    job->state = SB_JOB_RUNNING;
    s->running_count++;
}

static void finish(scheduler *s, sb_queued_job *job, int status) {
    const char *error;
    sb_job_state state = sb_recorded_state(s->queue, job, &error);
    const bool has_said_why = WIFEXITED(status) && (state == SB_JOB_STOPPED || state == SB_JOB_FAILED);
    if (state != SB_JOB_DONE && !has_said_why) {
        state = s->is_stopping ? SB_JOB_STOPPED : SB_JOB_FAILED;
        error = s->is_stopping ? ""
                : WIFSIGNALED(status)
                    ? sb_arena_printf(s->queue->arena, "it was ended by a signal: %s",
                                      strsignal(WTERMSIG(status)))
                    : sb_arena_printf(s->queue->arena, "it exited with status %d", WEXITSTATUS(status));
        sb_record_state(s->queue, job, state, error);
    }
    settle(s, job, state, error);
}

// ---- The loop

// Starts the job if all that it needs is done, and skips it if something never will be.
static void consider(scheduler *s, sb_queued_job *job) {
    for (size_t i = 0; i < json_array_size(job->needs); i++) {
        const sb_queued_job *needed = sb_needed_job(s->queue, job, i);
        if (needed->state == SB_JOB_RUNNING || needed->state == SB_JOB_WAITING)
            return;
        if (needed->state != SB_JOB_DONE) {
            const char *why =
                sb_arena_printf(s->queue->arena, "it needs %s, which did not finish", needed->name);
            sb_record_state(s->queue, job, SB_JOB_SKIPPED, why);
            settle(s, job, SB_JOB_SKIPPED, why);
            return;
        }
    }
    start(s, job);
}

static void fill_cores(scheduler *s) {
    for (int i = s->next; i < s->count && s->running_count < s->most_running && !s->is_stopping; i++) {
        if (s->order[i]->state == SB_JOB_WAITING)
            consider(s, s->order[i]);
        s->next += i == s->next && s->order[i]->state != SB_JOB_WAITING;
    }
}

static void attend(scheduler *s) {
    const int received = sigtimedwait(&s->signals, NULL, s->running_count ? &TICK : &(struct timespec){0});
    const bool must_stop = received == SIGINT || received == SIGTERM;
    s->is_stopping |= must_stop;
    for (int i = s->running_count - 1, status; i >= 0; i--) {
        const process p = s->running[i];
        if (must_stop)
            kill(p.id, SIGTERM);
        if (waitpid(p.id, &status, WNOHANG) == p.id) {
            s->running[i] = s->running[--s->running_count];
            finish(s, p.job, status);
        }
    }
}

static void run(scheduler *s) {
    s->running = sb_arena_alloc(s->queue->arena, s->most_running, sizeof *s->running);
    signal(SIGCHLD,
           SIG_DFL); // if it were ignored, as it may be by inheritance, there would be no status to wait for
    sigemptyset(&s->signals);
    sigaddset(&s->signals, SIGCHLD);
    sigaddset(&s->signals, SIGINT);
    sigaddset(&s->signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &s->signals, &s->former_signals);
    for (fill_cores(s); s->running_count || (s->next < s->count && !s->is_stopping); fill_cores(s)) {
        sb_board_update(s->board);
        attend(s);
    }
    sigprocmask(SIG_SETMASK, &s->former_signals, NULL);
    sb_board_free(s->board);
}

// So that a sweep which is half done already says something of every variant.
static int by_seed(const void *left, const void *right) {
    const sb_queued_job *a = *(sb_queued_job *const *)left, *b = *(sb_queued_job *const *)right;
    return a->seed != b->seed ? (a->seed > b->seed) - (a->seed < b->seed) : (a > b) - (a < b);
}

void sb_run_queue(sb_queue *queue, sb_job_body *body) {
    scheduler s = {queue, body, sb_arena_alloc(queue->arena, queue->job_count, sizeof(sb_queued_job *)),
                   .most_running = queue->at_once ?: SB_MAX(1, sb_cores() / queue->threads)};
    for (int i = 0; i < queue->job_count; i++)
        if (queue->jobs[i].state == SB_JOB_WAITING)
            s.order[s.count++] = &queue->jobs[i];
    qsort(s.order, s.count, sizeof(sb_queued_job *), by_seed);
    if (s.count)
        fprintf(stderr, "Running %d of %d jobs in %s, %d at a time on %d thread%s each.\n", s.count,
                queue->job_count, queue->path, SB_MIN(s.most_running, s.count), queue->threads,
                queue->threads == 1 ? "" : "s");
    s.board = sb_board_new(queue, s.count);
    run(&s);
}

static sb_queued_job *find_job(const sb_queue *queue, const char *name) {
    sb_names names = {0};
    for (sb_queued_job *job = queue->jobs; job < queue->jobs + queue->job_count; job++) {
        if (!strcmp(job->name, name))
            return job;
        sb_add_name(&names, job->name);
    }
    sb_refuse_name((sb_place){name, 0}, "the sweep has no job", name, &names);
}

sb_job_state sb_run_one_job(sb_queue *queue, const char *name, sb_job_body *body) {
    sb_queued_job *job = find_job(queue, name);
    if (sb_recorded_state(queue, job, NULL) == SB_JOB_DONE)
        return SB_JOB_DONE;
    for (size_t i = 0; i < json_array_size(job->needs); i++) {
        sb_queued_job *needed = sb_needed_job(queue, job, i);
        needed->state = sb_recorded_state(queue, needed, NULL) == SB_JOB_DONE ? SB_JOB_DONE : SB_JOB_STOPPED;
    }
    run(&(scheduler){queue, body, &job, 1, .most_running = 1, .board = sb_board_new(queue, 1)});
    return job->state;
}
