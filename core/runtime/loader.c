#include "runtime/loader.h"
#include "recipe/complain.h"
#include "recipe/shipped.h"

#include <dlfcn.h>
#include <errno.h>
#include <glib.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

sb_texts sb_search_path(sb_arena *arena, sb_texts recipe_folders) {
    char *rest = sb_arena_printf(arena, "%s", getenv("SABIR_PLUGIN_PATH") ?: "");
    const char **folders = sb_arena_alloc(arena, recipe_folders.count + strlen(rest) + 1, sizeof *folders);
    int count = 0;
    for (; count < recipe_folders.count; count++)
        folders[count] = recipe_folders.items[count];
    for (const char *folder; (folder = strsep(&rest, ":"));)
        if (*folder)
            folders[count++] = folder;
    folders[count++] = sb_shipped(arena, "lib/sabir");
    return (sb_texts){folders, count};
}

const char *const sb_plugin_kinds[] = {"envs", "agents", "algos", "metrics", NULL};

bool sb_is_plugin_name(const char *name) {
    static const char letters[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-";
    const size_t kind = strspn(name, letters);
    return kind && name[kind] == '/' && name[kind + 1] && !name[kind + 1 + strspn(name + kind + 1, letters)];
}

static void add_plugins_of_kind(sb_arena *arena, GPtrArray *names, const char *folder, const char *kind) {
    g_autoptr(GDir) files = g_dir_open(sb_arena_printf(arena, "%s/%s", folder, kind), 0, NULL);
    for (const char *file; files && (file = g_dir_read_name(files));) {
        if (!g_str_has_suffix(file, ".so"))
            continue;
        char *name = sb_arena_printf(arena, "%s/%.*s", kind, (int)(strlen(file) - strlen(".so")), file);
        if (sb_is_plugin_name(name) && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, name);
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

sb_texts sb_list_plugins(sb_arena *arena, sb_texts search_path) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (int i = 0; i < search_path.count; i++) {
        g_autoptr(GDir) kinds = g_dir_open(search_path.items[i], 0, NULL);
        for (const char *kind; kinds && (kind = g_dir_read_name(kinds));)
            add_plugins_of_kind(arena, names, search_path.items[i], kind);
    }
    g_ptr_array_sort(names, compare_names);
    const char **items = sb_arena_alloc(arena, names->len, sizeof *items);
    for (guint i = 0; i < names->len; i++)
        items[i] = names->pdata[i];
    return (sb_texts){items, (int)names->len};
}

static _Noreturn void refuse_missing(sb_arena *arena, sb_texts search_path, const char *name,
                                     sb_place asked_at) {
    const sb_texts all = sb_list_plugins(arena, search_path);
    sb_names names = {0};
    for (int i = 0; i < all.count; i++)
        sb_add_name(&names, all.items[i]);
    if (sb_nearest(name, &names))
        sb_refuse_name(asked_at, "there is no plugin", name, &names);
    const char *folders = search_path.items[0];
    for (int i = 1; i < search_path.count; i++)
        folders = sb_arena_printf(arena, "%s, %s", folders, search_path.items[i]);
    sb_refuse(asked_at,
              "there is no plugin '%s' in %s; `sabir plugins` lists them, and one of your own must be built "
              "and its folder named in `plugin_path` or SABIR_PLUGIN_PATH",
              name, folders);
}

// dlopen would crash on a file that a copy or a build left unfinished. The section table comes last in one.
static bool is_cut_short(const char *path) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const size_t size = file ? g_mapped_file_get_length(file) : 0;
    const ElfW(Ehdr) *header = size < sizeof *header ? NULL : (void *)g_mapped_file_get_contents(file);
    return header && !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
           header->e_shoff + (size_t)header->e_shnum * header->e_shentsize > size;
}

static const sb_plugin *open_descriptor(const char *path, sb_place asked_at) {
    if (is_cut_short(path))
        sb_refuse(asked_at, "%s is cut short; build or copy it again", path);
    errno = 0;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    SB_REQUIRE(library || errno != ENOMEM, "cannot load %s: out of memory", path);
    if (!library)
        sb_refuse(asked_at, "cannot load a plugin: %s; rebuild it against this Sabir (%s)", dlerror(),
                  SB_VERSION);
    const sb_plugin *plugin = dlsym(library, "sabir_plugin");
    if (!plugin)
        sb_refuse(asked_at, "%s is not a Sabir plugin; its source must end with SB_PLUGIN(...)", path);
    if (plugin->abi != SB_ABI)
        sb_refuse(asked_at, "%s was built for plugin interface %d, and this Sabir has %d; rebuild it", path,
                  plugin->abi, SB_ABI);
    for (const sb_option *option = plugin->options; option && option->name; option++)
        if (option->offset >= plugin->state_size)
            sb_refuse(asked_at, "%s has an option '%s' outside its state; set .state_size in SB_PLUGIN", path,
                      option->name);
    return plugin;
}

sb_loaded sb_open_plugin(sb_arena *arena, sb_texts search_path, const char *name, sb_place asked_at) {
    for (int i = 0; sb_is_plugin_name(name) && i < search_path.count; i++) {
        const char *path = sb_arena_printf(arena, "%s/%s.so", search_path.items[i], name);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return (sb_loaded){open_descriptor(path, asked_at), name, path, i == search_path.count - 1};
    }
    refuse_missing(arena, search_path, name, asked_at);
}

int sb_port_count(const sb_port *table) {
    int count = 0;
    while (table && table[count].name)
        count++;
    return count;
}
