#include "recipe/shipped.h"
#include "recipe/complain.h"

#include <dlfcn.h>
#include <glib.h>
#include <glob.h>
#include <string.h>

const char *sb_shipped(sb_arena *arena, const char *path) {
    static const char marker;
    Dl_info library;
    SB_REQUIRE(dladdr(&marker, &library), "cannot locate libsabir");
    g_autofree char *relative = g_build_filename(library.dli_fname, "../..", path, NULL);
    g_autofree char *absolute = g_canonicalize_filename(relative, NULL);
    return sb_arena_printf(arena, "%s", absolute);
}

static _Noreturn void refuse_unknown(sb_arena *arena, const char *folder, const char *name,
                                     sb_place asked_at) {
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (const char *letter = folder; *letter; letter++)
        g_string_append_printf(pattern, strchr("*?[\\", *letter) ? "\\%c" : "%c", *letter);
    glob_t files = {0};
    glob(g_string_append(pattern, "/*/*.yaml")->str, 0, NULL, &files);
    sb_names names = {0};
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *file = files.gl_pathv[i] + strlen(folder) + 1;
        sb_add_name(&names, sb_arena_printf(arena, "%.*s", (int)(strlen(file) - strlen(".yaml")), file));
    }
    globfree(&files);
    sb_refuse_name(asked_at, "there is no file or shipped recipe", name, &names);
}

const char *sb_find_recipe(sb_arena *arena, const char *name, const char *path, sb_place asked_at) {
    const bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    if (strchr(name, '.') || *name == '/' || (exists && !g_file_test(path, G_FILE_TEST_IS_DIR)))
        return path;
    const char *folder = sb_shipped(arena, "share/sabir/recipes");
    const char *shipped = sb_arena_printf(arena, "%s/%s.yaml", folder, name);
    if (g_file_test(shipped, G_FILE_TEST_EXISTS))
        return shipped;
    if (!exists)
        refuse_unknown(arena, folder, name, asked_at);
    return path;
}
