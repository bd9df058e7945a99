// What an evaluation's curves are read against:  guides: {MEASURE: {below: 3, lines: {optimal: 2.4}}}
#pragma once

#include "recipe/read_options.h"

typedef struct {
    const char *label;
    float value;
} sb_level;

typedef struct {
    const char *measure;
    sb_level *levels; // the threshold, if there is one, comes last
    int level_count;
    enum { SB_NO_THRESHOLD, SB_BELOW, SB_ABOVE } side; // of the threshold, that the measure should reach
} sb_guide;

typedef struct {
    sb_guide *items;
    int count;
} sb_guides;

sb_guides sb_read_guides(sb_arena *arena, sb_value *written); // takes NULL
