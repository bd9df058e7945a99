// What outlives a graph: things made once a run, and mapped files.
#include "runtime/graph.h"

#include <glib.h>
#include <string.h>

struct sb_kept {
    struct sb_kept *next;
    const sb_plugin *maker; // NULL for a file
    const char *key;
    const void *made;
};

static void keep(sb_workspace *workspace, const sb_plugin *maker, const char *key, const void *made) {
    struct sb_kept *kept = sb_arena_alloc(workspace->arena, 1, sizeof *kept);
    *kept = (struct sb_kept){workspace->kept, maker, sb_arena_printf(workspace->arena, "%s", key), made};
    workspace->kept = kept;
}

const void *sb_once(sb_node *node, const char *key, sb_maker *make, const void *context) {
    sb_workspace *workspace = node->graph->workspace;
    for (const struct sb_kept *kept = workspace->kept; kept; kept = kept->next)
        if (kept->maker == node->plugin && !strcmp(kept->key, key))
            return kept->made;
    const void *made = make(node, workspace->arena, context);
    keep(workspace, node->plugin, key, made);
    return made;
}

const char *sb_map_file(sb_node *node, const char *path, size_t *size) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        sb_mistake("%s: %s", path,
                   g_file_test(path, G_FILE_TEST_EXISTS) ? "this is not a regular file"
                                                         : "there is no such file");
    GError *error = NULL;
    GMappedFile *file = g_mapped_file_new(path, FALSE, &error);
    if (!file)
        sb_mistake("%s", error->message);
    keep(node->graph->workspace, NULL, path, file);
    sb_depends_on(node, path);
    *size = g_mapped_file_get_length(file);
    return g_mapped_file_get_contents(file) ?: "";
}

void sb_unmap_files(sb_workspace *workspace) {
    for (const struct sb_kept *kept = workspace->kept; kept; kept = kept->next)
        if (!kept->maker)
            g_mapped_file_unref((GMappedFile *)kept->made);
}
