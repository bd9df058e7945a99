// A recipe in memory: a tree of text, lists and maps in which every value knows where it was written.
#pragma once

#include <sabir/base.h>

typedef struct {
    const char *file; // or, with line 0, the command-line argument
    int line;
} sb_place;

typedef struct sb_value {
    enum { SB_NULL, SB_STRING, SB_LIST, SB_MAP } kind;
    const char *key; // in a map
    const char *text;
    struct sb_value **items;
    int count, capacity;
    sb_place place;
    bool is_inherited;         // a wire that was written for the plugin that a node had before
    struct sb_value *original; // of a copy: the value that is saved with the run; else NULL
} sb_value;

#define SB_EACH(item, parent) \
    for (sb_value *const *item##_at = sb_items(parent), *item; (item = *item##_at); item##_at++)

// A NULL-terminated array, empty for NULL.
SB_API sb_value *const *sb_items(const sb_value *parent);

SB_API sb_value *sb_value_new(sb_arena *arena, int kind, sb_place place);
SB_API sb_value *sb_text_new(sb_arena *arena, const char *text, sb_place place);
SB_API sb_value *sb_value_copy(sb_arena *arena, sb_value *value); // deep

SB_API sb_value *sb_get(const sb_value *map, const char *key); // NULL if either is missing
SB_API void sb_append(sb_arena *arena, sb_value *list, sb_value *item);
SB_API sb_value *sb_put(sb_arena *arena, sb_value *map, const char *key, sb_value *value); // returns `value`
SB_API void sb_remove(sb_value *map, const char *key);

// The map under `key`, added if it is missing.
SB_API sb_value *sb_submap(sb_arena *arena, sb_value *map, const char *key, sb_place place);

// These refuse a value of another kind. For a list, a lone value stands for a list of one. NULL passes
// through.
SB_API sb_value *sb_as_map(sb_value *value);
SB_API sb_value *sb_as_list(sb_arena *arena, sb_value *value);
SB_API const char *sb_as_text(const sb_value *value);
