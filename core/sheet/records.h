// Text cut into records of cells, before anything is known of titles or headers.
#pragma once

#include <sabir/base.h>

#include <glib.h>

typedef struct {
    guint first;       // of its cells
    int count, filled; // all its cells, and those up to the last that is not empty
    int line;
} record;

typedef struct {
    record *records; // none is empty
    guint count;
    const char **cells;
    int broken_line; // where the record with a misplaced quote starts, or 0
} records;

// With a blank as the delimiter, any run of blanks is one. All of the result is in `arena`.
records cut_records(sb_arena *arena, const char *text, size_t size, char delimiter);

static inline record *record_at(const records *all, guint index) {
    return &all->records[index];
}

static inline const char **cells_of(const records *all, const record *r) {
    return all->cells + r->first;
}

// The length of the first line, with its end: LF, CRLF or CR.
size_t line_length(const char *text, size_t size);
