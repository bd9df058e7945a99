#include "grid.h"

#include <sabir/dataset.h>
#include <sabir/heap.h>
#include <sabir/threads.h>

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { MOST_COLUMNS = 1 << 22, CELLS_AT_ONCE = 1 << 11 };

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

static bool is_near_number(const char *word) {
    bool has_digit = false;
    for (; *word && !g_ascii_isalpha(*word) && !g_unichar_isalpha(g_utf8_get_char(word));
         word = g_utf8_next_char(word))
        has_digit |= g_ascii_isdigit(*word);
    return has_digit && !*word;
}

// Adds `rows` rows of numbers, which start at row `first`.
static void tally_numbers(const grid *g, const float *numbers, int first, int rows, tally *tallies) {
    const size_t columns = g->columns;
    const char *const *cells = g->sheet.cells;
    for (size_t column = 0; column < columns; column++) {
        tally t = tallies[column];
        for (int row = 0; row < rows; row++) {
            const float number = numbers[row * columns + column];
            if (!isnan(number)) {
                t.has_fraction = t.has_fraction || (fabsf(number) < 0x1p23F && number != (float)(int)number);
                continue;
            }
            t.first_word = t.words++ ? t.first_word : first + row;
            const char *word = cells ? cells[(first + row) * columns + column] : "";
            if ((uint8_t)((*word | ' ') - 'a') >= 26) // else it starts with a letter, as most do
                t.near_numbers += is_near_number(word);
        }
        tallies[column] = t;
    }
}

void add_tally(tally *sum, const tally *later, int first) {
    sum->first_word = sum->words ? sum->first_word : first + later->first_word;
    sum->words += later->words;
    sum->near_numbers += later->near_numbers;
    sum->has_fraction |= later->has_fraction;
}

typedef struct {
    const grid *grid;
    float *numbers; // of a sheet, to fill in
    tally *tallies[SB_MAX_THREADS];
    sb_decimal_marks marks[SB_MAX_THREADS];
} census;

static void convert_rows(void *context, int begin, int end, int part) {
    census *c = context;
    const size_t columns = c->grid->columns;
    const int step = SB_MAX(CELLS_AT_ONCE / (int)columns, 8);
    sb_decimal_marks marks = {0};
    for (int row = begin; row < end; row += step) {
        const int rows = SB_MIN(step, end - row);
        sb_read_floats(&c->grid->sheet, row * columns, rows * columns, c->numbers + row * columns, &marks);
        tally_numbers(c->grid, c->numbers + row * columns, row, rows, c->tallies[part]);
    }
    c->marks[part] = marks;
}

static void tally_rows(void *context, int begin, int end, int part) {
    const census *c = context;
    const int columns = c->grid->columns;
    SB_LOCAL float *numbers = sb_allocate(columns, sizeof(float));
    SB_LOCAL int *all = sb_allocate(columns, sizeof(int));
    for (int i = 0; i < columns; i++)
        all[i] = i;
    for (int row = begin; row < end; row++) {
        read_row(c->grid, row, all, columns, numbers);
        tally_numbers(c->grid, numbers, row, 1, c->tallies[part]);
    }
}

static const tally *take_census(sb_arena *arena, census *c, sb_task *task) {
    const grid *g = c->grid;
    const size_t cost = (size_t)g->columns * 16;
    const int parts = sb_parts(g->rows, cost);
    for (int part = 0; part < parts; part++) // with a gap, or the threads would prefetch each other's
        c->tallies[part] = sb_arena_zeros(arena, g->columns + 16, sizeof(tally));
    sb_parallel(g->rows, cost, task, c);
    for (int part = 1; part < parts; part++) {
        for (int i = 0; i < g->columns; i++)
            add_tally(&c->tallies[0][i], &c->tallies[part][i], 0);
        c->marks->point |= c->marks[part].point;
        c->marks->comma |= c->marks[part].comma;
    }
    return c->tallies[0];
}

const tally *tally_columns(sb_arena *arena, const grid *g) {
    return g->tallies ?: take_census(arena, &(census){.grid = g}, tally_rows);
}

grid grid_of_sheet(sb_arena *arena, sb_sheet sheet) {
    float *numbers = sb_arena_alloc(arena, (size_t)sheet.rows * sheet.columns, sizeof *numbers);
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
    census c = {.grid = &g, .numbers = numbers};
    g.tallies = take_census(arena, &c, convert_rows);
    if (c.marks->point && c.marks->comma)
        check_decimal_marks(&g, numbers);
    return g;
}

// Converts `count` elements of a type, which lie side by side from `run` or else at the columns' offsets.
#define CONVERT(type)                                                         \
    do {                                                                      \
        type element;                                                         \
        for (int i = 0; is_run && i < count; i++) {                           \
            memcpy(&element, run + i * sizeof element, sizeof element);       \
            out[i] = (float)element;                                          \
        }                                                                     \
        for (int i = 0; !is_run && i < count; i++) {                          \
            memcpy(&element, start + g->offsets[columns[i]], sizeof element); \
            out[i] = (float)element;                                          \
        }                                                                     \
    } while (0)

SB_VECTORISED static void convert_row(const grid *g, const char *start, const int *columns, int count,
                                      float *restrict out) {
    const array *a = &g->numbers;
    const char *run = start + g->offsets[*columns];
    const bool is_run = columns[count - 1] - *columns == count - 1 && a->strides[a->rank - 1] == a->size;
    const size_t size = a->is_swapped ? 0 : a->size;
    if (a->kind == 'f' && size == sizeof(float))
        CONVERT(float);
    else if (a->kind == 'f' && size == sizeof(double))
        CONVERT(double);
    else if (a->kind == 'u' && size == sizeof(uint8_t))
        CONVERT(uint8_t);
    else
        for (int i = 0; i < count; i++)
            out[i] = is_text(a) ? NAN : (float)number_at(a, start + g->offsets[columns[i]]);
}

void read_row(const grid *g, int row, const int *columns, int count, float *out) {
    convert_row(g, element_at(g, row, 0), columns, count, out);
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
