// A plugin project is a copy of the shipped templates, with their @WORDS@ filled in.
#include "cli/cli.h"
#include "recipe/shipped.h"
#include "runtime/files.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

typedef struct {
    sb_arena *arena;
    const char *kind, *name;
} project;

static project read_name(sb_arena *arena, const char *plugin) {
    const sb_place place = {plugin, 0};
    const char *slash = strchr(plugin, '/');
    if (!sb_is_plugin_name(plugin) || !g_ascii_isalpha(slash[1]) || strlen(slash + 1) > LONGEST_NAME)
        sb_refuse(
            place,
            "a plugin is named KIND/NAME, as in agents/my_speaker; NAME starts with a letter, and has up "
            "to %d letters, digits, _ and -",
            LONGEST_NAME);
    const char *kind = sb_arena_printf(arena, "%.*s", (int)(slash - plugin), plugin);
    if (!g_strv_contains(sb_plugin_kinds, kind)) {
        sb_names kinds = {0};
        sb_add_names(&kinds, sb_plugin_kinds);
        sb_refuse_name(place, "there is no kind of plugin", kind, &kinds);
    }
    return (project){arena, kind, slash + 1};
}

static void copy_template(const project *p, const char *from, const char *to) {
    g_autofree char *contents = NULL;
    GError *error = NULL;
    const char *path = sb_shipped(p->arena, sb_arena_printf(p->arena, "share/sabir/templates/%s", from));
    SB_REQUIRE(g_file_get_contents(path, &contents, NULL, &error), "%s", error->message);
    g_autoptr(GRegex) special_to_cmake = g_regex_new("[\\\\\"$]", G_REGEX_RAW, 0, NULL);
    g_autofree char *prefix =
        g_regex_replace(special_to_cmake, sb_shipped(p->arena, ""), -1, 0, "\\\\\\0", 0, NULL);
    g_autoptr(GString) text = g_string_new(contents);
    g_string_replace(text, "@KIND@", p->kind, 0);
    g_string_replace(text, "@NAME@", p->name, 0);
    g_string_replace(text, "@VERSION@", SB_VERSION, 0);
    g_string_replace(text, "@PREFIX@", prefix, 0);
    sb_write_file(to, text->str, text->len);
}

static void say_what_is_next(const project *p, const char *folder) {
    g_autofree char *quoted = g_shell_quote(folder);
    const bool is_plain = !folder[strspn(folder, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./")];
    const char *word = is_plain ? folder : quoted;
    printf("%s/%s is in %s/%s.c. Next:\n\n", p->kind, p->name, folder, p->name);
    printf("  cmake -S %s -B %s/build && cmake --build %s/build\n", word, word, word);
    printf("  sabir run %s/recipe.yaml\n", word);
    if (g_file_test(sb_shipped(p->arena, sb_arena_printf(p->arena, "lib/sabir/%s/%s.so", p->kind, p->name)),
                    G_FILE_TEST_EXISTS))
        fprintf(stderr, "\nnote: once built, it hides the shipped %s/%s from that recipe\n", p->kind,
                p->name);
}

sb_status new_command(const arguments *args) {
    sb_arena *arena = args->arena;
    const project p = read_name(arena, args->operands[0]);
    const char *folder = args->operands[1];
    struct {
        const char *from, *to;
    } files[] = {
        {"CMakeLists.txt.in", "CMakeLists.txt"},
        {sb_arena_printf(arena, "%s/plugin.c", p.kind), sb_arena_printf(arena, "%s.c", p.name)},
        {sb_arena_printf(arena, "%s/recipe.yaml", p.kind), "recipe.yaml"},
        {sb_arena_printf(arena, "%s/tests.cmake", p.kind), "tests.cmake"},
    };
    if (g_mkdir_with_parents(folder, 0777))
        sb_mistake("cannot make the folder '%s': %s", folder, strerror(errno));
    for (int i = 0; i < SB_COUNT(files); i++) {
        files[i].to = sb_arena_printf(arena, "%s/%s", folder, files[i].to);
        if (g_file_test(files[i].to, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
            sb_mistake("%s already exists; choose another folder", files[i].to);
    }
    for (int i = 0; i < SB_COUNT(files); i++)
        copy_template(&p, files[i].from, files[i].to);
    say_what_is_next(&p, folder);
    return SB_DONE;
}
