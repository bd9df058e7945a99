// Rows and columns, whether they came from text or from an array.
#pragma once

#include "array.h"

#include <sabir/sheet.h>

#include <glib.h>

// What a column holds.
typedef struct {
    int words, first_word; // how many cells are not numbers, and the row of the first
    int near_numbers;      // words such as 1,234.5 or 12%
    bool has_fraction;
} tally;

typedef struct {
    int rows, columns;     // 0 and 0 if there is no grid
    int lineup;            // 1, or in fixed trials, the candidates of one: a row is then a candidate
    array numbers;         // of text too, with NAN for a word
    const size_t *offsets; // [columns]: bytes from the start of a row
    sb_sheet sheet;        // of text: its rows are the grid's; valid only while loading
    const tally *tallies;  // of text: [columns]
} grid;

// The first axis gives the rows, or with `has_trials` the first two do; the rest are flattened.
grid grid_of_array(sb_arena *arena, array a, bool has_trials);
grid grid_of_sheet(sb_arena *arena, sb_sheet sheet);

// [columns]. In an array, a NaN counts as a word.
const tally *tally_columns(sb_arena *arena, const grid *g);

// Adds the tally of later rows, which start at `first`.
void add_tally(tally *sum, const tally *later, int first);

static inline const char *element_at(const grid *g, int row, int column) {
    const size_t *strides = g->numbers.strides;
    if (g->lineup == 1)
        return g->numbers.bytes + row * strides[0] + g->offsets[column];
    return g->numbers.bytes + row / g->lineup * strides[0] + row % g->lineup * strides[1] +
           g->offsets[column];
}

// The numbers in the given columns of a row, as floats. The columns are in rising order.
void read_row(const grid *g, int row, const int *columns, int count, float *out);

typedef struct {
    int column;
    int *earlier; // for each item: one before it that has the same cell, and is its own `earlier`; or itself
} repeats;

// The grid's rows are the items from `first_item` on. Most repeats are found, but not all.
void find_repeats(const grid *g, int first_item, const repeats *columns, int count);

// Both are for the time of loading. A word may be in `words`.
const char *cell_word(const grid *g, int row, int column, GStringChunk *words);
_Noreturn void refuse_cell(const grid *g, int row, int column, const char *format, ...) SB_PRINTF(4);
