// The text is cut in pieces of whole lines, a thread each. A piece is copied as it is scanned for the ends of
// cells, and a cell stays where its text was, with a NUL for its end.
#include "sheet/records.h"
#include "sheet/lanes.h"

#include <sabir/sheet.h>
#include <sabir/threads.h>

#include <string.h>

enum { BLOCK = 64 };

typedef struct {
    const char *text;
    char *copy;
    size_t size;
    char delimiter;
    guint breaks, delimiters; // quoted ones too
    int first_line;
    guint first_cell;
    records made;
} piece;

// ---- Counting

static bool breaks_line(const char *text, size_t at, size_t size) {
    return text[at] == '\n' || (text[at] == '\r' && (at + 1 == size || text[at + 1] != '\n'));
}

static void count_ends(piece *p) {
    size_t at = 0;
    while (at + LANES < p->size) {
        lanes breaks = {0}, delimiters = {0}; // a match is -1
        for (int round = 0; round < INT8_MAX && at + LANES < p->size; round++, at += LANES) {
            const lanes bytes = lanes_at(p->text + at);
            breaks += (bytes == '\n') | ((bytes == '\r') & (lanes_at(p->text + at + 1) != '\n'));
            delimiters += bytes == (int8_t)p->delimiter;
        }
        for (int lane = 0; lane < LANES; lane++)
            p->breaks -= breaks[lane], p->delimiters -= delimiters[lane];
    }
    for (; at < p->size; at++)
        p->breaks += breaks_line(p->text, at, p->size), p->delimiters += p->text[at] == p->delimiter;
}

// ---- Scanning

typedef struct {
    size_t next;   // where the block after the current one starts
    uint64_t ends; // a bit for each end of a cell that is left in the current block
} scanner;

static inline uint64_t scan_block(const char *text, char *copy, lanes delimiter) {
    uint64_t ends = 0;
    for (int at = 0; at < BLOCK; at += LANES) {
        const lanes bytes = lanes_at(text + at);
        memcpy(copy + at, &bytes, LANES);
        ends |= bits_of((bytes == delimiter) | (bytes == '\n') | (bytes == '\r')) << at;
    }
    return ends;
}

__attribute__((noinline)) static uint64_t scan_last_block(const char *text, char *copy, lanes delimiter,
                                                          size_t size) {
    char padded[BLOCK] = {0}, copied[BLOCK];
    const uint64_t ends = scan_block(memcpy(padded, text, size), copied, delimiter);
    memcpy(copy, copied, size);
    return ends | 1ULL << size;
}

// The place of the next delimiter or line break, or else the piece's size.
__attribute__((always_inline)) static inline size_t next_end(const piece *p, scanner *s) {
    const lanes delimiter = (lanes){0} + (int8_t)p->delimiter;
    for (; !s->ends; s->next += BLOCK)
        s->ends = p->size - s->next >= BLOCK
                      ? scan_block(p->text + s->next, p->copy + s->next, delimiter)
                      : scan_last_block(p->text + s->next, p->copy + s->next, delimiter, p->size - s->next);
    const size_t end = s->next - BLOCK + __builtin_ctzll(s->ends);
    s->ends &= s->ends - 1;
    return end;
}

// ---- Cells

typedef struct {
    char *start, *stop;
    size_t end; // the place of its delimiter or line break
    int breaks; // within its quotes
    bool is_unclosed;
} cell;

static size_t pass_spaces(const piece *p, size_t at) {
    while (at < p->size && (p->text[at] == ' ' || p->text[at] == '\t') && p->text[at] != p->delimiter)
        at++;
    return at;
}

// Two quotes stand for one, and so does a lone quote that is not the last thing in the cell.
static cell unquote(const piece *p, size_t opening) {
    cell c = {.start = p->copy + opening, .stop = p->copy + opening, .end = p->size};
    for (size_t at = opening + 1; at < p->size; *c.stop++ = p->text[at++]) {
        c.breaks += breaks_line(p->text, at, p->size);
        if (p->text[at] != '"')
            continue;
        const size_t after = pass_spaces(p, at + 1);
        if (after == p->size || p->text[after] == p->delimiter || p->text[after] == '\n' ||
            p->text[after] == '\r') {
            c.end = after;
            return c;
        }
        at += p->text[at + 1] == '"';
    }
    c.is_unclosed = true;
    return c;
}

static bool is_blank(const char *at) {
    if ((unsigned char)*at < 0x80)
        return *at <= ' ' && g_ascii_isspace(*at);
    const gunichar c = g_utf8_get_char(at);
    return g_unichar_isspace(c) || g_unichar_type(c) == G_UNICODE_FORMAT; // such as a byte-order mark
}

// A cell that may be quoted or have blanks around it. `end` is where it ends if it is not quoted.
__attribute__((noinline)) static cell tidy_cell(const piece *p, size_t start, size_t end) {
    start = pass_spaces(p, start);
    cell c = start < end && p->text[start] == '"' ? unquote(p, start)
                                                  : (cell){p->copy + start, p->copy + end, .end = end};
    while (c.start < c.stop && is_blank(c.start))
        c.start = g_utf8_next_char(c.start);
    for (char *last;
         c.start < c.stop &&
         is_blank(last = c.stop[-1] & 0x80 ? g_utf8_find_prev_char(c.start, c.stop) : c.stop - 1);)
        c.stop = last;
    return c;
}

// It is ASCII, and neither a blank nor a quote.
static bool is_plain(char byte) {
    return (int8_t)byte > '"';
}

typedef struct {
    scanner scanner;
    size_t at; // where the next cell starts
    int line;
} cursor;

// Returns a record of count -1 if a quote is never closed.
static inline record cut_record(const piece *p, const piece *in_memory, cursor *c, guint first) {
    record r = {first, .line = c->line++};
    const char **const cells = p->made.cells + first, **next = cells, **filled = cells;
    size_t end;
    do {
        end = next_end(p, &c->scanner);
        if (__builtin_expect(c->at < end && is_plain(p->text[c->at]) && is_plain(p->text[end - 1]), 1)) {
            p->copy[end] = '\0';
            *next++ = p->copy + c->at;
            filled = next;
        } else {
            const cell odd = tidy_cell(in_memory, c->at, end);
            if (odd.is_unclosed)
                return (record){.count = -1, .line = r.line};
            if (odd.end != end)
                c->scanner = (scanner){.next = odd.end + 1};
            end = odd.end;
            c->line += odd.breaks;
            *odd.stop = '\0';
            if (odd.start < odd.stop || p->delimiter != ' ')
                *next++ = odd.start;
            filled = odd.start < odd.stop ? next : filled;
        }
        c->at = end + 1;
    } while (end < p->size && p->text[end] == p->delimiter);
    if (end < p->size && !breaks_line(p->text, end, p->size))
        c->at = next_end(p, &c->scanner) + 1;
    r.count = (int)(next - cells);
    r.filled = (int)(filled - cells);
    return r;
}

static void cut_piece(piece *whole) {
    const piece p = *whole; // a copy, which the compiler may keep in registers
    cursor c = {.line = p.first_line};
    record *next = p.made.records;
    for (guint first = p.first_cell; c.at < p.size;) {
        const record r = cut_record(&p, whole, &c, first);
        if (r.count < 0) {
            whole->made.broken_line = r.line;
            break;
        }
        if (r.filled) {
            *next++ = r;
            first += r.count;
        }
    }
    whole->made.count = (guint)(next - p.made.records);
}

// ---- Pieces

static void count_pieces(void *pieces, int begin, int end, int part) {
    (void)part;
    for (int i = begin; i < end; i++)
        count_ends((piece *)pieces + i);
}

static void cut_pieces(void *pieces, int begin, int end, int part) {
    (void)part;
    for (int i = begin; i < end; i++)
        cut_piece((piece *)pieces + i);
}

size_t line_length(const char *text, size_t size) {
    size_t length = 0;
    for (size_t span = 0; length == span && length < size;) { // in steps, as a file may have no LF at all
        const size_t step = SB_MIN(size - length, 256);
        const char *feed = memchr(text + length, '\n', step) ?: text + length + step;
        const char *end = memchr(text + length, '\r', feed - text - length) ?: feed;
        span = length + step;
        length = end - text;
    }
    const bool is_pair = length + 1 < size && text[length] == '\r' && text[length + 1] == '\n';
    return SB_MIN(length + 1 + is_pair, size);
}

// Gives each piece room for as many cells and records as it could have.
static records make_room(sb_arena *arena, piece *pieces, int count) {
    guint cells = 0, breaks = 0;
    for (piece *p = pieces; p < pieces + count; p++) {
        p->first_cell = cells;
        p->first_line = (int)breaks + 1;
        cells += p->delimiters + p->breaks;
        breaks += p->breaks;
    }
    const records all = {.records = sb_arena_alloc(arena, breaks + 1, sizeof(record)),
                         .cells = sb_arena_alloc(arena, cells + 1, sizeof(char *))};
    for (piece *p = pieces; p < pieces + count; p++)
        p->made = (records){.records = all.records + p->first_line - 1, .cells = all.cells};
    return all;
}

// False if a piece ends within quotes. The next may then not have started at a record.
static bool cut_in_pieces(sb_arena *arena, piece whole, int count, records *all) {
    piece *pieces = sb_arena_alloc(arena, count, sizeof *pieces);
    for (size_t i = 0, start = 0, end; i < (size_t)count; i++, start = end) {
        end = SB_MAX(whole.size * (i + 1) / count, start);
        end += line_length(whole.text + end, whole.size - end);
        pieces[i] =
            (piece){whole.text + start, whole.copy + start, end - start, .delimiter = whole.delimiter};
    }
    sb_parallel(count, whole.size, count_pieces, pieces);
    *all = make_room(arena, pieces, count);
    sb_parallel(count, whole.size, cut_pieces, pieces);
    for (const piece *p = pieces; p < pieces + count && !all->broken_line; p++) {
        if (p->made.records != record_at(all, all->count))
            memmove(record_at(all, all->count), p->made.records, p->made.count * sizeof(record));
        all->count += p->made.count;
        all->broken_line = p->made.broken_line;
    }
    return !all->broken_line;
}

records cut_records(sb_arena *arena, const char *text, size_t size, char delimiter) {
    const piece whole = {text, sb_arena_alloc(arena, size + 1 + SB_CELL_SLACK, 1), size,
                         .delimiter = delimiter};
    memset(whole.copy + size, 0, 1 + SB_CELL_SLACK);
    const int count = sb_parts((int)size, 2);
    records all;
    if (!cut_in_pieces(arena, whole, count, &all) && count > 1)
        cut_in_pieces(arena, whole, 1, &all);
    return all;
}
