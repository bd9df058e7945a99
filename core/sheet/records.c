#include "sheet/records.h"

#include <csv.h>
#include <string.h>

typedef struct {
    records made;
    record open;
    guint cell_count;
    char *room;
    bool by_blanks;
    int line, start_line;
} cutter;

static bool is_blank(const char *at) {
    if ((unsigned char)*at < 0x80)
        return *at <= ' ' && g_ascii_isspace(*at);
    const gunichar c = g_utf8_get_char(at);
    return g_unichar_isspace(c) || g_unichar_type(c) == G_UNICODE_FORMAT; // such as a byte-order mark
}

static void add_cell(void *bytes, size_t size, void *context) {
    cutter *c = context;
    const char *start = size ? bytes : "", *end = start + size;
    while (start < end && is_blank(start))
        start = g_utf8_next_char(start);
    for (const char *last;
         start < end && is_blank(last = end[-1] & 0x80 ? g_utf8_find_prev_char(start, end) : end - 1);)
        end = last;
    if (start == end && c->by_blanks)
        return;
    c->made.cells[c->cell_count++] = c->room;
    c->room = mempcpy(c->room, start, end - start);
    *c->room++ = '\0';
    c->open.count++;
    c->open.filled = start < end ? c->open.count : c->open.filled;
}

static void end_record(int terminator, void *context) {
    (void)terminator;
    cutter *c = context;
    c->open.line = c->start_line;
    if (c->open.filled)
        g_array_append_val(c->made.records, c->open);
    c->open = (record){.first = c->cell_count};
    c->start_line = c->line + 1;
}

size_t line_length(const char *text, size_t size) {
    size_t length = 0;
    for (size_t span = 0; length == span && length < size;) { // in pieces, as a file may have no LF at all
        const size_t piece = SB_MIN(size - length, 256);
        const char *feed = memchr(text + length, '\n', piece) ?: text + length + piece;
        const char *end = memchr(text + length, '\r', feed - text - length) ?: feed;
        span = length + piece;
        length = end - text;
    }
    const bool is_pair = length + 1 < size && text[length] == '\r' && text[length + 1] == '\n';
    return SB_MIN(length + 1 + is_pair, size);
}

static size_t most_cells(const char *text, size_t size, char delimiter) {
    guint ends = 1;
    for (size_t i = 0; i < size; i++)
        ends += (text[i] == delimiter) | (text[i] == '\n') | (text[i] == '\r');
    return ends;
}

// libcsv counts no lines, so it gets them one at a time. It is not strict about a quote inside a bare cell,
// such as an inch mark; a quote that is never closed shows at the end.
records cut_records(sb_arena *arena, const char *text, size_t size, char delimiter) {
    cutter c = {{g_array_new(FALSE, FALSE, sizeof(record)),
                 sb_arena_alloc(arena, most_cells(text, size, delimiter), sizeof(char *)), 0},
                .room = sb_arena_alloc(arena, size + 1, 1),
                .by_blanks = delimiter == ' ',
                .start_line = 1};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, delimiter);
    csv_set_blk_size(&parser, 1 << 16);
    for (size_t at = 0, length; at < size; at += length) {
        length = line_length(text + at, size - at);
        c.line++;
        SB_REQUIRE(csv_parse(&parser, text + at, length, add_cell, end_record, &c) == length, "%s",
                   csv_strerror(csv_error(&parser)));
    }
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&parser, add_cell, end_record, &c) != 0)
        c.made.broken_line = c.start_line;
    csv_free(&parser);
    return c.made;
}

void free_records(records *all) {
    g_array_unref(all->records);
}
