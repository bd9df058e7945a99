// Finding and opening plugins. An opened plugin stays loaded for the life of the process.
#pragma once

#include "recipe/value.h"

#include <sabir/plugin.h>

typedef struct {
    const sb_plugin *descriptor;
    const char *name, *path;
    bool is_shipped;
} sb_loaded;

// The recipe's folders, then SABIR_PLUGIN_PATH's, then the shipped plugins'.
SB_API sb_texts sb_search_path(sb_arena *arena, sb_texts recipe_folders);

// The kinds that Sabir ships, NULL-terminated.
SB_API extern const char *const sb_plugin_kinds[];

SB_API bool sb_is_plugin_name(const char *name); // KIND/NAME

// `name` is KIND/NAME. A missing, stale or foreign plugin is refused at `asked_at`.
SB_API sb_loaded sb_open_plugin(sb_arena *arena, sb_texts search_path, const char *name, sb_place asked_at);

// The names of all plugins on the path, sorted.
SB_API sb_texts sb_list_plugins(sb_arena *arena, sb_texts search_path);

SB_API int sb_port_count(const sb_port *table);
