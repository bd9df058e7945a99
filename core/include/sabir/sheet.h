// Delimited text, as people and spreadsheets save it. This is a library of its own: link Sabir::sheet.
#pragma once

#include <sabir/node.h>
#include <sabir/source.h>

typedef enum { SB_HEADER_AUTO, SB_HEADER_YES, SB_HEADER_NO } sb_header;
#define SB_HEADER_NAMES "auto|yes|no"

// This many bytes past the end of any cell may be read.
#define SB_CELL_SLACK 64

typedef struct {
    const char *path;
    int rows, columns;           // at least one of each
    const char *const *headings; // [columns], or NULL
    const char *const *cells;    // [rows, columns]: UTF-8 without surrounding blanks; may be empty
    const int *lines;            // [rows]: where each starts in the file
    char delimiter;
} sb_sheet;

// Finds the delimiter: a tab, semicolon, bar or comma, or outside .csv and .tsv files, blanks. Passes over
// empty rows and, with a note, titles and repeated headers. Anything else that is irregular is a mistake.
// `encoding` is a name that iconv knows.
SB_API sb_sheet sb_read_sheet(sb_node *node, sb_arena *arena, const char *path, const char *encoding,
                              sb_header header);

typedef struct {
    bool point, comma;
} sb_decimal_marks;

// Cells from the `first` on as sb_read_number reads them, rounded to floats; between semicolons the decimal
// mark is the comma. Adds the marks that the numbers have to `seen`. Any thread may call it.
SB_API void sb_read_floats(const sb_sheet *sheet, size_t first, size_t count, float *out,
                           sb_decimal_marks *seen);

// The heading, or "column_3".
SB_API const char *sb_column_name(sb_arena *arena, const sb_sheet *sheet, int column);

// Whether a column is headed `id` or `index`, or is the first and has no heading, as pandas and R write it.
// If so, a note says that it is left out.
SB_API bool sb_is_row_index(const sb_sheet *sheet, int column);

// Whether a column is headed `split`, `set` or `partition` and starts with a split's name.
SB_API bool sb_is_split_column(const sb_sheet *sheet, int column);
SB_API sb_split sb_split_in_cell(const sb_sheet *sheet, int row, int column); // any other word is a mistake
