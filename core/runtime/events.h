// A run's metrics as a TensorBoard event file. It mirrors metrics.csv, from which a resumed run writes it
// anew. Equal rows take equal bytes, so a TensorBoard that is watching keeps its place.
#pragma once

#include <sabir/base.h>

#include <stdio.h>

#define SB_EVENTS "events.out.tfevents.sabir"

typedef struct {
    FILE *file;
    double origin;    // when the run began, in seconds since 1970
    bool name_stages; // each stage counts steps from 0, so where there are several, their tags must differ
} sb_events;

// Empties the file.
SB_API sb_events sb_open_events(const char *path, bool name_stages);

SB_API void sb_add_event(const sb_events *events, const char *stage, long long step, double seconds,
                         const char *name, float value);

// Warns if a write has failed.
SB_API void sb_close_events(const sb_events *events, const char *folder);
