// Includes, stages and axes multiply what a recipe holds, so each step that expands it has a limit on memory.
#pragma once

#include "recipe/complain.h"
#include "tensor/memory.h"

enum { SB_MOST_GROWTH = 256 << 20 };

typedef struct {
    const sb_arena *arena;
    size_t start;
} sb_growth;

static inline sb_growth sb_watch_growth(const sb_arena *arena) {
    return (sb_growth){arena, sb_arena_size(arena)};
}

static inline void sb_check_growth(sb_growth growth, sb_place place) {
    if (sb_arena_size(growth.arena) - growth.start > SB_MOST_GROWTH)
        sb_refuse(place, "expanded this far, the recipe passes the limit of %d MiB in memory; split it",
                  SB_MOST_GROWTH >> 20);
}
