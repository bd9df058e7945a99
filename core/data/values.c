// Words and numbers as the values of an attribute.
#include <sabir/dataset.h>
#include <sabir/heap.h>

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 63, EXACT_DIGITS = 15 };

// 1,234 may be a thousand or one; 0,234 and 1,23 are plain.
static bool may_group_thousands(const char *digits, const char *comma) {
    return *digits != '0' && comma > digits && comma - digits <= 3 && strspn(comma + 1, G_CSET_DIGITS) == 3 &&
           !comma[4];
}

static double read_any_number(const char *text, const char *digits, char decimal_mark) {
    char copy[LONGEST_NUMBER + 1], *end;
    if (g_ascii_isalpha(*text) || text[strspn(text, G_CSET_DIGITS "+-.,eE")] ||
        g_strlcpy(copy, text, sizeof copy) >= sizeof copy)
        return NAN;
    const char *comma = strchr(text, ',');
    if (comma && decimal_mark != ',' && may_group_thousands(digits, comma))
        return NAN;
    if (comma)
        copy[comma - text] = '.';
    const double number = g_ascii_strtod(copy, &end);
    return *end || end == copy ? NAN : number;
}

// Up to 15 digits, and their power of ten, are exact in a double, so one division rounds as strtod would.
double sb_read_number(const char *text, char decimal_mark) {
    const char *digits = text + (*text == '-' || *text == '+'), *end = digits, *point = NULL;
    int64_t whole = 0, scale = 1;
    for (; end - digits < EXACT_DIGITS; end++) {
        if (*end >= '0' && *end <= '9') {
            whole = whole * 10 + (*end - '0');
            scale *= point ? 10 : 1;
        } else if (*end == '.' && !point) {
            point = end;
        } else {
            break;
        }
    }
    if (*end || end - digits == (point != NULL))
        return read_any_number(text, digits, decimal_mark);
    return (double)(*text == '-' ? -whole : whole) / (double)scale;
}

sb_split sb_split_named(const char *word) {
    static const char *const names[][4] = {[SB_TRAIN] = {"train", "training"},
                                           [SB_VALIDATION] = {"validation", "valid", "val", "dev"},
                                           [SB_TEST] = {"test", "testing"}};
    for (int split = 0; split < SB_ALL; split++)
        for (int i = 0; i < SB_COUNT(*names) && names[split][i]; i++)
            if (!g_ascii_strcasecmp(word, names[split][i]))
                return split;
    return SB_ALL;
}

typedef struct {
    char *name;
    double number; // or NAN
    int first_id;
} value;

// Numbers by size, and then words by their bytes.
static int by_value(const void *left, const void *right) {
    const value *a = left, *b = right;
    if (isnan(a->number) || isnan(b->number))
        return !!isnan(a->number) - !!isnan(b->number) ?: strcmp(a->name, b->name);
    return (a->number > b->number) - (a->number < b->number);
}

static value value_of(const char *word, int first_id) {
    const bool is_long_code = strlen(word) > EXACT_DIGITS && !word[strspn(word, G_CSET_DIGITS)];
    const double number = is_long_code ? NAN : sb_read_number(word, '.');
    if (isnan(number) && g_str_is_ascii(word))
        return (value){g_strdup(word), NAN, first_id};
    if (isnan(number))
        return (value){g_utf8_normalize(word, -1, G_NORMALIZE_NFC) ?: g_utf8_make_valid(word, -1), NAN,
                       first_id};
    char name[G_ASCII_DTOSTR_BUF_SIZE];
    return (value){g_strdup(g_ascii_formatd(name, sizeof name, "%.15g", number + 0.0)), number, first_id};
}

// Without case, width, and the marks around a word. Free the result with g_free.
static char *likeness(const char *name) {
    const bool is_ascii = g_str_is_ascii(name);
    g_autofree char *plain = is_ascii ? g_strdup(name) : g_utf8_normalize(name, -1, G_NORMALIZE_NFKC);
    static const char marks[] = ".,;:*_'\"";
    const bool is_number = !isnan(sb_read_number(plain, '.'));
    const char *start = plain + (is_number ? 0 : strspn(plain, marks)), *end = start + strlen(start);
    while (!is_number && end > start && strchr(marks, end[-1]))
        end--;
    return start < end ? (is_ascii ? g_ascii_strdown : g_utf8_casefold)(start, end - start) : g_strdup(name);
}

static void note_look_alikes(const sb_field *field) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < field->count; i++) {
        char *key = likeness(field->values[i]);
        const char *other = g_hash_table_lookup(seen, key);
        g_hash_table_insert(seen, key, (void *)field->values[i]);
        if (other) {
            sb_note("'%s' and '%s' look alike, but count as two values of '%s'", other, field->values[i],
                    field->name);
            return;
        }
    }
}

sb_field sb_number_values(sb_arena *arena, const char *name, const char *const *words, int count, int *ids,
                          size_t stride) {
    g_autoptr(GHashTable) first_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(value));
    for (size_t i = 0; i < (size_t)count; i++) {
        void *id;
        if (!g_hash_table_lookup_extended(first_ids, words[i], NULL, &id)) {
            const value fresh = value_of(words[i], (int)values->len);
            g_hash_table_insert(first_ids, (void *)words[i], id = GINT_TO_POINTER(fresh.first_id));
            g_array_append_val(values, fresh);
        }
        ids[i * stride] = GPOINTER_TO_INT(id);
    }
    g_array_sort(values, by_value);
    const value *sorted = (const value *)values->data;
    const char **names = sb_arena_alloc(arena, values->len, sizeof *names);
    SB_LOCAL int *final_ids = sb_allocate(values->len, sizeof(int));
    sb_field field = {sb_arena_printf(arena, "%s", name), 0, names};
    for (guint i = 0; i < values->len; i++) {
        if (!i || by_value(&sorted[i - 1], &sorted[i]) != 0)
            names[field.count++] = sb_arena_printf(arena, "%s", sorted[i].name);
        final_ids[sorted[i].first_id] = field.count - 1;
    }
    for (guint i = 0; i < values->len; i++)
        g_free(sorted[i].name);
    for (size_t i = 0; i < (size_t)count; i++)
        ids[i * stride] = final_ids[ids[i * stride]];
    note_look_alikes(&field);
    return field;
}

void sb_mean_themselves(sb_arena *arena, sb_source *source, const uint64_t *hashes) {
    int *numbers = sb_arena_alloc(arena, source->items, sizeof *numbers);
    sb_field *field = sb_arena_alloc(arena, 1, sizeof *field);
    *field = (sb_field){"item", sb_number_rows(hashes, sizeof *hashes, source->items, numbers), NULL};
    source->meaning = sb_choice_type(field, 1);
    source->attributes = numbers;
}
