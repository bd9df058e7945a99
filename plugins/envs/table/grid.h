// Rows and columns, whether they came from text or from an array.
#pragma once

#include "array.h"

#include <sabir/sheet.h>

#include <glib.h>

typedef struct {
    int rows, columns;     // 0 and 0 if there is no grid
    int lineup;            // 1, or in fixed trials, the candidates of one: a row is then a candidate
    array numbers;         // of text too, with NAN for a word
    const size_t *offsets; // [columns]: bytes from the start of a row
    sb_sheet sheet;        // of text: its rows are the grid's; valid only while loading
} grid;

// The first axis gives the rows, or with `has_trials` the first two do; the rest are flattened.
grid grid_of_array(sb_arena *arena, array a, bool has_trials);
grid grid_of_sheet(sb_arena *arena, sb_sheet sheet);

static inline const char *element_at(const grid *g, int row, int column) {
    const size_t *strides = g->numbers.strides;
    return g->numbers.bytes + row / g->lineup * strides[0] + row % g->lineup * strides[1] +
           g->offsets[column];
}

// The numbers in the given columns of a row, as floats.
void read_row(const grid *g, int row, const int *columns, int count, float *out);

// Both are for the time of loading. A word may be in `words`.
const char *cell_word(const grid *g, int row, int column, GStringChunk *words);
_Noreturn void refuse_cell(const grid *g, int row, int column, const char *format, ...) SB_PRINTF(4);
