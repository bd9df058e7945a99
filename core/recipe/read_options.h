// Reading a map's values by an option table.
#pragma once

#include "recipe/complain.h"

#include <sabir/options.h>

typedef struct {
    double step, value;
} sb_point;

// A number that changes over a stage, in straight lines between points: [0: 1e-3, 50%: 1e-3, 100%: 0].
typedef struct sb_schedule {
    float *target;
    const sb_point *points;
    int count;
    struct sb_schedule *next;
} sb_schedule;

typedef struct {
    sb_arena *arena;
    int steps;              // what 100% means
    sb_schedule *schedules; // those read so far
} sb_option_reader;

SB_API const sb_option *sb_find_option(const sb_option *table, const char *name);
SB_API void sb_add_option_names(sb_names *names, const sb_option *table);

// Writes each option's value, or else its default, into `state`. Keys that the table lacks are left to the
// caller. So that the saved recipe reruns the run from anywhere, it is given the defaults and absolute paths.
SB_API void sb_read_options(sb_option_reader *reader, const sb_option *table, sb_value *map, void *state);
SB_API void sb_read_option(sb_option_reader *reader, const sb_option *option, sb_value *value, void *state);

// The same for options whose written values outlive a change of `use` and whose defaults must not. Those are
// saved apart, under the map's key `defaults`.
void sb_read_lasting_options(sb_option_reader *reader, const sb_option *table, sb_value *map, void *state);

// Sets every scheduled number to its value at `step`.
SB_API void sb_follow_schedules(const sb_schedule *schedules, int step);
