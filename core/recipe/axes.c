#include "recipe/axes.h"
#include "recipe/complain.h"
#include "recipe/growth.h"
#include "recipe/merge.h"
#include "recipe/sweep.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

static void append_value(GString *line, const sb_value *value) {
    if (value->kind == SB_NULL || value->kind == SB_STRING) {
        g_string_append(line, value->kind == SB_NULL ? "null" : value->text);
        return;
    }
    g_string_append_c(line, value->kind == SB_MAP ? '{' : '[');
    for (int i = 0; i < value->count; i++) {
        g_string_append(line, i ? ", " : "");
        if (value->kind == SB_MAP)
            g_string_append_printf(line, "%s: ", value->items[i]->key);
        append_value(line, value->items[i]);
    }
    g_string_append_c(line, value->kind == SB_MAP ? '}' : ']');
}

const char *sb_value_line(sb_arena *arena, const sb_value *value) {
    g_autoptr(GString) line = g_string_new(NULL);
    append_value(line, value);
    return sb_arena_printf(arena, "%s", line->str);
}

static bool is_range(const sb_value *value) {
    static const char digits[] = G_CSET_DIGITS;
    const size_t first = value->kind == SB_STRING ? strspn(value->text, digits) : 0;
    if (!first || !g_str_has_prefix(value->text + first, ".."))
        return false;
    const char *last = value->text + first + 2;
    return *last && !last[strspn(last, digits)];
}

static void add_values(sb_arena *arena, sb_value *axis, sb_value *value) {
    const bool many = is_range(value);
    const double first = many ? (double)strtoull(value->text, NULL, 10) : 0;
    const double last = many ? g_ascii_strtod(strstr(value->text, "..") + 2, NULL) : 0;
    if (last < first)
        sb_refuse(value->place, "the range %s is empty; put the smaller number first", value->text);
    if (!(axis->count + last - first < SB_MOST_JOBS))
        sb_refuse(value->place, "this axis passes a sweep's limit of %d jobs", SB_MOST_JOBS);
    for (int i = 0; i <= (int)(last - first); i++)
        sb_append(arena, axis,
                  many ? sb_text_new(arena, sb_arena_printf(arena, "%.0f", first + i), value->place) : value);
}

static void refuse_repeats(sb_arena *arena, const sb_value *axis) {
    GHashTable *seen = g_hash_table_new(g_str_hash, g_str_equal);
    const sb_value *repeated = NULL;
    SB_EACH (value, axis)
        if (!g_hash_table_add(seen, (char *)sb_value_line(arena, value)))
            repeated = value;
    g_hash_table_unref(seen);
    if (repeated)
        sb_refuse(repeated->place, "'%s' lists '%s' twice; keep one", axis->key,
                  sb_value_line(arena, repeated));
}

sb_value *sb_read_axes(sb_arena *arena, sb_value *grid) {
    sb_value *axes = sb_value_new(arena, SB_MAP, (sb_place){"", 0});
    const sb_growth growth = sb_watch_growth(arena);
    SB_EACH (written, sb_as_map(grid)) {
        sb_check_growth(growth, written->place);
        sb_value *axis = sb_put(arena, axes, written->key, sb_value_new(arena, SB_LIST, written->place));
        if (written->kind != SB_LIST)
            add_values(arena, axis, written);
        for (int i = 0; written->kind == SB_LIST && i < written->count; i++)
            add_values(arena, axis, written->items[i]);
        refuse_repeats(arena, axis);
    }
    return axes;
}

// Copies the text up to the next comma that parts values. Returns what follows it, or NULL at the end.
static const char *take_value(const char *text, char *out) {
    for (int depth = 0; *text && (*text != ',' || depth > 0); text++) {
        depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
        text += g_str_has_prefix(text, "\\,");
        *out++ = *text;
    }
    *out = '\0';
    return *text ? text + 1 : NULL;
}

sb_value *sb_parse_axes(sb_arena *arena, char *const *arguments, int count) {
    sb_value *grid = sb_value_new(arena, SB_MAP, (sb_place){"", 0});
    for (int i = 0; i < count; i++) {
        const size_t start = strcspn(arguments[i], "=") + (strchr(arguments[i], '=') != NULL);
        char *one = sb_arena_printf(arena, "%s", arguments[i]);
        sb_value *axis = sb_value_new(arena, SB_LIST, (sb_place){arguments[i], 0});
        for (const char *rest = arguments[i] + start; rest;) {
            rest = take_value(rest, one + start);
            sb_append(arena, axis, sb_parse_settings(arena, &one, 1)->items[0]);
        }
        sb_put(arena, grid, axis->items[0]->key, axis);
    }
    return sb_read_axes(arena, grid);
}
