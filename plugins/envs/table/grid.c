#include "grid.h"

#include <sabir/dataset.h>
#include <sabir/heap.h>
#include <sabir/threads.h>

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { MOST_COLUMNS = 1 << 22 };

grid grid_of_array(sb_arena *arena, array a, bool has_trials) {
    double rows = 1, columns = 1;
    for (int axis = 0; axis < a.rank; axis++)
        *(axis <= has_trials ? &rows : &columns) *= a.shape[axis];
    if (!a.rank || !rows || !columns)
        sb_mistake("%s has no rows of values", a.place);
    if (rows > SB_MAX_ITEMS || columns > MOST_COLUMNS)
        sb_mistake("%s passes the limit of %d rows or %d columns", a.place, SB_MAX_ITEMS, MOST_COLUMNS);
    size_t *offsets = sb_arena_zeros(arena, (size_t)columns, sizeof *offsets);
    for (int column = 0; column < (int)columns; column++)
        for (int axis = a.rank - 1, rest = column; axis > has_trials; rest /= a.shape[axis--])
            offsets[column] += rest % a.shape[axis] * a.strides[axis];
    return (grid){(int)rows, (int)columns, has_trials ? a.shape[1] : 1, a, .offsets = offsets};
}

// With both marks in one column, 1.234 may be a thousand.
static void check_decimal_marks(const grid *g, const float *numbers) {
    SB_LOCAL char *marks = sb_allocate(g->columns, 1);
    for (size_t i = 0; i < (size_t)g->rows * g->columns; i++) {
        const char *mark = isnan(numbers[i]) ? NULL : strpbrk(g->sheet.cells[i], ".,");
        const int column = mark ? (int)(i % g->columns) : 0;
        if (mark && marks[column] && marks[column] != *mark)
            refuse_cell(g, (int)(i / g->columns), column,
                        "'%s' has a '%c' where numbers above have a '%c'; use one decimal mark, and no marks "
                        "between thousands",
                        g->sheet.cells[i], *mark, marks[column]);
        if (mark)
            marks[column] = *mark;
    }
}

typedef struct {
    const sb_sheet *sheet;
    float *numbers;
    _Atomic bool has_comma;
} conversion;

static void convert_rows(void *context, int begin, int end, int part) {
    (void)part;
    conversion *c = context;
    const size_t columns = c->sheet->columns;
    bool has_comma = false;
    for (size_t i = begin * columns; i < end * columns; i++) {
        const double number = sb_read_number(c->sheet->cells[i], c->sheet->delimiter == ';' ? ',' : '.');
        c->numbers[i] = fabs(number) > G_MAXFLOAT ? INFINITY : (float)number;
        has_comma = has_comma || (!isnan(number) && strchr(c->sheet->cells[i], ','));
    }
    if (has_comma)
        c->has_comma = true;
}

grid grid_of_sheet(sb_arena *arena, sb_sheet sheet) {
    float *numbers = sb_arena_alloc(arena, (size_t)sheet.rows * sheet.columns, sizeof *numbers);
    conversion job = {&sheet, numbers, false};
    sb_parallel(sheet.rows, (size_t)sheet.columns * 100, convert_rows, &job);
    const array a = {sheet.path,
                     (const char *)numbers,
                     'f',
                     sizeof(float),
                     false,
                     2,
                     {sheet.rows, sheet.columns},
                     {sheet.columns * sizeof(float), sizeof(float)}};
    grid g = grid_of_array(arena, a, false);
    g.sheet = sheet;
    if (job.has_comma)
        check_decimal_marks(&g, numbers);
    return g;
}

void read_row(const grid *g, int row, const int *columns, int count, float *out) {
    const array *a = &g->numbers;
    const char *start = element_at(g, row, 0);
    const bool is_native = a->kind == 'f' && !a->is_swapped;
    if (is_native && a->size == sizeof(float) && count == g->columns && a->strides[a->rank - 1] == a->size) {
        memcpy(out, start, count * sizeof(float));
    } else if (is_native && a->size == sizeof(float)) {
        for (int i = 0; i < count; i++)
            memcpy(&out[i], start + g->offsets[columns[i]], sizeof(float));
    } else if (is_native && a->size == sizeof(double)) {
        for (int i = 0; i < count; i++) {
            double number;
            memcpy(&number, start + g->offsets[columns[i]], sizeof number);
            out[i] = (float)number;
        }
    } else if (a->kind == 'u' && a->size == 1) {
        for (int i = 0; i < count; i++)
            out[i] = (uint8_t)start[g->offsets[columns[i]]];
    } else {
        for (int i = 0; i < count; i++)
            out[i] = is_text(a) ? NAN : (float)number_at(a, start + g->offsets[columns[i]]);
    }
}

const char *cell_word(const grid *g, int row, int column, GStringChunk *words) {
    if (g->sheet.cells)
        return g->sheet.cells[(size_t)row * g->columns + column];
    g_autofree char *word = word_at(&g->numbers, element_at(g, row, column));
    return g_string_chunk_insert_const(words, word);
}

void refuse_cell(const grid *g, int row, int column, const char *format, ...) {
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (g->sheet.headings && *g->sheet.headings[column])
        sb_mistake("%s:%d: in column '%s', %s", g->sheet.path, g->sheet.lines[row], g->sheet.headings[column],
                   cause);
    if (g->sheet.cells)
        sb_mistake("%s:%d: in column %d, %s", g->sheet.path, g->sheet.lines[row], column + 1, cause);
    if (g->lineup > 1)
        sb_mistake("%s: at [%d, %d, %d], %s", g->numbers.place, row / g->lineup, row % g->lineup, column,
                   cause);
    sb_mistake("%s: at [%d, %d], %s", g->numbers.place, row, column, cause);
}
