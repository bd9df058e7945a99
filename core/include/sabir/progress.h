// Progress, on standard error: a bar with the rate and the time left on a terminal, and now and then a plain
// line elsewhere. Work that ends within a moment shows nothing.
#pragma once

#include <sabir/base.h>

typedef struct {
    const char *label, *unit;
    int64_t total, first; // `first` was already done at the start
    const char *status;   // shown after the numbers; may be NULL
    double started, shown;
    bool on_terminal, is_drawn;
} sb_progress;

SB_API sb_progress sb_progress_start(const char *label, const char *unit, int64_t done, int64_t total);

// Cheap enough to call for every item.
SB_API void sb_progress_update(sb_progress *progress, int64_t done);

// Prints a line that stays, with the count before it.
SB_API void sb_progress_note(sb_progress *progress, int64_t done, const char *text);

// Takes the bar away.
SB_API void sb_progress_end(sb_progress *progress);

// Seconds on a clock that never goes back.
SB_API double sb_clock(void);
