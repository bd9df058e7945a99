#include "cells.h"

#include <math.h>
#include <stdlib.h>

void grow_cells(cell_table *table) {
    const cell_table old = *table;
    *table = (cell_table){.size = SB_MAX(2 * old.size, 1024)};
    table->slots = calloc(table->size, sizeof(cell));
    SB_REQUIRE(table->slots, "TopSim is out of memory");
    for (size_t i = 0; i < old.size; i++)
        if (old.slots[i].count)
            add_cell(table, old.slots[i]);
    free(old.slots);
}

void free_cells(cell_table *table) {
    free(table->slots);
}

static int by_meaning(const void *left, const void *right) {
    const float a = ((const cell *)left)->meaning, b = ((const cell *)right)->meaning;
    return (a > b) - (a < b);
}

// Messages have few distances, so they get a table of their own, in `meaning`'s place.
static cell_table message_distances(const cell *cells, size_t count) {
    cell_table table = {0};
    for (size_t i = 0; i < count; i++)
        add_cell(&table, (cell){cells[i].message, 0, cells[i].count});
    return table;
}

static void pack_and_sort(cell_table *table) {
    size_t kept = 0;
    for (size_t i = 0; i < table->size; i++)
        if (table->slots[i].count)
            table->slots[kept++] = table->slots[i];
    if (kept)
        qsort(table->slots, kept, sizeof(cell), by_meaning);
}

// The mean rank of `count` equals that follow `below` others, counted from the middle rank.
static double centred_rank(double below, double count, double pairs) {
    return below + (count - pairs) / 2;
}

const char *correlate_cells(cell_table *table, double *correlation) {
    pack_and_sort(table);
    cell_table messages = message_distances(table->slots, table->used);
    pack_and_sort(&messages);
    double *ranks = calloc(messages.used, sizeof *ranks);
    SB_REQUIRE(ranks, "TopSim is out of memory");
    double pairs = 0, below = 0, message_squares = 0, meaning_squares = 0, products = 0;
    for (size_t i = 0; i < messages.used; i++)
        pairs += (double)messages.slots[i].count;
    for (size_t i = 0; i < messages.used; below += (double)messages.slots[i++].count) {
        ranks[i] = centred_rank(below, (double)messages.slots[i].count, pairs);
        message_squares += (double)messages.slots[i].count * ranks[i] * ranks[i];
    }
    below = 0;
    for (const cell *next = table->slots, *end = next + table->used; next < end;) {
        double count = 0, sum = 0;
        for (const float distance = next->meaning; next < end && next->meaning == distance; next++) {
            const cell *same = bsearch(&(cell){.meaning = next->message}, messages.slots, messages.used,
                                       sizeof(cell), by_meaning);
            count += (double)next->count;
            sum += (double)next->count * ranks[same - messages.slots];
        }
        const double rank = centred_rank(below, count, pairs);
        meaning_squares += count * rank * rank;
        products += rank * sum;
        below += count;
    }
    free(ranks);
    free_cells(&messages);
    *correlation = products / sqrt(meaning_squares * message_squares);
    return meaning_squares == 0   ? "all meanings are equally far apart"
           : message_squares == 0 ? "all messages are equally far apart"
                                  : NULL;
}
