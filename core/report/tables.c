#include "tables.h"
#include "text.h"

#include <string.h>

typedef struct {
    const char *before, *between, *after; // a row's cells
    void (*append_cell)(GString *out, const char *text);
} row_format;

static void append_rows(GString *out, const json_t *table, size_t first, size_t end, row_format format) {
    for (size_t i = first; i < MIN(end, json_array_size(table)); i++) {
        size_t column;
        const json_t *cell;
        json_array_foreach (json_array_get(table, i), column, cell) {
            g_string_append(out, column ? format.between : format.before);
            format.append_cell(out, sb_text_of(cell));
        }
        g_string_append(out, format.after);
    }
}

static void append_for_each_column(GString *out, const json_t *table, const char *text) {
    for (size_t i = 0; i < json_array_size(json_array_get(table, 0)); i++)
        g_string_append(out, text);
}

// A spreadsheet would run a cell that starts like a formula, so that gets an apostrophe.
static void append_csv_cell(GString *out, const char *text) {
    char *end;
    g_ascii_strtod(text, &end);
    const char start = text[strspn(text, " \n")];
    const bool is_formula = *end && start && strchr("=+-@\t\r", start);
    const bool is_quoted = is_formula || strpbrk(text, ",;\"\t\r\n");
    g_autoptr(GString) cell = g_string_new(text);
    g_string_replace(cell, "\"", "\"\"", 0);
    g_string_append_printf(out, is_quoted ? "\"%s%s\"" : "%s%s", is_formula ? "'" : "", cell->str);
}

void sb_append_csv(GString *out, const json_t *table) {
    append_rows(out, table, 0, SIZE_MAX, (row_format){"", ",", "\n", append_csv_cell});
}

static void append_markdown_cell(GString *out, const char *text) {
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&~$@#!", *text) || g_str_has_prefix(text, "://"))
            g_string_append_c(out, '\\');
        g_string_append_c(out, g_ascii_iscntrl(*text) ? ' ' : *text);
    }
}

void sb_append_markdown(GString *out, const json_t *table) {
    const row_format row = {"| ", " | ", " |\n", append_markdown_cell};
    append_rows(out, table, 0, 1, row);
    append_for_each_column(out, table, "|---");
    g_string_append(out, "|\n");
    append_rows(out, table, 1, SIZE_MAX, row);
}

// Brackets and stars are braced because \\ would take them for its own.
static void append_latex_cell(GString *out, const char *text) {
    static const char *const spellings[][2] = {{"\\", "\\textbackslash{}"},
                                               {"~", "\\textasciitilde{}"},
                                               {"^", "\\textasciicircum{}"},
                                               {"<", "\\textless{}"},
                                               {">", "\\textgreater{}"},
                                               {"|", "\\textbar{}"},
                                               {"[", "{[}"},
                                               {"*", "{*}"},
                                               {"`", "{`}"},
                                               {"±", "$\\pm$"}};
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        const char *spelling = NULL;
        for (int i = 0; i < SB_COUNT(spellings); i++)
            spelling = g_str_has_prefix(at, spellings[i][0]) ? spellings[i][1] : spelling;
        if (*at == '-')
            spelling = at == text && g_ascii_isdigit(at[1]) ? "$-$" : at[1] == '-' ? "-{}" : "-";
        if (strchr("#$%&_{}", *at))
            g_string_append_c(out, '\\');
        if (spelling)
            g_string_append(out, spelling);
        else
            g_string_append_unichar(out, sb_harmless(at));
    }
}

void sb_append_latex(GString *out, const json_t *table) {
    const row_format row = {"", " & ", " \\\\\n", append_latex_cell};
    g_string_append(out, "\\begin{tabular}{");
    append_for_each_column(out, table, "l");
    g_string_append(out, "}\n\\hline\n");
    append_rows(out, table, 0, 1, row);
    g_string_append(out, "\\hline\n");
    append_rows(out, table, 1, SIZE_MAX, row);
    g_string_append(out, "\\hline\n\\end{tabular}\n");
}

static void append_html_cell(GString *out, const char *text) {
    sb_markup(out, "%s", text);
}

void sb_append_html(GString *out, const json_t *table) {
    g_string_append(out, "<div class='card scroll'><table class='rows wide'>\n");
    append_rows(out, table, 0, 1, (row_format){"<tr><th>", "<th>", "\n", append_html_cell});
    append_rows(out, table, 1, SIZE_MAX, (row_format){"<tr><td>", "<td>", "\n", append_html_cell});
    g_string_append(out, "</table></div>\n");
}

// ---- The terminal

enum { GAP = 2, TERMINAL_COLUMNS = 120 };

static int width_of(const char *text) {
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += g_unichar_iszerowidth(sb_harmless(text)) ? 0 : g_unichar_iswide(sb_harmless(text)) ? 2 : 1;
    return width;
}

static GArray *column_widths(const json_t *table) {
    GArray *widths = g_array_new(false, true, sizeof(int));
    size_t row, column;
    const json_t *cells, *cell;
    json_array_foreach (table, row, cells) {
        g_array_set_size(widths, MAX(widths->len, json_array_size(cells)));
        json_array_foreach (cells, column, cell) {
            int *width = &g_array_index(widths, int, column);
            *width = MAX(*width, width_of(sb_text_of(cell)));
        }
    }
    return widths;
}

// The first `labels` columns, and those from `first` to `end`.
static void print_columns(FILE *out, const json_t *table, const int *widths, size_t labels, size_t first,
                          size_t end) {
    size_t row, column;
    const json_t *cells, *cell;
    json_array_foreach (table, row, cells) {
        int padding = 0;
        json_array_foreach (cells, column, cell) {
            if (column >= labels && (column < first || column >= end))
                continue;
            fprintf(out, "%*s", padding + GAP, "");
            sb_print_text(out, sb_text_of(cell));
            padding = widths[column] - width_of(sb_text_of(cell));
        }
        fputc('\n', out);
    }
    if (json_array_size(table))
        fputc('\n', out);
}

void sb_print_aligned(FILE *out, const json_t *table) {
    g_autoptr(GArray) widths = column_widths(table);
    print_columns(out, table, (int *)widths->data, widths->len, 0, 0);
}

void sb_print_folded(FILE *out, const json_t *table, size_t labels) {
    g_autoptr(GArray) measured = column_widths(table);
    const int *widths = (int *)measured->data;
    int room = TERMINAL_COLUMNS;
    for (size_t column = 0; column < labels; column++)
        room -= widths[column] + GAP;
    for (size_t first = labels, end; first < measured->len; first = end) {
        int used = widths[first] + GAP;
        for (end = first + 1; end < measured->len && (used += widths[end] + GAP) <= room;)
            end++;
        print_columns(out, table, widths, labels, first, end);
    }
}
