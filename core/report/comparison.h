// Runs, grouped into variants: those that differ only in their seed. Made from run folders alone: a saved
// recipe is read as text, and nothing that it names is opened.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    char *folder; // absolute
    json_t *summary;
    bool is_repeat; // another run of its variant has its seed, and counts in its place
} sb_compared_run;

typedef struct {
    json_t *settings; // text, by var or dotted path
    GPtrArray *runs;  // sb_compared_run
    char *label;
} sb_variant;

typedef struct {
    const char *title;
    GPtrArray *runs, *variants;
    json_t *differing; // the keys of the settings on which the variants differ
    json_t *labels;    // enough of those to tell them apart, each with its heading
    json_t *metrics;   // an object whose keys are the names in the table
} sb_comparison;

// Each of `folders` is a run's, or holds some.
sb_comparison *sb_compare_runs(char *const *folders, int count);
void sb_comparison_free(sb_comparison *comparison);

// Writes report.html, table.csv, table.md, table.tex and plots/*.svg into the folder `out`, and prints the
// table.
void sb_publish_comparison(const sb_comparison *comparison, const char *out, FILE *terminal);
