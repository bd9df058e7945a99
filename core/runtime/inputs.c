#include "runtime/inputs.h"
#include "runtime/files.h"

#include <glib.h>
#include <string.h>

static void add_hashes(json_t *hashes, const sb_value *paths) {
    SB_EACH (path, paths) {
        const bool is_hashed = path->key && g_str_has_prefix(path->key, "xxh3:"); // by sb_depends_on_hash
        if (!is_hashed && !g_file_test(path->text, G_FILE_TEST_IS_REGULAR)) // a pipe cannot be read twice
            continue;
        g_autofree char *hash = is_hashed ? g_strdup(path->key) : sb_file_hash(path->text);
        g_autofree char *name = g_utf8_make_valid(path->text, -1);
        json_object_set_new(hashes, name, json_string(hash));
    }
}

json_t *sb_hash_inputs(const sb_experiment *experiment) {
    json_t *hashes = json_object();
    add_hashes(hashes, experiment->plan->recipe.files);
    add_hashes(hashes, experiment->workspace.inputs);
    return hashes;
}

// "/KIND/NAME.so", or NULL if the path is not a plugin's.
static const char *plugin_in(const char *path) {
    const char *name = g_str_has_suffix(path, ".so") ? strrchr(path, '/') : NULL;
    return name ? memrchr(path, '/', name - path) : NULL;
}

// The search path may find a plugin in another folder than it did at first.
static const json_t *recorded_hash(json_t *recorded, const char *path) {
    const char *other;
    json_t *hash;
    if (json_object_get(recorded, path) || !plugin_in(path))
        return json_object_get(recorded, path);
    json_object_foreach (recorded, other, hash)
        if (g_str_has_suffix(other, plugin_in(path)))
            return hash;
    return NULL;
}

static void note_change(json_t *summary, const char *path, json_t *hash) {
    fprintf(stderr, "note: %s has changed since the run began\n", path);
    if (!json_is_object(json_object_get(summary, "changed")))
        json_object_set_new(summary, "changed", json_object());
    json_object_set(json_object_get(summary, "changed"), path, hash);
}

void sb_check_inputs(json_t *summary, const sb_experiment *experiment, const char *folder,
                     bool despite_changes) {
    json_auto_t *now = json_object();
    add_hashes(now, experiment->workspace.inputs);
    const char *path;
    json_t *hash;
    json_object_foreach (now, path, hash) {
        const json_t *before = recorded_hash(json_object_get(summary, "changed"), path)
                                   ?: recorded_hash(json_object_get(summary, "inputs"), path);
        if (!before || json_equal(before, hash))
            continue;
        if (!despite_changes)
            sb_mistake("%s has changed since the run in %s began; put the old file back, start a new run, or "
                       "resume with --despite-changes",
                       path, folder);
        note_change(summary, path, hash);
    }
}
