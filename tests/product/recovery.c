#include "recovery.h"

#include <stdio.h>

void run_unbroken(const char *const *command) {
    remove_tree("whole");
    expect_status(run_sabir(command), 0);
    assert_int_equal(rename("run", "whole"), 0);
}

const char *const *way_on(const char *const *command) {
    static const char *const resume[] = {"resume", "run", NULL};
    return exists("run/recipe.yaml") || exists("run/sweep.json") ? resume : command;
}

// Each record is a length, a checksum, an event that starts with its time, and a checksum.
static GBytes *events_without_times(const char *path) {
    enum { HEAD = 12, TIME = 9, TAIL = 4 };
    char *bytes = NULL;
    gsize size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    for (uint64_t at = 0, length; at < size; at += HEAD + length + TAIL) {
        assert_true(at + HEAD <= size);
        memcpy(&length, bytes + at, sizeof length);
        assert_true(length >= TIME && at + HEAD + length + TAIL <= size);
        memset(bytes + at + HEAD, 0, TIME);
        memset(bytes + at + HEAD + length, 0, TAIL);
    }
    return g_bytes_new_take(bytes, size);
}

static bool same_file(const char *folder, const char *other, const char *name) {
    const char *path = text("%s/%s", folder, name), *other_path = text("%s/%s", other, name);
    if (!strcmp(name, "metrics.csv"))
        return !strcmp(metrics_without_times(folder), metrics_without_times(other));
    if (!strcmp(name, "summary.json")) {
        json_t *summary = summary_of(folder), *other_summary = summary_of(other);
        json_object_del(summary, "seconds");
        json_object_del(other_summary, "seconds");
        return json_equal(summary, other_summary);
    }
    if (g_str_has_prefix(name, "events.")) {
        g_autoptr(GBytes) events = events_without_times(path);
        g_autoptr(GBytes) other_events = events_without_times(other_path);
        return g_bytes_equal(events, other_events);
    }
    if (!strcmp(name, "report.html"))
        return g_str_has_suffix(read_text(other_path), "</html>\n");
    return !strcmp(name, "log.txt") || g_str_has_prefix(name, "table.") || // which have times
           same_bytes(path, other_path);
}

static void assert_within(const char *folder, const char *other) {
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    assert_non_null(files);
    for (const char *name; (name = g_dir_read_name(files));) {
        if (!exists(text("%s/%s", other, name)))
            fail_msg("%s has %s, and %s does not", folder, name, other);
        if (g_file_test(text("%s/%s", folder, name), G_FILE_TEST_IS_DIR))
            assert_within(text("%s/%s", folder, name), text("%s/%s", other, name));
        else if (!same_file(folder, other, name))
            fail_msg("%s differs between %s and %s", name, folder, other);
    }
}

void assert_as_if_unbroken(void) {
    assert_within("whole", "run");
    assert_within("run", "whole");
    assert_int_equal(remove_tree("run"), 0);
}

void assert_recovers(const char *const *command) {
    expect_status(run_sabir(way_on(command)), 0);
    assert_as_if_unbroken();
}
