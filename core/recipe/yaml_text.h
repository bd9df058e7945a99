// YAML text to values and back.
#pragma once

#include "recipe/value.h"

#include <string.h>

enum {
    SB_MOST_RECIPE_BYTES = 1 << 20,
    SB_MOST_VALUES = 100000, // in one file with its aliases expanded, or one recipe with its vars expanded
    SB_MOST_KEYS = 500,      // in one map
    SB_MOST_DEPTH = 32,
};

// Long text counts as several values, so that the limit on them bounds the bytes too.
static inline int sb_text_weight(const char *text) {
    return text ? (int)(strlen(text) / 128) : 0;
}

// `start` is the place of the first line. Text with no document gives an SB_NULL value.
SB_API sb_value *sb_parse_yaml(sb_arena *arena, const char *text, size_t size, sb_place start);

// `asked_at` is where the path was written, for the error if it cannot be read.
SB_API sb_value *sb_read_yaml(sb_arena *arena, const char *path, sb_place asked_at);

SB_API const char *sb_yaml_text(sb_arena *arena, const sb_value *value);
