#include "read.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_MESSAGE = UINT16_MAX, MOST_ATTRIBUTES = UINT16_MAX, MOST_ROWS = 1000000000 };

// Numbers distinct names.
typedef struct {
    GHashTable *numbers;
    GPtrArray *names;
} naming;

typedef struct {
    sb_arena *arena;
    const char *path, *end_symbol;
    size_t line;
    corpus_file file;
    naming words, *values;
    size_t first_line;
    bool has_keys; // the first meaning was an object
} reader;

static _Noreturn SB_PRINTF(2) void refuse(const reader *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char problem[1024];
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    sb_mistake("%s:%zu: %s", r->path, r->line, problem);
}

static naming naming_new(void) {
    return (naming){g_hash_table_new(g_str_hash, g_str_equal), g_ptr_array_new()};
}

static int number_of(sb_arena *arena, naming *list, const char *name) {
    gpointer number;
    if (!g_hash_table_lookup_extended(list->numbers, name, NULL, &number)) {
        char *kept = sb_arena_printf(arena, "%s", name);
        number = GUINT_TO_POINTER(list->names->len);
        g_hash_table_insert(list->numbers, kept, number);
        g_ptr_array_add(list->names, kept);
    }
    return GPOINTER_TO_INT(number);
}

// What is left of a name without its case, its form of accents, and spaces and periods at its ends.
static char *folded(const char *name) {
    g_autofree char *normal = g_utf8_normalize(name, -1, G_NORMALIZE_NFKC);
    char *lower = g_strstrip(g_utf8_casefold(normal, -1));
    if (g_str_has_suffix(lower, "."))
        lower[strlen(lower) - 1] = '\0';
    return lower;
}

static bool is_number(const char *name) {
    char *rest;
    return isfinite(g_ascii_strtod(name, &rest)) && rest > name && !*rest;
}

static void note_pair(const char *path, const char *attribute, const char *one, const char *other,
                      const char *why) {
    json_auto_t *names = json_pack("{s[ss]}", attribute, one, other);
    g_autofree char *quoted = json_dumps(names, 0); // so that no name can steer the terminal
    fprintf(stderr, "note: %s: two values of an attribute %s, and count as different: %s\n", path, why,
            quoted);
}

// Likely slips, which only the user can tell from what was meant.
static void note_odd_values(const char *path, const sb_field *field) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *examples[2] = {0}; // a word and a number
    for (int i = 0; i < field->count; i++) {
        const char *name = examples[is_number(field->values[i])] = field->values[i];
        char *key = folded(name);
        const char *alike = g_hash_table_lookup(seen, key);
        g_hash_table_insert(seen, key, (char *)name);
        if (alike) {
            note_pair(path, field->name, alike, name, "look alike");
            return;
        }
    }
    if (examples[0] && examples[1])
        note_pair(path, field->name, examples[0], examples[1], "are a word and a number");
}

// Frees the naming.
static void name_field(sb_arena *arena, naming *list, sb_field *field) {
    const char **names = sb_arena_alloc(arena, list->names->len, sizeof *names);
    for (guint i = 0; i < list->names->len; i++)
        names[i] = list->names->pdata[i];
    *field = (sb_field){field->name, (int)list->names->len, names};
    g_hash_table_unref(list->numbers);
    g_ptr_array_unref(list->names);
}

typedef char numeral[G_ASCII_DTOSTR_BUF_SIZE];

// 3, 3.0 and "3" have one name.
static const char *name_of(const reader *r, const json_t *value, const char *what, numeral digits) {
    if (json_is_string(value))
        return json_string_value(value);
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    if (!json_is_number(value))
        refuse(r, "%s must be a number or a string, not %s", what,
               json_is_null(value)    ? "null"
               : json_is_array(value) ? "an array"
                                      : "an object");
    const double real = json_real_value(value) + 0.0; // and so never -0
    if (json_is_integer(value))
        snprintf(digits, sizeof(numeral), "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (g_ascii_strtod(g_ascii_formatd(digits, sizeof(numeral), "%.15g", real), NULL) != real)
        g_ascii_dtostr(digits, sizeof(numeral), real);
    return digits;
}

static void read_message(reader *r, const json_t *message) {
    if (!json_is_array(message))
        refuse(r, "%s",
               message ? "`message` must be an array of symbols, such as [3, 1] or [\"a\", \"b\"]"
                       : "there is no `message`; a line is {\"meaning\": [...], \"message\": [...]} or an "
                         "array of symbols");
    size_t length = 0;
    for (numeral digits; length < json_array_size(message); length++) {
        const char *name =
            name_of(r, json_array_get(message, length), "each symbol of a line's one message", digits);
        if (r->end_symbol && !strcmp(name, r->end_symbol))
            break;
        const int word = number_of(r->arena, &r->words, name);
        g_array_append_val(r->file.symbols, word);
    }
    if (length > LONGEST_MESSAGE || r->file.symbols->len > INT32_MAX)
        refuse(r, "this passes the limit of %d symbols a message, or %d in all", LONGEST_MESSAGE, INT32_MAX);
    r->file.longest = SB_MAX(r->file.longest, (int)length);
    const size_t end = r->file.symbols->len;
    g_array_append_val(r->file.ends, end);
}

// A lone number or string is a meaning of one attribute.
static size_t attribute_count(const json_t *meaning) {
    return json_is_object(meaning)  ? json_object_size(meaning)
           : json_is_array(meaning) ? json_array_size(meaning)
                                    : meaning != NULL;
}

static void take_attributes_from(reader *r, json_t *meaning) {
    if (attribute_count(meaning) > MOST_ATTRIBUTES)
        refuse(r, "the meaning passes the limit of %d attributes", MOST_ATTRIBUTES);
    const int count = r->file.field_count = (int)attribute_count(meaning);
    r->first_line = r->line;
    r->has_keys = json_is_object(meaning);
    r->file.fields = sb_arena_zeros(r->arena, count, sizeof(sb_field));
    r->values = sb_arena_alloc(r->arena, count, sizeof(naming));
    void *key = json_object_iter(meaning);
    for (int i = 0; i < count; i++, key = json_object_iter_next(meaning, key)) {
        r->file.fields[i].name = key ? sb_arena_printf(r->arena, "%s", json_object_iter_key(key))
                                     : sb_arena_printf(r->arena, "attribute_%d", i + 1);
        r->values[i] = naming_new();
    }
}

static void read_meaning(reader *r, json_t *meaning) {
    if (!r->first_line)
        take_attributes_from(r, meaning);
    if (attribute_count(meaning) != (size_t)r->file.field_count)
        refuse(r, "the meaning has %zu attributes, but that on line %zu has %d; all must have as many",
               attribute_count(meaning), r->first_line, r->file.field_count);
    if (r->has_keys != json_is_object(meaning))
        refuse(r, "either this meaning or that on line %zu is an object; all must have one form",
               r->first_line);
    for (int i = 0; i < r->file.field_count; i++) {
        const json_t *value = r->has_keys              ? json_object_get(meaning, r->file.fields[i].name)
                              : json_is_array(meaning) ? json_array_get(meaning, i)
                                                       : meaning;
        if (!value)
            refuse(r, "the meaning has no '%s', unlike that on line %zu", r->file.fields[i].name,
                   r->first_line);
        numeral digits;
        const int number = number_of(r->arena, &r->values[i], name_of(r, value, "an attribute", digits));
        g_array_append_val(r->file.meanings, number);
    }
}

static void read_line(reader *r, const char *line, size_t size) {
    static const char mark[] = "\xEF\xBB\xBF"; // any line may have one, since files get joined
    const size_t start = g_str_has_prefix(line, mark) ? strlen(mark) : 0;
    if (start + strspn(line + start, " \t\r\n") == size)
        return;
    json_error_t error;
    json_auto_t *row = json_loadb(line + start, size - start, JSON_REJECT_DUPLICATES, &error);
    if (!row)
        refuse(r, "column %d: %s; a corpus is UTF-8 text with one whole JSON object or array on each line",
               error.column, error.text);
    if (r->file.rows++ == MOST_ROWS)
        refuse(r, "the corpus passes the limit of %d messages", MOST_ROWS);
    read_message(r, json_is_array(row) ? row : json_object_get(row, "message"));
    read_meaning(r, json_object_get(row, "meaning"));
}

corpus_file read_corpus(sb_arena *arena, const char *path, const char *end_symbol) {
    FILE *in = fopen(path, "re");
    if (!in)
        sb_mistake("cannot read %s: %m", path);
    reader r = {arena, path, end_symbol, .words = naming_new(),
                .file = {.meanings = g_array_new(false, false, sizeof(int)),
                         .symbols = g_array_new(false, false, sizeof(int)),
                         .ends = g_array_new(false, false, sizeof(size_t))}};
    char *line = NULL;
    size_t room = 0;
    for (ssize_t size; r.line++, (size = getline(&line, &room, in)) >= 0;)
        read_line(&r, line, size);
    if (ferror(in))
        sb_mistake("cannot read %s: %m", path);
    fclose(in);
    free(line);
    if (!r.file.rows)
        sb_mistake("%s holds no messages", path);
    name_field(arena, &r.words, &r.file.words);
    for (int i = 0; i < r.file.field_count; i++) {
        name_field(arena, &r.values[i], &r.file.fields[i]);
        note_odd_values(path, &r.file.fields[i]);
    }
    return r.file;
}

void free_corpus(corpus_file *file) {
    g_array_unref(file->meanings);
    g_array_unref(file->symbols);
    g_array_unref(file->ends);
}
