#include "recipe/load.h"
#include "recipe/complain.h"
#include "recipe/growth.h"
#include "recipe/merge.h"
#include "recipe/shipped.h"
#include "recipe/vars.h"
#include "recipe/yaml_text.h"

#include <glib.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILES = 100 };

// A file whose includes are being read.
typedef struct open_file {
    const char *path, *real_path;
    sb_value *root;
    const struct open_file *includer;
} open_file;

typedef struct {
    sb_recipe recipe;
    const sb_value *settings;
    sb_value *includes; // each include as written, keyed by what it expanded to
    sb_growth growth;
} loader;

static const char *owned(sb_arena *arena, char *text) {
    const char *copy = sb_arena_printf(arena, "%s", text);
    g_free(text);
    return copy;
}

static const char *beside(sb_arena *arena, sb_place place, const char *path) {
    if (g_str_has_prefix(path, "~/"))
        return owned(arena, g_build_filename(g_get_home_dir(), path + 2, NULL));
    if (g_path_is_absolute(path) || !place.line || !strchr(place.file, '/'))
        return path;
    g_autofree char *folder = g_path_get_dirname(place.file);
    return owned(arena, g_build_filename(folder, path, NULL));
}

const char *sb_absolute_path(sb_arena *arena, const sb_value *value) {
    const char *path = beside(arena, value->place, sb_as_text(value));
    char real[PATH_MAX];
    return realpath(path, real) ? sb_arena_printf(arena, "%s", real)
                                : owned(arena, g_canonicalize_filename(path, NULL));
}

static const char *knob_of(const sb_value *setting) {
    return setting->key + (g_str_has_prefix(setting->key, "vars.") ? strlen("vars.") : 0);
}

// The vars as they will stand in the end, as far as is known while `file` is being read.
static sb_value *vars_so_far(const loader *l, const open_file *file) {
    sb_arena *arena = l->recipe.arena;
    sb_value *known = sb_value_new(arena, SB_MAP, file->root->place);
    sb_value *vars = sb_submap(arena, known, "vars", known->place);
    SB_EACH (var, sb_as_map(sb_get(l->recipe.root, "vars")))
        sb_put(arena, vars, var->key, sb_value_copy(arena, var));
    for (; file; file = file->includer)
        SB_EACH (var, sb_as_map(sb_get(file->root, "vars")))
            sb_put(arena, vars, var->key, sb_value_copy(arena, var));
    SB_EACH (setting, l->settings)
        if (sb_get(vars, knob_of(setting)))
            sb_put(arena, vars, knob_of(setting), sb_value_copy(arena, setting));
    return known;
}

static void refuse_include_loop(sb_arena *arena, const open_file *file, sb_place asked_at) {
    const char *chain = file->path;
    for (const open_file *outer = file->includer; outer; outer = outer->includer) {
        chain = sb_arena_printf(arena, "%s -> %s", outer->path, chain);
        if (!strcmp(outer->real_path, file->real_path))
            sb_refuse(asked_at, "the includes form a loop: %s; remove this one", chain);
    }
}

// When a var picks one of a folder's files, a file that is missing means a wrong value.
static void check_choice(sb_arena *arena, const sb_value *include, const char *path) {
    if (!strchr(include->text, '$') || g_file_test(path, G_FILE_TEST_EXISTS))
        return;
    sb_names names = {0};
    GDir *files = g_dir_open(owned(arena, g_path_get_dirname(path)), 0, NULL);
    if (!files)
        return;
    for (const char *name; (name = g_dir_read_name(files));)
        if (g_str_has_suffix(name, ".yaml"))
            sb_add_name(&names, sb_arena_printf(arena, "%.*s", (int)(strlen(name) - strlen(".yaml")), name));
    g_dir_close(files);
    char *wanted = sb_arena_printf(arena, "%s", owned(arena, g_path_get_basename(path)));
    if (!g_str_has_suffix(wanted, ".yaml")) // it may name a shipped recipe
        return;
    *strrchr(wanted, '.') = '\0';
    sb_refuse_name(include->place, sb_arena_printf(arena, "for %s there is no", include->text), wanted,
                   &names);
}

static void load_file(loader *l, const char *path, sb_place asked_at, const open_file *includer);

static void load_includes(loader *l, const open_file *file) {
    sb_arena *arena = l->recipe.arena;
    SB_EACH (include, sb_as_list(arena, sb_get(file->root, "include"))) {
        const char *name = sb_as_text(sb_expand(arena, vars_so_far(l, file), include));
        if (l->includes->count == MOST_FILES)
            sb_refuse(include->place, "the recipe passes the limit of %d includes", MOST_FILES);
        sb_check_growth(l->growth, include->place);
        sb_value *record = sb_value_copy(arena, include);
        record->key = name;
        sb_append(arena, l->includes, record);
        const char *path = beside(arena, include->place, name);
        check_choice(arena, include, path);
        load_file(l, sb_find_recipe(arena, name, path, include->place), include->place, file);
    }
    sb_remove(file->root, "include");
}

// A file counts once, where it is first included: a second time would undo what came between.
static void load_file(loader *l, const char *path, sb_place asked_at, const open_file *includer) {
    sb_arena *arena = l->recipe.arena;
    sb_value *real = sb_text_new(arena, path, (sb_place){path, 0});
    real->text = sb_absolute_path(arena, real);
    open_file file = {path, real->text, NULL, includer};
    refuse_include_loop(arena, &file, asked_at);
    SB_EACH (seen, l->recipe.files)
        if (!strcmp(seen->text, real->text))
            return;
    sb_append(arena, l->recipe.files, real);

    file.root = sb_read_yaml(arena, path, asked_at);
    if (file.root->kind != SB_MAP)
        sb_refuse(file.root->place, "a recipe is a map with keys such as `nodes` and `stages`");
    sb_names keys = {0};
    sb_add_name(&keys, "include");
    sb_add_names(&keys, sb_top_keys);
    sb_check_keys(file.root, "a recipe has no key", &keys);
    load_includes(l, &file);
    sb_remove(l->recipe.root, "name"); // a variant is not its base
    sb_merge(arena, l->recipe.root, file.root);
}

static void check_includes_stand(const loader *l) {
    SB_EACH (include, l->includes)
        if (strcmp(sb_as_text(sb_expand(l->recipe.arena, l->recipe.root, include)), include->key) != 0)
            sb_refuse(include->place,
                      "a later include changes a var of '%s'; set it in the including file instead",
                      include->text);
}

static void check_knobs_matter(const sb_recipe *recipe, const sb_value *settings, const sb_value *includes) {
    SB_EACH (setting, settings) {
        const char *name = knob_of(setting);
        if (sb_get(sb_get(recipe->root, "vars"), name) && !sb_mentions(recipe->root, name) &&
            !(includes && sb_mentions(includes, name)))
            sb_refuse(setting->place, "nothing in this recipe uses $%s, so setting it would change nothing",
                      name);
    }
}

// Defaults and absolute paths are saved into originals, so what the settings brought must stop being copies.
static void adopt(sb_value *value) {
    value->original = NULL;
    SB_EACH (item, value)
        adopt(item);
}

static void apply_settings(sb_recipe *recipe, const sb_value *settings) {
    sb_apply_settings(recipe->arena, recipe->root, settings);
    adopt(recipe->root);
    recipe->sweep = sb_as_map(sb_get(recipe->root, "sweep"));
    sb_remove(recipe->root, "sweep");
}

void sb_override(sb_recipe *recipe, const sb_value *settings) {
    apply_settings(recipe, settings);
    check_knobs_matter(recipe, settings, NULL);
}

// "recipes/family/variant.yaml" is "family/variant".
static const char *name_after(sb_arena *arena, const char *real_path) {
    const char *start = strrchr(real_path, '/'), *dot = strrchr(start, '.');
    const char *end = dot ? dot : start + strlen(start);
    while (start > real_path && *--start != '/') {
    }
    return sb_literal(arena, sb_arena_printf(arena, "%.*s", (int)(end - start - 1), start + 1));
}

sb_recipe sb_load_recipe(sb_arena *arena, const char *path, const sb_value *settings) {
    const sb_place top = {
        sb_arena_printf(arena, "%s", sb_find_recipe(arena, path, path, (sb_place){path, 0})), 1};
    loader l = {{arena, sb_value_new(arena, SB_MAP, top), sb_value_new(arena, SB_LIST, top), NULL},
                settings,
                sb_value_new(arena, SB_LIST, top),
                sb_watch_growth(arena)};
    sb_value *root = l.recipe.root;
    sb_put(arena, root, "seed", sb_text_new(arena, "0", top));
    load_file(&l, top.file, (sb_place){top.file, 0}, NULL);
    if (!sb_get(root, "name"))
        sb_put(arena, root, "name",
               sb_text_new(arena, name_after(arena, l.recipe.files->items[0]->text), top));
    if (sb_get(sb_as_map(sb_get(root, "vars")), "seed"))
        sb_refuse(sb_get(sb_get(root, "vars"), "seed")->place,
                  "`seed` is not a var; put it at the top of the recipe");
    apply_settings(&l.recipe, settings);
    check_knobs_matter(&l.recipe, settings, l.includes);
    check_includes_stand(&l);
    return l.recipe;
}

void sb_set_steps(sb_recipe recipe, int steps) {
    const char *text = sb_arena_printf(recipe.arena, "%d", steps);
    const sb_place flag = {sb_arena_printf(recipe.arena, "--steps %s", text), 0};
    SB_EACH (stage, sb_as_map(sb_get(recipe.root, "stages")))
        if (steps >= 0 && sb_get(stage, "learners"))
            sb_put(recipe.arena, stage, "steps", sb_text_new(recipe.arena, text, flag));
}
