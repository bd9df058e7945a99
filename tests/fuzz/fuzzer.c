// Drives a target from libFuzzer. Sabir ends the process when it refuses an input, and so frees nothing; here
// a refusal jumps back instead, and scripts/fuzz starts a new process before much has piled up.
#include "fuzz.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

SB_API int LLVMFuzzerInitialize(int *count, char ***arguments);
SB_API int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum { MOST_SECONDS = 10, MOST_OPEN_FILES = 8 };

static sigjmp_buf refused;
static int log_file; // libFuzzer silences standard error

static void jump_back(sb_status status, const char *message, void *context) {
    (void)context;
    if (status == SB_MISTAKE)
        siglongjmp(refused, 1);
    dprintf(log_file, "not a refusal: %s\n", message);
    abort();
}

static void give_up(int number) {
    (void)number;
    static const char message[] = "one input took too long\n";
    (void)!write(log_file, message, sizeof message - 1);
    abort();
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    log_file = dup(STDERR_FILENO);
    signal(SIGPROF, give_up); // not the wall clock, which a busy machine would make unfair
    start_target();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const int first_unused = dup(STDIN_FILENO);
    close(first_unused);
    sb_arena *arena = sb_arena_new();
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {MOST_SECONDS, 0}}, NULL);
    sb_on_failure(jump_back, NULL);
    if (!sigsetjmp(refused, false))
        read_input(arena, (const char *)bytes, size);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    sb_arena_free(arena);
    for (int file = first_unused; file < first_unused + MOST_OPEN_FILES; file++)
        close(file);
    return 0;
}
