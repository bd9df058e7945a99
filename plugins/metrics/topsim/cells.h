// How many pairs there are at each two distances, and the rank correlation that follows.
#pragma once

#include <sabir/base.h>

typedef struct {
    float meaning, message; // each rises with its distance
    uint64_t count;
} cell;

// A hash table. A slot whose count is 0 is free.
typedef struct {
    cell *slots;
    size_t size, used; // the size is 0 or a power of two
} cell_table;

enum { MOST_CELLS = 1 << 24 };

void grow_cells(cell_table *table);
void free_cells(cell_table *table);

static inline void add_cell(cell_table *table, cell more) {
    if (4 * table->used >= 3 * table->size)
        grow_cells(table);
    uint64_t key;
    __builtin_memcpy(&key, &more, sizeof key);
    size_t at = (key ^ key >> 29) * 0x9E3779B97F4A7C15u >> (64 - __builtin_ctzll(table->size));
    while (table->slots[at].count &&
           (table->slots[at].meaning != more.meaning || table->slots[at].message != more.message))
        at = (at + 1) & (table->size - 1);
    table->used += !table->slots[at].count && more.count;
    table->slots[at] = (cell){more.meaning, more.message, table->slots[at].count + more.count};
}

// Spearman's, with tied ranks averaged. Returns why it is undefined, or NULL. The table is left fit only to
// free.
const char *correlate_cells(cell_table *table, double *correlation);
