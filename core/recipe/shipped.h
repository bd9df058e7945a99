// The files that come with Sabir. They are found from this library, wherever it has been moved.
#pragma once

#include "recipe/value.h"

// `path` is relative to the top of the installation, or of the build tree, and may be "".
SB_API const char *sb_shipped(sb_arena *arena, const char *path);

// The file that `name` stands for: `path`, which is the name read as a path, or else the shipped recipe of
// that name, such as "referential/fast". A name that is neither is refused at `asked_at`.
const char *sb_find_recipe(sb_arena *arena, const char *name, const char *path, sb_place asked_at);
