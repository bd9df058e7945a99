// A recipe file, with its includes and the command line laid over it.
#pragma once

#include "recipe/value.h"

typedef struct {
    sb_arena *arena;
    sb_value *root;  // vars are not filled in yet, since a stage or an evaluation may set them
    sb_value *files; // a list of the paths that were read
    sb_value *sweep; // that section, which is no part of a run; or NULL
} sb_recipe;

// `path` may be the name of a shipped recipe. `settings` comes from sb_parse_settings, or is NULL. All of the
// recipe lives in `arena`.
SB_API sb_recipe sb_load_recipe(sb_arena *arena, const char *path, const sb_value *settings);

// Applies the command line's settings, refusing a knob that would change nothing.
SB_API void sb_override(sb_recipe *recipe, const sb_value *settings);

// What --steps does: sets the length of each stage that has learners, unless `steps` is -1.
SB_API void sb_set_steps(sb_recipe recipe, int steps);

// A path as the recipe means it: from the folder of the file that has it, or else the working folder.
SB_API const char *sb_absolute_path(sb_arena *arena, const sb_value *value);
