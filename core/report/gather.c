#include "gather.h"
#include "folder.h"
#include "recipe/axes.h"
#include "recipe/yaml_text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_SEARCH = 4 };

typedef struct {
    GPtrArray *runs;
    GHashTable *seen; // real paths
} search;

json_t *sb_sweep_note(const sb_compared_run *run, const char *key) {
    return json_object_get(json_object_get(run->summary, "sweep"), key);
}

static void free_run(gpointer item) {
    sb_compared_run *run = item;
    g_free(run->folder);
    json_decref(run->summary);
    g_free(run);
}

static int by_name(gconstpointer a, gconstpointer b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int by_job(gconstpointer a, gconstpointer b) {
    const json_int_t left = json_integer_value(sb_sweep_note(*(sb_compared_run *const *)a, "job"));
    const json_int_t right = json_integer_value(sb_sweep_note(*(sb_compared_run *const *)b, "job"));
    return (left > right) - (left < right);
}

static bool holds(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

// Whether there is a run in or under `folder`.
static bool look_in(search *s, const char *folder, int depth) {
    char real[PATH_MAX];
    if (!realpath(folder, real) || !g_hash_table_add(s->seen, g_strdup(real)))
        return g_file_test(folder, G_FILE_TEST_IS_DIR);
    if (holds(real, "summary.json")) {
        const sb_compared_run run = {.summary = sb_read_summary(folder), .folder = g_strdup(real)};
        g_ptr_array_add(s->runs, g_memdup2(&run, sizeof run));
        return true;
    }
    g_autoptr(GPtrArray) inside = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = depth < DEEPEST_SEARCH ? g_dir_open(real, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        g_ptr_array_add(inside, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(inside, by_name);
    const guint first = s->runs->len;
    bool any = false;
    for (guint i = 0; i < inside->len; i++)
        any |= look_in(s, inside->pdata[i], depth + 1);
    if (any && holds(real, "sweep.json"))
        qsort(s->runs->pdata + first, s->runs->len - first, sizeof(gpointer), by_job);
    return any;
}

GPtrArray *sb_find_runs(char *const *folders, int count) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    search s = {g_ptr_array_new_with_free_func(free_run), seen};
    for (int i = 0; i < count; i++) {
        if (!g_file_test(folders[i], G_FILE_TEST_IS_DIR))
            sb_mistake("%s is not a folder; name the folders of runs or of sweeps", folders[i]);
        if (!look_in(&s, folders[i], 0) || !s.runs->len)
            sb_mistake("there is no run in %s: a run's folder has a summary.json", folders[i]);
    }
    return s.runs;
}

static void flatten(sb_arena *arena, json_t *settings, const char *prefix, const sb_value *map) {
    SB_EACH (value, map) {
        const char *path = sb_arena_printf(arena, "%s%s", prefix, value->key);
        if (value->kind == SB_MAP)
            flatten(arena, settings, strcmp(path, "vars") != 0 ? sb_arena_printf(arena, "%s.", path) : "",
                    value);
        else if (strcmp(path, "seed") != 0)
            json_object_set_new(settings, path, json_string(sb_value_line(arena, value)));
    }
}

json_t *sb_read_settings(const sb_compared_run *run) {
    json_t *settings = json_object();
    json_object_update(settings, sb_sweep_note(run, "row"));
    json_object_set(settings, "name", json_object_get(run->summary, "name"));
    if (holds(run->folder, "recipe.yaml")) {
        sb_arena *arena = sb_arena_new();
        const char *path = sb_arena_printf(arena, "%s/recipe.yaml", run->folder);
        flatten(arena, settings, "", sb_as_map(sb_read_yaml(arena, path, (sb_place){run->folder, 0})));
        sb_arena_free(arena);
    }
    json_object_update(settings, sb_sweep_note(run, "row")); // as the user spelt them, and still first
    return settings;
}
