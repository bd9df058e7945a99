// The caller offers part k of a job to worker k, does part 0, then takes back each offer that still stands.
// So a part usually finds its data in the cache where it left it, and nobody waits for a worker that has no
// core.
#include "tensor/share.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    // In multiply-adds. The first is about what it costs to hand over a part whose data is already with its
    // worker; the second outweighs moving the data there and back as well.
    SMALLEST_PART = 1 << 16,
    LARGE_JOB = 1 << 22,
    JOBS_REMEMBERED = 64,
    SPINS_A_YIELD = 128,
    SPINS_BEFORE_SLEEP = 128 * SPINS_A_YIELD, // a few hundred microseconds
};

typedef enum { IDLE, OFFERED, TAKEN } part_state;

// One cache line holds all that a worker reads to start; the padding keeps the prefetcher off its neighbour.
typedef struct {
    _Alignas(128) atomic_int state;
    atomic_int sleepers;
    sb_task *task;
    void *context;
    int begin, end;
} mailbox;

static mailbox mailboxes[SB_MAX_THREADS];
static int thread_count = 1;
static int threads_started = 1; // the caller included; workers past thread_count stay asleep
static atomic_flag pool_in_use = ATOMIC_FLAG_INIT;
static _Thread_local double usual_work; // a running mean over the jobs that have several parts

#ifdef __x86_64__
static void flush_denormals(void) {
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}

static void relax(void) {
    _mm_pause();
}
#else
static void flush_denormals(void) {
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
}

static void relax(void) {
    __asm__ volatile("isb");
}
#endif

static void wait_for(mailbox *box, part_state wanted) {
    for (int spins = 1;; spins++) {
        int seen = atomic_load_explicit(&box->state, memory_order_acquire);
        if (seen == (int)wanted)
            return;
        if (spins > SPINS_BEFORE_SLEEP) {
            atomic_fetch_add(&box->sleepers, 1);
            syscall(SYS_futex, &box->state, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
            atomic_fetch_sub(&box->sleepers, 1);
            spins = 0;
        } else if (spins % SPINS_A_YIELD == 0) {
            sched_yield();
        } else {
            relax();
        }
    }
}

static void announce(mailbox *box, part_state state) {
    atomic_store(&box->state, state);
    if (atomic_load(&box->sleepers))
        syscall(SYS_futex, &box->state, FUTEX_WAKE_PRIVATE, 2, NULL, NULL, 0);
}

static void take_part(mailbox *box) {
    int expected = OFFERED;
    if (!atomic_compare_exchange_strong(&box->state, &expected, TAKEN))
        return;
    box->task(box->context, box->begin, box->end, (int)(box - mailboxes));
    announce(box, IDLE);
}

static void *work(void *box) {
    flush_denormals();
    for (;;) {
        wait_for(box, OFFERED);
        take_part(box);
    }
    return NULL;
}

static void start_worker(mailbox *box) {
    // A request to stop must reach the main thread; a crash is still reported where it happens.
    sigset_t blocked, former;
    sigfillset(&blocked);
    const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (int i = 0; i < SB_COUNT(crashes); i++)
        sigdelset(&blocked, crashes[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &former);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, work, box);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    SB_REQUIRE(!error, "cannot start a thread: %s", strerror(error));
    pthread_detach(thread);
}

static void forget_workers(void) {
    memset(mailboxes, 0, sizeof mailboxes);
    threads_started = 1;
}

__attribute__((constructor)) static void prepare_for_fork(void) {
    pthread_atfork(NULL, NULL, forget_workers);
}

void sb_set_threads(int count) {
    SB_REQUIRE(count >= 1 && count <= SB_MAX_THREADS, "the thread count must be from 1 to %d, not %d",
               SB_MAX_THREADS, count);
    flush_denormals();
    for (; threads_started < count; threads_started++)
        start_worker(&mailboxes[threads_started]);
    thread_count = count;
}

int sb_threads(void) {
    return thread_count;
}

int sb_cores(void) {
    cpu_set_t allowed[8]; // room for 8,192, which is the most that Linux takes
    const int error = sched_getaffinity(0, sizeof allowed, allowed);
    SB_REQUIRE(!error, "cannot count the cores");
    return CPU_COUNT_S(sizeof allowed, allowed);
}

int sb_parts(int count, size_t cost) {
    if (count < 2)
        return 1;
    size_t worthwhile = (size_t)count * SB_MIN(cost, (size_t)SMALLEST_PART) / SMALLEST_PART;
    return SB_MAX(1, SB_MIN((int)worthwhile, thread_count));
}

static int cut(int count, int part, int parts) {
    return (int)((int64_t)count * part / parts);
}

// Small jobs are shared only among large ones, which leave each worker the data for its part. Who does a part
// has no bearing on its result.
static bool is_worth_sharing(int count, size_t cost) {
    const double work = SB_MIN((double)count * (double)cost, (double)JOBS_REMEMBERED * LARGE_JOB);
    usual_work += (work - usual_work) / JOBS_REMEMBERED;
    return work >= LARGE_JOB || 2 * usual_work >= LARGE_JOB;
}

// False if it leaves the job to the caller.
static bool run_on_pool(int count, size_t cost, sb_task *task, void *context) {
    const int parts = sb_parts(count, cost);
    if (parts == 1 || !is_worth_sharing(count, cost) ||
        atomic_flag_test_and_set_explicit(&pool_in_use, memory_order_acquire))
        return false;
    for (int part = 1; part < parts; part++) {
        mailbox *box = &mailboxes[part];
        box->task = task;
        box->context = context;
        box->begin = cut(count, part, parts);
        box->end = cut(count, part + 1, parts);
        announce(box, OFFERED);
    }
    task(context, 0, cut(count, 1, parts), 0);
    for (int part = 1; part < parts; part++)
        take_part(&mailboxes[part]);
    for (int part = 1; part < parts; part++)
        wait_for(&mailboxes[part], IDLE);
    atomic_flag_clear_explicit(&pool_in_use, memory_order_release);
    return true;
}

void sb_parallel(int count, size_t cost, sb_task *task, void *context) {
    if (count < 1 || run_on_pool(count, cost, task, context))
        return;
    for (int part = 0, parts = sb_parts(count, cost); part < parts; part++)
        task(context, cut(count, part, parts), cut(count, part + 1, parts), part);
}

void sb_share(int count, size_t cost, sb_task *task, void *context) {
    if (count > 0 && !run_on_pool(count, cost, task, context))
        task(context, 0, count, 0);
}
