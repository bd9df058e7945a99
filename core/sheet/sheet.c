// From bytes to a regular table: the delimiter, titles, the header and the rows' widths.
#include "sheet/records.h"

#include <sabir/dataset.h>
#include <sabir/sheet.h>
#include <sabir/threads.h>

#include <math.h>
#include <string.h>

enum { SAMPLE_LINES = 100, MOST_TITLES = 50, FEWEST_ROWS_TO_JUDGE = 10, LARGEST_TEXT = 1 << 30 };

typedef struct {
    const char *bytes;
    size_t size;
} text;

static int line_of(text all, size_t offset) {
    int line = 1;
    for (size_t at = 0; (at += line_length(all.bytes + at, all.size - at)) <= offset && at < all.size;)
        line++;
    return line;
}

typedef struct {
    text all;
    const char *faults[SB_MAX_THREADS];
} validation;

static size_t start_of_letter(text all, size_t at) {
    for (int back = 0; back < 3 && at && at < all.size && (all.bytes[at] & 0xC0) == 0x80; back++)
        at--;
    return at;
}

// GLib goes a byte at a time, so stretches of ASCII are passed over first.
static void validate_part(void *context, int begin, int end, int part) {
    enum { STRETCH = 512 };
    validation *v = context;
    const size_t last = start_of_letter(v->all, end);
    for (size_t at = start_of_letter(v->all, begin), next; at < last; at = next) {
        next = at + STRETCH < last ? start_of_letter(v->all, at + STRETCH) : last;
        uint8_t bits = 0;
        for (const uint8_t *byte = (const uint8_t *)v->all.bytes + at;
             byte < (const uint8_t *)v->all.bytes + next; byte++)
            bits |= *byte | (uint8_t)(*byte - 1);
        const char *fault;
        if (bits & 0x80 && !g_utf8_validate_len(v->all.bytes + at, next - at, &fault)) {
            v->faults[part] = fault;
            return;
        }
    }
}

// The first byte that is NUL or not UTF-8, if there is one.
static const char *find_fault(text all) {
    validation v = {.all = all};
    sb_parallel((int)all.size, 1, validate_part, &v);
    for (int part = 0; part < sb_threads(); part++)
        if (v.faults[part])
            return v.faults[part];
    return NULL;
}

// Without a byte-order mark. `converted` holds it, unless the file is UTF-8 as it is; free that with g_free.
static text decode(const char *path, text raw, const char *encoding, char **converted) {
    if (raw.size > LARGEST_TEXT)
        sb_mistake("%s passes the limit of 1 GiB for a text file; save it as .npy", path);
    g_autoptr(GError) error = NULL;
    text utf8 = raw;
    size_t read = raw.size;
    if (strcmp(encoding, "UTF-8") != 0)
        utf8.bytes = *converted =
            g_convert(raw.bytes, (gssize)raw.size, "UTF-8", encoding, &read, &utf8.size, &error);
    if (g_error_matches(error, G_CONVERT_ERROR, G_CONVERT_ERROR_NO_CONVERSION))
        sb_mistake("%s: there is no encoding '%s'; `iconv --list` shows the names", path, encoding);
    if (utf8.size > INT32_MAX)
        sb_mistake("%s passes the limit of 1 GiB for a text file once it is UTF-8; save it as .npy", path);
    const char *fault = NULL;
    if (!utf8.bytes || read < raw.size || (fault = find_fault(utf8)))
        sb_mistake("%s:%d: this is not %s text; save it as UTF-8, or set `encoding` (such as UTF-16 or "
                   "WINDOWS-1252)",
                   path, fault ? line_of(utf8, fault - utf8.bytes) : line_of(raw, read), encoding);
    const size_t mark = utf8.size >= 3 && !memcmp(utf8.bytes, "\uFEFF", 3) ? 3 : 0;
    return (text){utf8.bytes + mark, utf8.size - mark};
}

// The commonest number of cells, and the share of the records that have it.
static int usual_width(const records *all, double *share) {
    const guint count = SB_MIN(all->count, SAMPLE_LINES);
    int width = 0, most = 0;
    for (guint i = 0; i < count; i++) {
        int alike = 0;
        for (guint j = 0; j < count; j++)
            alike += record_at(all, j)->filled == record_at(all, i)->filled;
        if (alike > most || (alike == most && record_at(all, i)->filled > width))
            most = alike, width = record_at(all, i)->filled;
    }
    *share = count ? (double)most / count : 0;
    return width;
}

// The one that cuts the first lines most evenly. A comma comes last, as it may be a decimal mark.
static char find_delimiter(sb_arena *arena, const char *path, text all) {
    size_t sample = 0;
    for (int line = 0; line < SAMPLE_LINES; line++)
        sample += line_length(all.bytes + sample, all.size - sample);
    char best = 0;
    double best_share = 0, share;
    for (const char *delimiter = "\t;|,"; *delimiter; delimiter++) {
        const records cut = cut_records(arena, all.bytes, sample, *delimiter);
        if (usual_width(&cut, &share) > 1 && share > best_share)
            best = *delimiter, best_share = share;
    }
    if (g_regex_match_simple("\\.[ct]sv$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return best ?: ',';
    // Numbers that are lined up with both tabs and spaces are cut by blanks too.
    g_autofree char *start = g_strndup(all.bytes, sample);
    const bool only_numbers = !start[strspn(start, "0123456789.+-eE \t\r\n")];
    return best && !only_numbers ? best : ' ';
}

static bool is_number(const char *cell) {
    return !isnan(sb_read_number(cell, ','));
}

// Among rows of another width: a lone word or phrase, or between blanks, several words.
static bool is_title(const records *all, const record *r, char delimiter) {
    return !is_number(cells_of(all, r)[0]) && (r->filled == 1 || delimiter == ' ');
}

// NumPy's savetxt puts "# " before the header.
static void drop_comment_mark(const records *all, record *r) {
    const char **first = cells_of(all, r);
    if (!strcmp(*first, "#") && r->filled > 1 && all->count > 1 && r[1].filled == r->filled - 1)
        r->first++, r->count--, r->filled--;
    else if (g_str_has_prefix(*first, "# "))
        *first += 2;
}

static bool same_text(const char *a, const char *b) {
    return *a == *b && !strcmp(a, b);
}

static bool same_cells(const records *all, const record *a, const record *b) {
    for (int i = 0; i < a->filled; i++)
        if (a->filled != b->filled || !same_text(cells_of(all, a)[i], cells_of(all, b)[i]))
            return false;
    return true;
}

// Compares later records with one.
typedef struct {
    const records *all;
    const record *top;
    int begin, end; // columns
} comparison;

// The first that passes the test, or the end of the records.
static const record *find_below(comparison c, sb_test *test) {
    return record_at(c.all,
                     sb_find_first((int)(c.top - c.all->records) + 1, (int)c.all->count, 16, test, &c));
}

static bool copies_top(const void *context, int index, int part) {
    (void)part;
    const comparison *c = context;
    return same_cells(c->all, record_at(c->all, index), c->top);
}

static bool shares_cell(const void *context, int index, int part) {
    const comparison *c = context;
    const record *r = record_at(c->all, index);
    const char **cells = cells_of(c->all, r), **tops = cells_of(c->all, c->top);
    for (int column = c->begin, end = SB_MIN(c->end, r->count); column < end; column++)
        if (same_text(cells[column], tops[column]))
            return !copies_top(c, index, part);
    return false;
}

// Whether any of these cells of a record recurs in its column, other than in a copy of the record.
static bool recurs(const records *all, const record *top, int begin, int end) {
    return find_below((comparison){all, top, begin, end}, shares_cell) < record_at(all, all->count);
}

static bool counts_up(const records *all, const record *r, char delimiter) {
    for (int i = 0; i < r->filled; i++)
        if (sb_read_number(cells_of(all, r)[i], '.') != i)
            return false;
    return delimiter != ' ' && r->filled > 1;
}

// A header has a word above numbers; or it has no numbers, and no word that its column repeats. The 0,
// 1, 2... that pandas writes is one too, unless the rows are whole numbers.
static bool looks_like_header(const records *all, guint first, char delimiter) {
    const record *top = record_at(all, first), *next = top + (first + 1 < all->count);
    bool has_number = false, above_whole_numbers = true;
    for (int i = 0; i < SB_MIN(top->filled, next->filled); i++) {
        const double above = sb_read_number(cells_of(all, top)[i], ','),
                     below = sb_read_number(cells_of(all, next)[i], ',');
        if (isnan(above) && !isnan(below) && !recurs(all, top, i, i + 1))
            return true;
        has_number |= !isnan(above);
        above_whole_numbers &= below == floor(below);
    }
    return has_number ? counts_up(all, top, delimiter) && !above_whole_numbers
                      : !recurs(all, top, 0, top->filled);
}

// Whatever stands above the first row of the usual width is a title, if that row is plainly a header.
static guint pass_titles(const char *path, const records *all, char delimiter) {
    double share;
    const int width = usual_width(all, &share);
    guint first = 0, titles = 0;
    for (; first + 1 < all->count; first++) {
        record *r = record_at(all, first);
        const bool is_comment = *cells_of(all, r)[0] == '#';
        drop_comment_mark(all, r);
        if (r->filled == width || first == MOST_TITLES)
            break;
        titles += titles == first && (is_comment || is_title(all, r, delimiter));
    }
    if (titles < first && record_at(all, first)->filled == width && looks_like_header(all, first, delimiter))
        titles = first;
    for (guint i = 0; i < titles; i++)
        sb_note("%s:%d: left out as a title", path, record_at(all, i)->line);
    return titles;
}

static bool find_header(const char *path, const records *all, guint first, char delimiter) {
    const bool has_header = looks_like_header(all, first, delimiter);
    const record *top = record_at(all, first);
    if (has_header && all->count > first + FEWEST_ROWS_TO_JUDGE && top->filled > 1 &&
        looks_like_header(all, first + 1, delimiter))
        sb_note("%s:%d: this is read as a row, though it looks like a second header", path, top[1].line);
    if (!has_header && top->filled > 2 && counts_up(all, top, delimiter))
        sb_note("%s:%d: 0, 1, 2... is read as a row; if it is a header, set `header: yes`", path, top->line);
    return has_header;
}

static int empty_columns_at_left(const records *all, guint first) {
    int empty = record_at(all, first)->filled;
    for (const record *r = record_at(all, first); empty && r < record_at(all, all->count); r++)
        for (int i = 0; i < empty; i++)
            empty = *cells_of(all, r)[i] ? i : empty;
    return empty;
}

static bool is_ragged(const void *context, int index, int part) {
    (void)part;
    const comparison *c = context;
    const record *r = record_at(c->all, index);
    return r->count < c->top->filled || r->filled > c->top->filled;
}

static void take_rows(sb_arena *arena, sb_sheet *sheet, const records *all, guint first, bool has_header) {
    const record *top = record_at(all, first), *end = record_at(all, all->count);
    const comparison with_top = {.all = all, .top = top};
    const record *ragged = find_below(with_top, is_ragged);
    if (ragged < end)
        sb_mistake("%s:%d: the row is ragged: it ends at cell %d, and line %d at cell %d", sheet->path,
                   ragged->line, ragged->filled > top->filled ? ragged->filled : ragged->count, top->line,
                   top->filled);
    const int margin = empty_columns_at_left(all, first);
    const size_t columns = sheet->columns = top->filled - margin;
    const record *first_copy = has_header ? find_below(with_top, copies_top) : end;
    // The rows close up in place, so the header is then their first cells.
    const char **cells = cells_of(all, top) + margin;
    const record header = {.first = top->first + margin, .filled = (int)columns};
    int *lines = sb_arena_alloc(arena, all->count, sizeof *lines);
    size_t rows = 0;
    for (const record *r = top; r < end; r++) {
        const record row = {.first = r->first + margin, .filled = r->filled - margin};
        if (r >= first_copy && same_cells(all, &row, &header)) {
            sb_note("%s:%d: left out, as it repeats the header", sheet->path, r->line);
            continue;
        }
        if (cells + rows * columns != cells_of(all, &row))
            memmove(cells + rows * columns, cells_of(all, &row), columns * sizeof *cells);
        lines[rows++] = r->line;
    }
    sheet->headings = has_header ? cells : NULL;
    sheet->cells = cells + has_header * columns;
    sheet->lines = lines + has_header;
    sheet->rows = (int)rows - has_header;
}

sb_sheet sb_read_sheet(sb_node *node, sb_arena *arena, const char *path, const char *encoding,
                       sb_header header) {
    text raw;
    raw.bytes = sb_map_file(node, path, &raw.size);
    g_autofree char *converted = NULL;
    text utf8 = decode(path, raw, encoding, &converted);
    sb_sheet sheet = {.path = path, .delimiter = find_delimiter(arena, path, utf8)};
    if (sheet.delimiter == ' ' && memchr(utf8.bytes, '\t', utf8.size))
        utf8.bytes = g_strdelimit(sb_arena_printf(arena, "%.*s", (int)utf8.size, utf8.bytes), "\t", ' ');
    const records all = cut_records(arena, utf8.bytes, utf8.size, sheet.delimiter);
    if (all.broken_line)
        sb_mistake("%s:%d: a quote in this row is never closed", path, all.broken_line);
    if (!all.count)
        sb_mistake("%s is empty", path);
    const guint first = pass_titles(path, &all, sheet.delimiter);
    take_rows(arena, &sheet, &all, first,
              header == SB_HEADER_AUTO ? find_header(path, &all, first, sheet.delimiter)
                                       : header == SB_HEADER_YES);
    if (!sheet.rows)
        sb_mistake("%s has a header, but no rows", path);
    if (sheet.rows > SB_MAX_ITEMS)
        sb_mistake("%s passes the limit of %d rows", path, SB_MAX_ITEMS);
    return sheet;
}
