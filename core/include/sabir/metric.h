// Results. A metric accumulates in `forward` and makes these calls in `finish`. The core copies all
// that it is given, and the report shows it without knowing the game.
#pragma once

#include <sabir/node.h>

#include <stdio.h>

// Logged as EVALUATION/name. A name with a slash of its own ("accuracy/colour") is a detail: it is in the
// run folder and the report, but not on the terminal.
SB_API void sb_result(sb_node *node, const char *name, double value);
SB_API void sb_undefined(sb_node *node, const char *name, const char *reason);

// The result, unless there is a reason why it has none.
static inline void sb_result_unless(sb_node *node, const char *name, const char *reason, double value) {
    if (reason)
        sb_undefined(node, name, reason);
    else
        sb_result(node, name, value);
}

// These two may be called from `forward` too. Whether this is the evaluation that ends its stage. Figures are
// kept only from that one.
SB_API bool sb_is_final(const sb_node *node);

// A file of the run folder, to write to and leave open; NULL unless the evaluation is final, or falls on a
// step that the stage keeps (`keep_every`).
SB_API FILE *sb_result_file(sb_node *node, const char *name);

typedef struct {
    const char *title;
    int rows, columns;
    const char *const *cells; // [1 + rows, columns]: the headings come first
    int terminal_rows;        // how many rows the terminal shows when the run ends
} sb_table;

SB_API void sb_show_table(sb_node *node, const sb_table *table);

// Counts or shares, drawn as a shaded grid.
typedef struct {
    const char *title, *row_title, *column_title;
    int rows, columns;
    const char *const *row_names, *const *column_names;
    const double *values; // [rows, columns]
} sb_heatmap;

SB_API void sb_show_heatmap(sb_node *node, const sb_heatmap *heatmap);

typedef struct {
    const uint8_t *pixels; // [height, width, channels], with 1 to 4 channels
    int height, width, channels;
    const char *group; // neighbours with the same group are shown together under it
    const char *caption;
} sb_picture;

SB_API void sb_show_gallery(sb_node *node, const char *title, const sb_picture *pictures, int count);

typedef enum { SB_CIRCLE, SB_TRIANGLE, SB_SQUARE, SB_STAR, SB_CROSS, SB_LINE } sb_mark_shape;

// A frame is a square, from (0, 0) at its top left to (1, 1).
typedef struct {
    sb_mark_shape shape;
    float x, y;
    float size;       // the diameter of the enclosing circle
    float to_x, to_y; // a line's other end
    uint32_t colour;  // 0xRRGGBB
    bool hollow;
    const char *label; // written above it; may be NULL
} sb_mark;

// Marks are drawn in order. Each glides in from where the one with its number was in the frame before, if
// both have the same shape and colour.
typedef struct {
    const sb_mark *marks;
    int count;
    const char *caption; // may be NULL
} sb_frame;

typedef struct {
    const sb_frame *frames;
    int count;
    const char *caption;
    int grid;                  // cells along a side, drawn behind the marks; 0 for none
    const sb_picture *picture; // shown beside it; may be NULL
} sb_clip;

// Clips that play side by side, each in a loop.
SB_API void sb_show_clips(sb_node *node, const char *title, const sb_clip *clips, int count);
