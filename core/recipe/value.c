#include "recipe/value.h"
#include "recipe/complain.h"

#include <string.h>

sb_value *const *sb_items(const sb_value *parent) {
    static sb_value *const none[] = {NULL};
    return parent && parent->items ? parent->items : none;
}

sb_value *sb_value_new(sb_arena *arena, int kind, sb_place place) {
    sb_value *value = sb_arena_alloc(arena, 1, sizeof *value);
    *value = (sb_value){.kind = kind, .place = place};
    return value;
}

sb_value *sb_text_new(sb_arena *arena, const char *text, sb_place place) {
    sb_value *value = sb_value_new(arena, SB_STRING, place);
    value->text = sb_arena_printf(arena, "%s", text);
    return value;
}

sb_value *sb_value_copy(sb_arena *arena, sb_value *value) {
    sb_value *copy = sb_value_new(arena, (int)value->kind, value->place);
    copy->key = value->key;
    copy->text = value->text;
    copy->is_inherited = value->is_inherited;
    copy->original = value->original ? value->original : value;
    SB_EACH (item, value)
        sb_append(arena, copy, sb_value_copy(arena, item));
    return copy;
}

static int index_of(const sb_value *map, const char *key) {
    for (int i = 0; map && map->kind == SB_MAP && i < map->count; i++)
        if (!strcmp(map->items[i]->key, key))
            return i;
    return -1;
}

sb_value *sb_get(const sb_value *map, const char *key) {
    const int at = index_of(map, key);
    return at < 0 ? NULL : map->items[at];
}

void sb_append(sb_arena *arena, sb_value *list, sb_value *item) {
    if (list->count + 1 >= list->capacity) {
        list->capacity = SB_MAX(8, 2 * list->capacity);
        sb_value **items = sb_arena_zeros(arena, list->capacity, sizeof(sb_value *));
        for (int i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = item;
}

sb_value *sb_put(sb_arena *arena, sb_value *map, const char *key, sb_value *value) {
    const int at = index_of(map, key);
    value->key = sb_arena_printf(arena, "%s", key);
    if (at < 0)
        sb_append(arena, map, value);
    else
        map->items[at] = value;
    return value;
}

void sb_remove(sb_value *map, const char *key) {
    const int at = index_of(map, key);
    if (at >= 0)
        memmove(map->items + at, map->items + at + 1, (map->count-- - at) * sizeof(sb_value *));
}

sb_value *sb_submap(sb_arena *arena, sb_value *map, const char *key, sb_place place) {
    sb_value *found = sb_get(map, key);
    return found ? sb_as_map(found) : sb_put(arena, map, key, sb_value_new(arena, SB_MAP, place));
}

static _Noreturn void wrong_kind(const sb_value *value, const char *wanted) {
    const char *found = (const char *[]){"nothing", "a single value", "a list", "a map"}[value->kind];
    if (value->key)
        sb_refuse(value->place, "'%s' must be %s, but it is %s", value->key, wanted, found);
    sb_refuse(value->place, "expected %s here, but found %s", wanted, found);
}

sb_value *sb_as_map(sb_value *value) {
    if (value && value->kind != SB_MAP)
        wrong_kind(value, "a map, such as {name: value}");
    return value;
}

sb_value *sb_as_list(sb_arena *arena, sb_value *value) {
    if (!value || value->kind == SB_LIST)
        return value;
    if (value->kind != SB_STRING)
        wrong_kind(value, "a list, such as [a, b]");
    sb_value *list = sb_value_new(arena, SB_LIST, value->place);
    list->key = value->key;
    sb_append(arena, list, value);
    return list;
}

const char *sb_as_text(const sb_value *value) {
    if (value && value->kind != SB_STRING)
        wrong_kind(value, "a single value");
    return value ? value->text : NULL;
}
