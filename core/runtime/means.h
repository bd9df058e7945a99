// Running means by name, in order of first use.
#pragma once

#include <sabir/base.h>

typedef struct sb_mean {
    const char *name;
    double sum, count;
    struct sb_mean *next;
} sb_running_mean;

typedef struct {
    sb_arena *arena;
    sb_running_mean *first;
} sb_means;

void sb_add_to_mean(sb_means *means, const char *name, double sum, double count);
