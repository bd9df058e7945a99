// Whatever goes wrong around a run gives a clear error, and what was saved stays whole.
#include "harness.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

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

static void a_plugin_that_changed_is_not_resumed(void **state) {
    (void)state;
    write_fragile_recipe("exhaust");
    write_text("trigger", "");
    expect_status(sabir("run", "fragile.yaml", "--out", "run"), 1);
    FILE *plugin = fopen("mine/agents/fragile.so", "a");
    fputs("changed", plugin);
    fclose(plugin);
    assert_refused(sabir("resume", "run"), "fragile.so has changed");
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
                    "metrics.csv");
    assert_mentions(expect_status(on_a_full_disk(20000, LIST("resume", "run")), 1).err, "cannot write");
    sabir_ok("resume", "run");
    assert_true(same_bytes("whole/checkpoint.safetensors", "run/checkpoint.safetensors"));
    assert_string_equal(metrics_without_times("whole"), metrics_without_times("run"));
}

static void a_second_process_is_turned_away(void **state) {
    (void)state;
    GSubprocess *first =
        start_sabir(LIST("run", TINY, "--steps", "1000000", "--threads", "1", "--out", "run"));
    while (!exists("run/checkpoint.safetensors") && g_subprocess_get_identifier(first))
        g_usleep(1000);
    const outcome second = sabir("resume", "run");
    g_subprocess_send_signal(first, SIGTERM);
    assert_mentions(wait_for(first).err, "Stopped and saved");
    assert_refused(second, "another sabir is running");
}

static void a_folder_that_cannot_be_made_is_named(void **state) {
    (void)state;
    write_text("file", "");
    assert_refused(sabir("run", TINY, "--out", "file/run"), "file/run", "Not a directory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(a_failing_plugin_is_named_and_the_run_resumes),
        PRODUCT_TEST(a_plugin_that_changed_is_not_resumed),
        PRODUCT_TEST(a_full_disk_loses_nothing),
        PRODUCT_TEST(a_second_process_is_turned_away),
        PRODUCT_TEST(a_folder_that_cannot_be_made_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
