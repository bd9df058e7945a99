// Line plots as SVG. A plot needs no style sheet, so it can stand in a page or in a file of its own.
#pragma once

#include <glib.h>
#include <jansson.h>

// A y that is not finite leaves a gap. Where low < high, a band is drawn behind the line.
typedef struct {
    double x, y, low, high;
} sb_point;

typedef struct {
    const char *label;
    int style;              // from 0: lines of one style look the same in every plot
    const sb_point *points; // by rising x
    size_t count;
} sb_line;

typedef struct {
    const char *x_label, *y_label;
    const sb_line *lines;
    int count;
    json_t *levels; // {LABEL: y}: level lines to read the others against; may be NULL
} sb_plot;

// A line of more points is thinned: each point drawn is the mean of a stretch, and its band covers the
// stretch.
enum { SB_MOST_PLOTTED = 250 };

void sb_draw_plot(GString *out, const sb_plot *plot);
