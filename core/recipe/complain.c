#include "recipe/complain.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 64, LONGEST_MESSAGE = 4096 };

static void print_place(char *out, size_t size, sb_place place) {
    if (place.line)
        snprintf(out, size, "%s:%d", place.file, place.line);
    else
        snprintf(out, size, "argument '%s'", place.file);
}

const char *sb_place_text(sb_arena *arena, sb_place place) {
    char text[LONGEST_MESSAGE];
    print_place(text, sizeof text, place);
    return sb_arena_printf(arena, "%s", text);
}

void sb_refuse(sb_place place, const char *format, ...) {
    char where[LONGEST_MESSAGE], message[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    print_place(where, sizeof where, place);
    sb_mistake("%s: %s", where, message);
}

void sb_add_name(sb_names *names, const char *name) {
    if (names->count < SB_COUNT(names->items))
        names->items[names->count++] = name;
}

void sb_add_names(sb_names *names, const char *const *list) {
    for (; *list; list++)
        sb_add_name(names, *list);
}

void sb_add_keys(sb_names *names, const sb_value *map) {
    SB_EACH (item, map)
        sb_add_name(names, item->key);
}

// Levenshtein distance, ignoring case, over the first LONGEST_NAME bytes.
static int distance(const char *a, const char *b) {
    const int n = (int)strnlen(a, LONGEST_NAME), m = (int)strnlen(b, LONGEST_NAME);
    int row[LONGEST_NAME + 1] = {0};
    for (int j = 0; j <= m; j++)
        row[j] = j;
    for (int i = 1; i <= n; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= m; j++) {
            const int replace = diagonal + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = SB_MIN(replace, SB_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[m];
}

const char *sb_nearest(const char *name, const sb_names *names) {
    const char *best = NULL;
    int best_distance = SB_MAX(2, (int)strlen(name) / 4) + 1;
    for (int i = 0; i < names->count; i++) {
        const char *other = names->items[i];
        const bool nested =
            strlen(name) > 3 && strlen(other) > 3 && (strstr(other, name) || strstr(name, other));
        const int d = SB_MIN(distance(name, other), nested ? 2 : LONGEST_NAME);
        if (d < best_distance && d < (int)strlen(name) && strcmp(name, other) != 0) {
            best = other;
            best_distance = d;
        }
    }
    return best;
}

void sb_refuse_name(sb_place place, const char *problem, const char *name, const sb_names *names) {
    const char *nearest = sb_nearest(name, names);
    if (nearest)
        sb_refuse(place, "%s '%s'; did you mean '%s'?", problem, name, nearest);
    char list[LONGEST_MESSAGE / 2] = "";
    for (int i = 0; i < names->count; i++) {
        g_strlcat(list, i ? ", " : "choose from: ", sizeof list);
        g_strlcat(list, names->items[i], sizeof list);
    }
    sb_refuse(place, "%s '%s'; %s", problem, name, names->count ? list : "there are none, so remove it");
}

void sb_check_keys(const sb_value *map, const char *problem, const sb_names *names) {
    SB_EACH (item, map) {
        bool known = false;
        for (int i = 0; i < names->count; i++)
            known |= !strcmp(item->key, names->items[i]);
        if (!known)
            sb_refuse_name(item->place, problem, item->key, names);
    }
}

void sb_check_name(const sb_value *value) {
    const char *name = value->key;
    const size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-");
    if (name[length] || !g_ascii_isalnum(name[0]) || length > LONGEST_NAME)
        sb_refuse(value->place,
                  "'%s' cannot be a name; use up to %d letters, digits, '_' and '-', starting with a letter "
                  "or digit",
                  name, LONGEST_NAME);
}
