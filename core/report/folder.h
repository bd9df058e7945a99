// Reads the files of a run folder. All text that comes back is UTF-8, and the caller frees what it gets.
#pragma once

#include "plot.h"

#include <jansson.h>

char *sb_report_path(const char *folder);

// Atomically.
void sb_save_text(const char *folder, const char *name, const GString *text);

json_t *sb_read_summary(const char *folder);
json_t *sb_read_figures(const char *folder); // an array, empty if there is no file
char *sb_read_recipe(const char *folder);    // NULL if there is no file

// One metric over the steps of one stage.
typedef struct {
    char *stage, *name;
    GArray *points; // sb_point
} sb_series;

// Of sb_series, in order of first occurrence.
GPtrArray *sb_read_series(const char *folder);
