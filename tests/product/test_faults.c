// Faults at exact moments: a kill or a full disk at each system call that changes a file, which strace brings
// about, and an allocation that fails. SABIR_TEST_FAULTS sets how many moments each test tries.
#include "recovery.h"

#include <signal.h>
#include <stdio.h>

#define BRIEF_RUN \
    LIST("run", ENDURANCE "stages.yaml", "steps=2", "every=1", "seconds=0", "--threads=1", "--out=run")
#define BRIEF_SWEEP LIST("sweep", ENDURANCE "sweep.yaml", "steps=2", "seed=100", "--out=run")
#define WRITING_CALLS "/^(openat|write|fallocate|f(data)?sync|ftruncate|rename.*|mkdir.*)$"

enum { USUAL_FAULTS = 6, BEFORE_HANDLERS = 20 };

static outcome under_strace(const char *option, const char *const *command) {
    // The leak checker cannot work in a traced process.
    const char *const *strace =
        LIST("strace", "-E", "LSAN_OPTIONS=detect_leaks=0", "-o", "trace", "-e", option);
    return wait_for(start_sabir_in((surroundings){.wrapper = strace}, command));
}

static bool changes_a_file(const char *call) {
    if (g_str_has_prefix(call, "openat("))
        return strstr(call, "O_CREAT");
    return strchr(call, '(') && !g_str_has_prefix(call, "write(1,") && !g_str_has_prefix(call, "write(2,") &&
           !g_str_has_prefix(call, "---");
}

// Each is "CALL:when=NUMBER", as strace takes it.
static GPtrArray *moments_in_trace(void) {
    GPtrArray *moments = g_ptr_array_new();
    json_auto_t *counts = json_object();
    g_auto(GStrv) calls = g_strsplit(read_text("trace"), "\n", 0);
    for (char **call = calls; *call; call++) {
        const char *name = text("%.*s", (int)strcspn(*call, "("), *call);
        const json_int_t number = json_integer_value(json_object_get(counts, name)) + 1;
        json_object_set_new(counts, name, json_integer(number));
        if (changes_a_file(*call))
            g_ptr_array_add(moments, (char *)text("%s:when=%d", name, (int)number));
    }
    return moments;
}

// So that there is a checkpoint, rows after it, and drafts.
static void begin_and_kill(const char *const *command) {
    expect_status(under_strace("inject=fsync:signal=KILL:when=9", command), 128 + SIGKILL);
}

static void try_moments(const char *const *command, const char *fault, bool of_a_resume) {
    if (under_strace("trace=none", LIST("--version")).status)
        skip(); // tracing is forbidden here
    run_unbroken(command);
    if (of_a_resume)
        begin_and_kill(command);
    expect_status(under_strace("trace=" WRITING_CALLS, way_on(command)), 0);
    assert_as_if_unbroken();

    g_autoptr(GPtrArray) moments = moments_in_trace();
    g_autoptr(GRand) random = g_rand_new_with_seed(number_from("SABIR_TEST_SEED", 1) + g_str_hash(fault));
    const int total = (int)moments->len, count = MIN(number_from("SABIR_TEST_FAULTS", USUAL_FAULTS), total);
    int felt = 0;
    for (int i = 0; i < count; i++) {
        const char *moment = g_ptr_array_remove_index_fast(moments, g_rand_int_range(random, 0, total - i));
        print_message("%s\n", moment);
        if (of_a_resume)
            begin_and_kill(command);
        const outcome result = under_strace(text("inject=%s:%s", moment, fault), way_on(command));
        felt += result.status != 0;
        if (result.status && result.status != 128 + SIGKILL)
            assert_mentions(result.err, "error: ", "run", "No space left on device");
        if (result.status)
            expect_status(run_sabir(way_on(command)), 0);
        assert_as_if_unbroken();
    }
    printf("%d of %d moments were tried, and %d ended the command\n", count, total, felt);
    assert_true(felt > 0);
}

static void a_run_is_killed(void **state) {
    (void)state;
    try_moments(BRIEF_RUN, "signal=KILL", false);
}

static void a_resume_is_killed(void **state) {
    (void)state;
    try_moments(BRIEF_RUN, "signal=KILL", true);
}

static void a_sweep_is_killed(void **state) {
    (void)state;
    try_moments(BRIEF_SWEEP, "signal=KILL", false);
}

static void a_run_finds_the_disk_full(void **state) {
    (void)state;
    try_moments(BRIEF_RUN, "error=ENOSPC", false);
}

static void a_resume_finds_the_disk_full(void **state) {
    (void)state;
    try_moments(BRIEF_RUN, "error=ENOSPC", true);
}

static void a_sweep_finds_the_disk_full(void **state) {
    (void)state;
    try_moments(BRIEF_SWEEP, "error=ENOSPC", false);
}

static outcome failing_allocation(int number) {
    const char *const *env =
        LIST("env", "LD_PRELOAD=" BUILD_DIR "/tests/libscarce.so", text("SCARCE_AT=%d", number));
    return wait_for(start_sabir_in((surroundings){.wrapper = env}, BRIEF_RUN));
}

static void an_allocation_fails(void **state) {
    (void)state;
    if (SANITIZED)
        skip(); // a sanitizer has its own malloc
    run_unbroken(BRIEF_RUN);
    const char *counted = strstr(expect_status(failing_allocation(0), 0).err, "allocations: ");
    assert_non_null(counted);
    assert_as_if_unbroken();
    const int total = (int)g_ascii_strtoll(counted + strlen("allocations: "), NULL, 10);
    g_autoptr(GRand) random = g_rand_new_with_seed(number_from("SABIR_TEST_SEED", 1));
    const int count = 2 * number_from("SABIR_TEST_FAULTS", USUAL_FAULTS);
    int felt = 0;
    for (int i = 0; i < count; i++) {
        const int number = g_rand_int_range(random, BEFORE_HANDLERS, total);
        print_message("allocation %d\n", number);
        const outcome result = failing_allocation(number);
        felt += result.status != 0;
        if (result.status &&
            (result.status > 2 || !g_regex_match_simple("error: .*(memory|allocate)", result.err, 0, 0)))
            fail_msg("sabir exited with %d:\n%s", result.status, result.err);
        if (result.status)
            expect_status(run_sabir(way_on(BRIEF_RUN)), 0);
        assert_as_if_unbroken();
    }
    printf("%d of %d allocations were tried, and %d ended the command\n", count, total, felt);
    assert_true(felt > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(a_run_is_killed),
        PRODUCT_TEST(a_resume_is_killed),
        PRODUCT_TEST(a_sweep_is_killed),
        PRODUCT_TEST(a_run_finds_the_disk_full),
        PRODUCT_TEST(a_resume_finds_the_disk_full),
        PRODUCT_TEST(a_sweep_finds_the_disk_full),
        PRODUCT_TEST(an_allocation_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
