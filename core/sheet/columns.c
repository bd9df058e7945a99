// Columns that mean the same in any sheet.
#include <sabir/dataset.h>
#include <sabir/sheet.h>

#include <glib.h>

const char *sb_column_name(sb_arena *arena, const sb_sheet *sheet, int column) {
    return sheet->headings && *sheet->headings[column] ? sb_arena_printf(arena, "%s", sheet->headings[column])
                                                       : sb_arena_printf(arena, "column_%d", column + 1);
}

static bool is_headed(const sb_sheet *sheet, int column, const char *pattern) {
    return sheet->headings && g_regex_match_simple(pattern, sheet->headings[column], G_REGEX_CASELESS, 0);
}

bool sb_is_row_index(const sb_sheet *sheet, int column) {
    if (!is_headed(sheet, column, column ? "^(id|index)$" : "^(id|index|#|unnamed: 0|)$"))
        return false;
    sb_note("%s: column %d is left out, as it only numbers the rows", sheet->path, column + 1);
    return true;
}

bool sb_is_split_column(const sb_sheet *sheet, int column) {
    return sheet->cells && sb_split_named(sheet->cells[column]) != SB_ALL &&
           is_headed(sheet, column, "^(split|set|partition)$");
}

sb_split sb_split_in_cell(const sb_sheet *sheet, int row, int column) {
    const char *word = sheet->cells[(size_t)row * sheet->columns + column];
    if (sb_split_named(word) == SB_ALL)
        sb_mistake("%s:%d: in column %d, '%s' is not train, validation or test", sheet->path,
                   sheet->lines[row], column + 1, word);
    return sb_split_named(word);
}
