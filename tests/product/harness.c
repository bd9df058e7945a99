#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static char *scratch;
static GPtrArray *texts;
static json_t *documents;

static const char *keep(char *owned) {
    g_ptr_array_add(texts, owned);
    return owned;
}

int enter_scratch_folder(void **state) {
    (void)state;
    texts = g_ptr_array_new_with_free_func(g_free);
    documents = json_array();
    scratch = g_dir_make_tmp("sabir-test-XXXXXX", NULL);
    return scratch ? chdir(scratch) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int remove_tree(const char *path) {
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

int leave_scratch_folder(void **state) {
    (void)state;
    const int failed = chdir("/") || remove_tree(scratch);
    g_free(scratch);
    g_ptr_array_unref(texts);
    json_decref(documents);
    return failed;
}

const char *text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *made = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return keep(made);
}

GSubprocess *start_sabir_in(surroundings around, const char *const *arguments) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (; around.wrapper && *around.wrapper; around.wrapper++)
        g_strv_builder_add(builder, *around.wrapper);
    g_strv_builder_add(builder, BUILD_DIR "/sabir");
    for (; *arguments; arguments++)
        g_strv_builder_add(builder, *arguments);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_autoptr(GSubprocessLauncher) launcher =
        g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_PIPE);
    if (around.prepare)
        g_subprocess_launcher_set_child_setup(launcher, around.prepare, around.context, NULL);
    GSubprocess *process = g_subprocess_launcher_spawnv(launcher, (const char *const *)command, NULL);
    assert_non_null(process);
    return process;
}

GSubprocess *start_sabir(const char *const *arguments) {
    return start_sabir_in((surroundings){0}, arguments);
}

static const char *keep_bytes(GBytes *bytes) {
    gsize size;
    g_autofree char *data = g_bytes_unref_to_data(bytes, &size);
    return size ? keep(g_strndup(data, size)) : "";
}

outcome wait_for(GSubprocess *process) {
    GBytes *out, *err;
    assert_true(g_subprocess_communicate(process, NULL, NULL, &out, &err, NULL));
    const int status = g_subprocess_get_if_exited(process) ? g_subprocess_get_exit_status(process)
                                                           : 128 + g_subprocess_get_term_sig(process);
    g_object_unref(process);
    return (outcome){status, keep_bytes(out), keep_bytes(err)};
}

outcome run_sabir(const char *const *arguments) {
    return wait_for(start_sabir(arguments));
}

outcome expect_status(outcome result, int status) {
    if (result.status != status)
        fail_msg("sabir exited with %d, not %d:\n%s", result.status, status, result.err);
    return result;
}

void expect_mentions(const char *whole, const char *const *parts) {
    for (; *parts; parts++)
        if (!strstr(whole, *parts))
            fail_msg("'%s' is missing from:\n%s", *parts, whole);
}

void write_text(const char *path, const char *contents) {
    g_mkdir_with_parents(keep(g_path_get_dirname(path)), 0777);
    assert_true(g_file_set_contents(path, contents, -1, NULL));
}

static const char *read_bytes(const char *path, gsize *size) {
    char *contents = NULL;
    if (!g_file_get_contents(path, &contents, size, NULL))
        fail_msg("cannot read %s", path);
    return keep(contents);
}

const char *read_text(const char *path) {
    return read_bytes(path, NULL);
}

bool exists(const char *path) {
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool same_bytes(const char *path, const char *other) {
    gsize size, other_size;
    const char *bytes = read_bytes(path, &size), *other_bytes = read_bytes(other, &other_size);
    return size == other_size && !memcmp(bytes, other_bytes, size);
}

json_t *summary_of(const char *folder) {
    json_t *summary = json_loads(read_text(text("%s/summary.json", folder)), 0, NULL);
    assert_non_null(summary);
    json_array_append_new(documents, summary);
    return summary;
}

double final_metric(const char *folder, const char *name) {
    const json_t *value = json_object_get(json_object_get(summary_of(folder), "metrics"), name);
    if (!json_is_number(value))
        fail_msg("%s has no final value of %s", folder, name);
    return json_number_value(value);
}

const char *metrics_without_times(const char *folder) {
    g_autoptr(GRegex) third_cell = g_regex_new("^([^,]*,[^,]*),[^,]*", G_REGEX_MULTILINE, 0, NULL);
    return keep(
        g_regex_replace(third_cell, read_text(text("%s/metrics.csv", folder)), -1, 0, "\\1", 0, NULL));
}

size_t metrics_size(const char *folder) {
    const char *path = text("%s/metrics.csv", folder);
    return exists(path) ? strlen(read_text(path)) : 0;
}

outcome interrupt(GSubprocess *process, const char *folder, size_t bytes, int signal) {
    while (metrics_size(folder) < bytes && g_subprocess_get_identifier(process))
        g_usleep(200);
    g_subprocess_send_signal(process, signal);
    return wait_for(process);
}

int number_from(const char *variable, int usual) {
    return g_getenv(variable) ? (int)g_ascii_strtoll(g_getenv(variable), NULL, 10) : usual;
}
