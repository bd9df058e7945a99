// Vars: $name or ${name} in a value, and $$ for a dollar sign. $seed is always there.
#pragma once

#include "recipe/value.h"

// A copy of `value` with the vars of `recipe` filled in. A value that is one reference and nothing else
// becomes the var's value, which may be a list or a map.
SB_API sb_value *sb_expand(sb_arena *arena, const sb_value *recipe, sb_value *value);

// Whether any text in `value` refers to the var.
bool sb_mentions(const sb_value *value, const char *name);

// `text` spelt so that it expands to itself.
SB_API const char *sb_literal(sb_arena *arena, const char *text);
