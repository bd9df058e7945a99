// Laying one recipe over another.
#pragma once

#include "recipe/value.h"

// Maps merge, other values replace, and null deletes. A changed `use` drops the old plugin's options.
// `base` takes over the patch's values.
SB_API void sb_merge(sb_arena *arena, sb_value *base, sb_value *patch);

// Merges a map whose keys are names in `vars` or dotted paths from the top.
SB_API void sb_apply_settings(sb_arena *arena, sb_value *recipe, const sb_value *settings);

// KEY=VALUE arguments as such a map. A value is text, unless it is `null` or starts with [ or {.
SB_API sb_value *sb_parse_settings(sb_arena *arena, char *const *arguments, int count);

// The keys that a recipe may have at the top, and those of a node and of a learner that are not options.
extern const char *const sb_top_keys[], *const sb_node_keys[], *const sb_learner_keys[];
