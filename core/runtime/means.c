#include "runtime/means.h"

#include <string.h>

void sb_add_to_mean(sb_means *means, const char *name, double sum, double count) {
    sb_running_mean **at = &means->first;
    while (*at && strcmp((*at)->name, name) != 0)
        at = &(*at)->next;
    if (!*at) {
        *at = sb_arena_zeros(means->arena, 1, sizeof **at);
        (*at)->name = sb_arena_printf(means->arena, "%s", name);
    }
    (*at)->sum += sum;
    (*at)->count += count;
}
