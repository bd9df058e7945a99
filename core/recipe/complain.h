// Refusing a recipe: every message starts with the place and ends with a way forward.
#pragma once

#include "recipe/value.h"

SB_API const char *sb_place_text(sb_arena *arena, sb_place place);
SB_API _Noreturn void sb_refuse(sb_place place, const char *format, ...) SB_PRINTF(2);

// A set of valid names, to check against and to suggest from.
typedef struct {
    const char *items[512]; // later names are dropped, which can only cost a suggestion
    int count;
} sb_names;

SB_API void sb_add_name(sb_names *names, const char *name);
SB_API void sb_add_names(sb_names *names, const char *const *list); // NULL-terminated
SB_API void sb_add_keys(sb_names *names, const sb_value *map);

// The name that `name` is most likely a slip for, or NULL.
SB_API const char *sb_nearest(const char *name, const sb_names *names);

// "PLACE: PROBLEM 'name'; did you mean ...?", or a list of the valid names if none is near.
SB_API _Noreturn void sb_refuse_name(sb_place place, const char *problem, const char *name,
                                     const sb_names *names);

// Refuses the first key of `map` that is not among `names`.
SB_API void sb_check_keys(const sb_value *map, const char *problem, const sb_names *names);

// Refuses a key that could not name a node, a stage or a metric in wires, paths and CSV.
SB_API void sb_check_name(const sb_value *value);
