// Whatever goes wrong around a run gives a clear error, and what was saved stays whole.
#include "recovery.h"

#include <linux/securebits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define TINY SOURCE_DIR "/tests/fixtures/tiny.yaml"
#define FRAGILE BUILD_DIR "/tests/fragile/agents/fragile.so"

static void write_fragile_recipe(const char *failure) {
    g_autoptr(GFile) from = g_file_new_for_path(FRAGILE);
    g_autoptr(GFile) to = g_file_new_for_path("mine/agents/fragile.so");
    g_mkdir_with_parents("mine/agents", 0777);
    assert_true(g_file_copy(from, to, G_FILE_COPY_OVERWRITE, NULL, NULL, NULL, NULL));
    write_text("fragile.yaml", text("include: ['%s']\nplugin_path: [mine]\nnodes:\n"
                                    "  weak: {use: agents/fragile, failure: %s, in: {input: eyes}}\n"
                                    "  speaker: {in: {features: weak}}\n",
                                    TINY, failure));
}

static void a_failing_plugin_is_named_and_the_run_resumes(void **state) {
    (void)state;
    const char *const cases[][2] = {{"crash", "mine/agents/fragile.so"}, {"exhaust", "memory"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *whole = text("whole%zu", i), *broken = text("broken%zu", i);
        write_fragile_recipe(cases[i][0]);
        sabir_ok("run", "fragile.yaml", "--out", whole);
        write_text("trigger", "");
        const char *said = expect_status(sabir("run", "fragile.yaml", "--out", broken), 1).err;
        assert_mentions(strstr(said, "error: "), cases[i][1]);
        assert_int_equal(remove("trigger"), 0);
        sabir_ok("resume", broken);
        assert_true(
            same_bytes(text("%s/checkpoint.safetensors", whole), text("%s/checkpoint.safetensors", broken)));
    }
}

static void append_to(const char *path, const char *more) {
    FILE *file = fopen(path, "a");
    assert_true(file && fputs(more, file) >= 0 && !fclose(file));
}

static void a_plugin_that_changed_is_resumed_only_on_request(void **state) {
    (void)state;
    write_fragile_recipe("exhaust");
    write_text("trigger", "");
    expect_status(sabir("run", "fragile.yaml", "--out", "run"), 1);
    append_to("mine/agents/fragile.so", "changed");
    assert_refused(sabir("resume", "run"), "fragile.so has changed", "--despite-changes");

    assert_int_equal(rename("mine", "moved"), 0);
    const surroundings moved = {.wrapper = LIST("env", "SABIR_PLUGIN_PATH=moved")};
    assert_refused(wait_for(start_sabir_in(moved, LIST("resume", "run"))), "fragile.so has changed");
    assert_int_equal(rename("moved", "mine"), 0);

    assert_mentions(expect_status(sabir("resume", "run", "--despite-changes"), 1).err, "note: ", "memory");
    assert_int_equal(remove("trigger"), 0);
    sabir_ok("resume", "run"); // the change has been accepted
    assert_int_equal(json_object_size(json_object_get(summary_of("run"), "changed")), 1);
}

static void await_checkpoint(GSubprocess *process) {
    while (!exists("run/checkpoint.safetensors") && g_subprocess_get_identifier(process))
        g_usleep(1000);
}

static void stop_early(const char *const *command) {
    GSubprocess *process = start_sabir(command);
    await_checkpoint(process);
    g_subprocess_send_signal(process, SIGTERM);
    assert_mentions(wait_for(process).err, "Stopped and saved");
}

static void data_that_changed_is_not_resumed(void **state) {
    (void)state;
    write_text("items.csv", "colour,shape\nred,star\nred,ring\nblue,star\nblue,ring\n");
    stop_early(LIST("run", RECIPES "symbolic/reconstruction.yaml", "data=items.csv", "--steps=1000000",
                    "--out=run"));
    const char *metrics = read_text("run/metrics.csv");
    append_to("items.csv", "red,star\n");
    assert_refused(sabir("resume", "run"), "items.csv has changed");
    assert_string_equal(read_text("run/metrics.csv"), metrics);
}

static void a_flipped_bit_in_a_checkpoint_is_noticed(void **state) {
    (void)state;
    sabir_ok("run", TINY, "--out", "run");
    g_autofree char *bytes = NULL;
    gsize size;
    assert_true(g_file_get_contents("run/checkpoint.safetensors", &bytes, &size, NULL));
    char *const places[] = {strstr(bytes + 8, "threads") + strlen("threads\\\":"), bytes + size / 2,
                            bytes + size - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        *places[i] ^= 1;
        assert_true(g_file_set_contents("run/checkpoint.safetensors", bytes, (gssize)size, NULL));
        assert_refused(sabir(i % 2 ? "eval" : "resume", "run"), "run/checkpoint.safetensors is damaged",
                       "checksum");
        *places[i] ^= 1;
    }
}

static void lost_rows_leave_the_events_alone(void **state) {
    (void)state;
    run_unbroken(LIST("run", TINY, "--out", "run"));
    sabir_ok("run", TINY, "--out", "run");
    const char *metrics = read_text("run/metrics.csv");
    assert_int_equal(truncate("run/metrics.csv", 100), 0);
    assert_refused(sabir("resume", "run"), "metrics.csv has lost rows");
    write_text("run/metrics.csv", metrics);
    assert_as_if_unbroken();
}

static void a_resume_removes_none_of_the_users_files(void **state) {
    (void)state;
    sabir_ok("run", TINY, "--out", "run");
    write_text("run/checkpoint.safetensors.BACKUP", "mine");
    sabir_ok("resume", "run");
    assert_true(exists("run/checkpoint.safetensors.BACKUP"));
}

static void a_sweep_writes_the_pages_that_its_jobs_did_not(void **state) {
    (void)state;
    sabir_ok("sweep", TINY, "seed=100", "--out", "run");
    assert_int_equal(remove("run/job/report.html"), 0);
    sabir_ok("resume", "run");
    assert_true(exists("run/job/report.html"));
}

// Root keeps its user number, and so its files, but starts programs without its power over permissions.
static void give_up_privileges(void *context) {
    (void)context;
    prctl(PR_SET_SECUREBITS, SECBIT_NOROOT);
}

static void an_unwritable_folder_is_named_and_can_still_be_read(void **state) {
    (void)state;
    const surroundings humble = {.prepare = give_up_privileges};
    GSubprocess *process = start_sabir_in(humble, LIST("run", TINY, "--steps=1000000", "--out=run"));
    await_checkpoint(process);
    assert_int_equal(chmod("run", 0555), 0);
    g_subprocess_send_signal(process, SIGTERM);
    const outcome stopped = wait_for(process),
                  resumed = wait_for(start_sabir_in(humble, LIST("resume", "run"))),
                  inside = wait_for(start_sabir_in(humble, LIST("run", TINY, "--out=run/inner"))),
                  reported = wait_for(start_sabir_in(humble, LIST("report", "run"))),
                  tested = wait_for(start_sabir_in(humble, LIST("eval", "run", "--out=tested")));
    assert_int_equal(chmod("run", 0755), 0);
    assert_mentions(expect_status(stopped, 1).err, "cannot write run/checkpoint", "Permission denied",
                    "last good");
    assert_refused(resumed, "folder run", "Permission denied");
    assert_refused(inside, "run/inner", "Permission denied");
    assert_mentions(expect_status(reported, 1).err, "run/report.html", "Permission denied");
    expect_status(tested, 0);
}

// A limit on file size stands in for the disk.
static outcome on_a_full_disk(rlim_t room, const char *const *arguments) {
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
    GSubprocess *process = start_sabir(arguments);
    setrlimit(RLIMIT_FSIZE, &usual);
    return wait_for(process);
}

static void a_full_disk_loses_nothing(void **state) {
    (void)state;
    write_text("wordy.yaml", "include: ['" TINY
                             "']\nstages: {train: {steps: 2000, log_every: 1, checkpoint_seconds: 0.01}}\n");
    sabir_ok("run", "wordy.yaml", "--out", "whole");
    // First no room for a checkpoint, then none for all of the metrics, then none for a newer checkpoint.
    assert_mentions(expect_status(on_a_full_disk(20000, LIST("run", "wordy.yaml", "--out", "run")), 1).err,
                    "cannot write", "checkpoint");
    assert_mentions(expect_status(on_a_full_disk(180000, LIST("resume", "run")), 1).err, "cannot write",
                    "events", "last good state");
    assert_mentions(expect_status(on_a_full_disk(20000, LIST("resume", "run")), 1).err, "cannot write");
    sabir_ok("resume", "run");
    assert_true(same_bytes("whole/checkpoint.safetensors", "run/checkpoint.safetensors"));
    assert_string_equal(metrics_without_times("whole"), metrics_without_times("run"));
}

static void a_second_process_is_turned_away(void **state) {
    (void)state;
    GSubprocess *first =
        start_sabir(LIST("run", TINY, "--steps", "1000000", "--threads", "1", "--out", "run"));
    await_checkpoint(first);
    const outcome second = sabir("resume", "run"), third = sabir("run", TINY, "--out", "run");
    g_subprocess_send_signal(first, SIGTERM);
    assert_mentions(wait_for(first).err, "Stopped and saved");
    assert_refused(second, "another sabir is running");
    assert_refused(third, "another sabir is running");
}

static void a_folder_that_cannot_be_made_is_named(void **state) {
    (void)state;
    write_text("file", "");
    assert_refused(sabir("run", TINY, "--out", "file/run"), "file/run", "Not a directory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(a_failing_plugin_is_named_and_the_run_resumes),
        PRODUCT_TEST(a_plugin_that_changed_is_resumed_only_on_request),
        PRODUCT_TEST(data_that_changed_is_not_resumed),
        PRODUCT_TEST(a_flipped_bit_in_a_checkpoint_is_noticed),
        PRODUCT_TEST(lost_rows_leave_the_events_alone),
        PRODUCT_TEST(a_resume_removes_none_of_the_users_files),
        PRODUCT_TEST(a_sweep_writes_the_pages_that_its_jobs_did_not),
        PRODUCT_TEST(an_unwritable_folder_is_named_and_can_still_be_read),
        PRODUCT_TEST(a_full_disk_loses_nothing),
        PRODUCT_TEST(a_second_process_is_turned_away),
        PRODUCT_TEST(a_folder_that_cannot_be_made_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
