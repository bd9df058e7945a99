// The axes of a sweep: a map with a list of values for each KEY.
#pragma once

#include "recipe/value.h"

// As a recipe has them; NULL gives none. A lone value is a list of one, and 0..4 is five whole numbers.
sb_value *sb_read_axes(sb_arena *arena, sb_value *grid);

// From KEY=a,b,c. A comma in brackets, or after a backslash, is part of a value.
sb_value *sb_parse_axes(sb_arena *arena, char *const *arguments, int count);

// A value on one line. Values are the same if these are.
SB_API const char *sb_value_line(sb_arena *arena, const sb_value *value);
