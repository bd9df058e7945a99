// What was read, for people.
#include <sabir/corpus.h>
#include <sabir/dataset.h>

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>

enum { MOST_FIELDS = 32, MOST_VALUES = 12 };

// A file's line breaks and terminal codes must not act on the terminal.
static char *without_controls(char *text) {
    for (char *c = text; *c; c++)
        *c = g_ascii_iscntrl(*c) ? '?' : *c;
    return text;
}

void sb_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "note: %s\n", without_controls(text));
}

static const char *list_values(sb_arena *arena, const sb_field *field) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%d value%s: ", field->count, field->count == 1 ? "" : "s");
    for (int i = 0; i < SB_MIN(field->count, MOST_VALUES); i++) {
        const bool skips = i == MOST_VALUES - 1 && field->count > MOST_VALUES;
        g_string_append_printf(text, "%s%s",
                               skips ? " ... "
                               : i   ? ", "
                                     : "",
                               sb_value_name(arena, field, skips ? field->count - 1 : i));
    }
    return sb_arena_printf(arena, "%s", without_controls(text->str));
}

static const char *describe_view(sb_arena *arena, const sb_type *view) {
    const int *dim = view->shape.dim;
    if (view->kind == SB_IMAGE)
        return sb_arena_printf(arena, "images of %d x %d pixels, %d channel%s", dim[1], dim[0], dim[2],
                               dim[2] == 1 ? "" : "s");
    return view->kind == SB_CHOICE ? "the attributes"
                                   : sb_arena_printf(arena, "%zu features", sb_shape_size(view->shape));
}

static const char *count_items(sb_arena *arena, const sb_source *source) {
    const int meanings = sb_group_by_meaning(arena, source)->count;
    if (source->lineup)
        return sb_arena_printf(arena, "%d fixed trials of %d candidates, with %d meanings",
                               source->items / source->lineup, source->lineup, meanings);
    return sb_arena_printf(arena, "%d, with %d meanings", source->items, meanings);
}

sb_table sb_describe(sb_arena *arena, const sb_source *source) {
    const int fields = source->meaning.shape.dim[0], *sizes = source->split_sizes;
    const char **cells = sb_arena_alloc(arena, 5 + MOST_FIELDS, 2 * sizeof *cells), **next = cells;
    *next++ = "from", *next++ = source->origin ?: "a generator";
    *next++ = "items", *next++ = count_items(arena, source);
    *next++ = "agents see", *next++ = describe_view(arena, &source->view);
    if (source->splits) {
        *next++ = "splits";
        *next++ = sb_arena_printf(arena, "%d train, %d validation, %d test", sizes[SB_TRAIN],
                                  sizes[SB_VALIDATION], sizes[SB_TEST]);
    }
    for (int i = 0; i < SB_MIN(fields, MOST_FIELDS); i++)
        *next++ = without_controls(sb_arena_printf(arena, "%s", source->meaning.fields[i].name)),
        *next++ = list_values(arena, &source->meaning.fields[i]);
    if (fields > MOST_FIELDS)
        *next++ = "...", *next++ = sb_arena_printf(arena, "%d more attributes", fields - MOST_FIELDS);
    return (sb_table){"The data", (int)(next - cells) / 2 - 1, 2, cells, 0};
}
