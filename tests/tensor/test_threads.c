#include <sabir/threads.h>

#include <float.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

enum { MOST_THREADS = 5, MOST_ITEMS = 40, COSTLY = 1 << 24 };

typedef struct {
    int visits[MOST_ITEMS], part_of[MOST_ITEMS], calls[MOST_THREADS];
} ledger;

static void note_items(void *context, int begin, int end, int part) {
    ledger *notes = context;
    notes->calls[part]++;
    for (int i = begin; i < end; i++) {
        notes->visits[i]++;
        notes->part_of[i] = part;
    }
}

// Each item once, and each part once, with a run of items of about equal length.
static bool job_is_shared_out(int count) {
    ledger notes = {0};
    sb_parallel(count, COSTLY, note_items, &notes);
    int parts = SB_MIN(count, sb_threads()), items[MOST_THREADS] = {0};
    bool right = true;
    for (int i = 0; i < count; i++) {
        right &= notes.visits[i] == 1 && (i == 0 || notes.part_of[i] >= notes.part_of[i - 1]);
        items[notes.part_of[i]]++;
    }
    for (int part = 0; part < MOST_THREADS; part++)
        right &= notes.calls[part] == (part < parts) && (part >= parts || items[part] >= count / parts);
    return right;
}

static void every_item_is_done_once(void **state) {
    (void)state;
    for (int round = 0; round < 2 * MOST_THREADS; round++) {
        sb_set_threads(1 + round % MOST_THREADS);
        for (int job = 0; job < 5000; job++)
            assert_true(job_is_shared_out(job % (MOST_ITEMS + 1)));
    }
}

static void small_work_is_not_shared(void **state) {
    (void)state;
    sb_set_threads(4);
    assert_int_equal(sb_parts(100, 10), 1);
    assert_int_equal(sb_parts(1, SIZE_MAX), 1);
    assert_int_equal(sb_parts(3, SIZE_MAX), 3);
    assert_int_equal(sb_parts(INT32_MAX, SIZE_MAX), 4);
}

typedef struct {
    pthread_t caller;
    atomic_bool was_helped;
} watch;

// The caller's part lasts long enough for a worker to take up an offer.
static void note_helpers(void *context, int begin, int end, int part) {
    (void)begin, (void)end;
    watch *w = context;
    if (!pthread_equal(pthread_self(), w->caller))
        w->was_helped = true;
    else if (!part)
        usleep(1000);
}

static void nothing(void *context, int begin, int end, int part) {
    (void)context, (void)begin, (void)end, (void)part;
}

static bool small_job_is_helped_among(size_t usual_cost, int tries) {
    enum { SMALL = 1 << 17 };
    watch w = {pthread_self(), false};
    for (int i = 0; i < tries && !w.was_helped; i++) {
        for (int job = 0; job < 1000; job++)
            sb_parallel(2, usual_cost, nothing, NULL);
        sb_parallel(2, SMALL, note_helpers, &w);
    }
    return w.was_helped;
}

static void small_jobs_are_shared_only_among_large_ones(void **state) {
    (void)state;
    sb_set_threads(2);
    assert_true(small_job_is_helped_among(COSTLY, 5000));
    assert_false(small_job_is_helped_among(1 << 18, 20));
}

static void run_inner_job(void *right, int begin, int end, int part) {
    (void)begin, (void)end;
    ((bool *)right)[part] = job_is_shared_out(MOST_ITEMS);
}

static void a_task_may_start_a_job(void **state) {
    (void)state;
    sb_set_threads(3);
    bool right[3] = {0};
    sb_parallel(3, COSTLY, run_inner_job, right);
    assert_true(right[0] && right[1] && right[2]);
}

static void *run_jobs(void *right) {
    for (int job = 0; job < 5000; job++)
        *(bool *)right &= job_is_shared_out(MOST_ITEMS);
    return NULL;
}

static void two_threads_may_start_jobs(void **state) {
    (void)state;
    sb_set_threads(3);
    bool right[2] = {true, true};
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, run_jobs, &right[0]), 0);
    run_jobs(&right[1]);
    pthread_join(other, NULL);
    assert_true(right[0] && right[1]);
}

typedef struct {
    atomic_int arrived;
    bool met[3];
    float halved[3];
} meeting;

// No part ends until all have begun, which takes a thread for each.
static void meet(void *context, int begin, int end, int part) {
    (void)begin, (void)end;
    meeting *m = context;
    m->arrived++;
    for (time_t limit = time(NULL) + 20; m->arrived < 3 && time(NULL) < limit;)
        usleep(100);
    m->met[part] = m->arrived == 3;
    volatile float smallest = FLT_MIN;
    m->halved[part] = smallest / 2;
    usleep(part * 20000); // long enough for the caller to fall asleep
}

static void sleeping_threads_wake_and_flush_denormals(void **state) {
    (void)state;
    sb_set_threads(3);
    usleep(100000);
    meeting m = {0};
    sb_parallel(3, COSTLY, meet, &m);
    assert_true(m.met[0] && m.met[1] && m.met[2]);
    assert_memory_equal(m.halved, (float[3]){0}, sizeof m.halved);
}

static void a_forked_child_finishes_its_jobs(void **state) {
    (void)state;
    sb_set_threads(3);
    pid_t child = fork();
    if (child == 0)
        _exit(!job_is_shared_out(MOST_ITEMS));
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void the_cores_are_those_that_the_process_may_use(void **state) {
    (void)state;
    cpu_set_t all, one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(sb_cores(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_is_done_once),
        cmocka_unit_test(small_work_is_not_shared),
        cmocka_unit_test(small_jobs_are_shared_only_among_large_ones),
        cmocka_unit_test(a_task_may_start_a_job),
        cmocka_unit_test(two_threads_may_start_jobs),
        cmocka_unit_test(sleeping_threads_wake_and_flush_denormals),
        cmocka_unit_test(a_forked_child_finishes_its_jobs),
        cmocka_unit_test(the_cores_are_those_that_the_process_may_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
