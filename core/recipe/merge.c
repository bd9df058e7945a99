#include "recipe/merge.h"
#include "recipe/complain.h"
#include "recipe/settings.h"
#include "recipe/yaml_text.h"

#include <glib.h>
#include <string.h>

const char *const sb_top_keys[] = {"name",  "seed",   "precision", "vars", "plugin_path",
                                   "nodes", "stages", "sweep",     NULL};
const char *const sb_node_keys[] = {"use", "in", NULL};
const char *const sb_learner_keys[] = {"use", "in", "trains", "minimise", "maximise", NULL};

// The keys of these maps hold dots themselves, so a dotted path does not descend into them.
static const char *const maps_of_paths[] = {"set", "minimise", "maximise", NULL};

static bool outlives_plugin(const char *key) {
    return g_strv_contains(sb_learner_keys, key) || sb_find_option(sb_optimiser_options, key) ||
           sb_find_option(sb_node_options, key);
}

static void drop_old_options(sb_value *base, const sb_value *patch) {
    const sb_value *old = sb_get(base, "use"), *new = sb_get(patch, "use");
    if (!old || !new || old->kind != SB_STRING || new->kind != SB_STRING || !strcmp(old->text, new->text))
        return;
    for (int i = base->count - 1; i >= 0; i--)
        if (!outlives_plugin(base->items[i]->key))
            sb_remove(base, base->items[i]->key);
    SB_EACH (wire, sb_get(base, "in"))
        wire->is_inherited = true;
    base->original = patch->original;
    base->place = new->place;
}

static void delete_key(sb_value *base, const sb_value *null) {
    if (!sb_get(base, null->key)) {
        sb_names names = {0};
        sb_add_keys(&names, base);
        if (sb_nearest(null->key, &names))
            sb_refuse_name(null->place, "null deletes a key, but nothing earlier sets", null->key, &names);
        sb_refuse(null->place,
                  "'%s' is empty or null, which deletes a key, but nothing earlier sets it; give it a "
                  "value or remove it",
                  null->key);
    }
    sb_remove(base, null->key);
}

// Inside a `set`, null is an instruction for later and is kept.
static void merge(sb_arena *arena, sb_value *base, sb_value *patch, bool keep_nulls) {
    drop_old_options(base, patch);
    SB_EACH (item, patch) {
        sb_value *old = sb_get(base, item->key);
        if (item->kind == SB_NULL && !keep_nulls) {
            delete_key(base, item);
        } else if (item->kind == SB_MAP) {
            if (!old || old->kind != SB_MAP) {
                old = sb_put(arena, base, item->key, sb_value_new(arena, SB_MAP, item->place));
                old->original = item->original;
            }
            merge(arena, old, item, keep_nulls || !strcmp(item->key, "set"));
        } else {
            sb_put(arena, base, item->key, item);
        }
        if (base->count > SB_MOST_KEYS)
            sb_refuse(item->place, "this map passes the limit of %d keys", SB_MOST_KEYS);
    }
}

void sb_merge(sb_arena *arena, sb_value *base, sb_value *patch) {
    merge(arena, base, patch, false);
}

static const char *full_path(sb_arena *arena, const sb_value *recipe, const sb_value *setting) {
    if (sb_get(sb_get(recipe, "vars"), setting->key))
        return sb_arena_printf(arena, "vars.%s", setting->key);
    const char *first = sb_arena_printf(arena, "%.*s", (int)strcspn(setting->key, "."), setting->key);
    if (g_strv_contains(sb_top_keys, first))
        return setting->key;
    if (sb_get(sb_get(recipe, "nodes"), first) || sb_get(sb_get(recipe, "stages"), first))
        sb_refuse(setting->place, "a path starts at the top of the recipe; did you mean '%s.%s'?",
                  sb_get(sb_get(recipe, "nodes"), first) ? "nodes" : "stages", setting->key);
    sb_names names = {0};
    sb_add_keys(&names, sb_get(recipe, "vars"));
    sb_add_names(&names, (const char *[]){"seed", "nodes", "stages", NULL});
    sb_refuse_name(setting->place, "the recipe has no knob or section", first, &names);
}

static void add_to_patch(sb_arena *arena, sb_value *patch, const char *path, sb_value *value) {
    sb_value *root = sb_value_new(arena, SB_MAP, value->place), *map = root;
    int depth = 0;
    for (const char *dot;
         (dot = strchr(path, '.')) && !(map->key && g_strv_contains(maps_of_paths, map->key));) {
        if (++depth > SB_MOST_DEPTH)
            sb_refuse(value->place, "this path passes the limit of %d levels", SB_MOST_DEPTH);
        map = sb_submap(arena, map, sb_arena_printf(arena, "%.*s", (int)(dot - path), path), value->place);
        path = dot + 1;
    }
    sb_put(arena, map, path, value);
    merge(arena, patch, root, true);
}

// One patch for all settings, so that their order cannot matter to a changed `use`.
void sb_apply_settings(sb_arena *arena, sb_value *recipe, const sb_value *settings) {
    if (!settings)
        return;
    sb_value *patch = sb_value_new(arena, SB_MAP, settings->place);
    SB_EACH (setting, settings)
        add_to_patch(arena, patch, full_path(arena, recipe, setting), sb_value_copy(arena, setting));
    sb_merge(arena, recipe, patch);
}

sb_value *sb_parse_settings(sb_arena *arena, char *const *arguments, int count) {
    sb_value *settings = sb_value_new(arena, SB_MAP, (sb_place){"", 0});
    for (int i = 0; i < count; i++) {
        const sb_place place = {sb_arena_printf(arena, "%s", arguments[i]), 0};
        const char *equals = strchr(place.file, '=');
        if (!equals || equals == place.file)
            sb_refuse(place, "expected KEY=VALUE, such as seed=1");
        const char *text = equals + 1;
        const bool is_yaml = *text == '[' || *text == '{' || !strcmp(text, "null");
        sb_put(arena, settings, sb_arena_printf(arena, "%.*s", (int)(equals - place.file), place.file),
               is_yaml ? sb_parse_yaml(arena, text, strlen(text), place) : sb_text_new(arena, text, place));
    }
    return settings;
}
