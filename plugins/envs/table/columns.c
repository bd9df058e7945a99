// What each column is for, and the attributes and splits that come of them.
#include "table.h"

#include <sabir/heap.h>

#include <math.h>
#include <string.h>

// More numeric columns than the first, or a column of fractions with more values than the second, are
// features.
enum { MOST_ATTRIBUTES = 64, MOST_LEVELS = 16, SAMPLED_ITEMS = 1000, FEWEST_ROWS_FOR_NAMES = 20 };

typedef enum { UNDECIDED, IGNORED, SPLIT, ATTRIBUTE, FEATURE } role;

typedef struct {
    const char *name;
    role role;
    int numbers, first_word; // how many items have a number here, and the first that has none
    int near_numbers;        // such as 1,234.5 or 12%
    bool has_fraction;
    sb_field field; // with `ids`, made on demand
    int *ids;
} column;

// The columns of the data, and then those of the labels.
typedef struct {
    const loading *l;
    int items, count, data_count;
    column *columns;
    GStringChunk *words;
} survey;

typedef struct {
    const grid *grid;
    int row, column;
} cell;

static cell cell_of(const survey *s, int item, const column *c) {
    const part *p = s->l->table->parts;
    while (item >= p->first + p->data.rows)
        p++;
    const int index = (int)(c - s->columns);
    return index < s->data_count ? (cell){&p->data, item - p->first, index}
                                 : (cell){&p->labels, item - p->first, index - s->data_count};
}

static const char *word_of(const survey *s, cell at) {
    return cell_word(at.grid, at.row, at.column, s->words);
}

static bool is_one_of(const char *word, const char *const *list) {
    while (*list && g_ascii_strcasecmp(word, *list) != 0)
        list++;
    return *list;
}

#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

// Among words, only an empty cell is missing: "NA" may be a name.
static const sb_field *field_of(const survey *s, column *c) {
    if (c->ids)
        return &c->field;
    SB_LOCAL const char **words = sb_allocate(s->items, sizeof(const char *));
    for (int item = 0; item < s->items; item++) {
        const cell at = cell_of(s, item, c);
        const char *word = words[item] = word_of(s, at);
        if (!*word ||
            (c->numbers && !g_ascii_isdigit(*word) &&
             IS_ONE_OF(word, "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "?", "-", "inf", "-inf")))
            refuse_cell(at.grid, at.row, at.column,
                        "the value is missing%s%s%s; fill it in, or list the column under `ignore`",
                        *word ? " ('" : "", word, *word ? "')" : "");
    }
    c->ids = sb_arena_alloc(s->l->scratch, s->items, sizeof *c->ids);
    c->field = sb_number_values(s->l->arena, c->name, words, s->items, c->ids, 1);
    return &c->field;
}

static bool is_near_number(const char *word) {
    bool has_digit = false;
    for (; *word && !g_ascii_isalpha(*word) && !g_unichar_isalpha(g_utf8_get_char(word));
         word = g_utf8_next_char(word))
        has_digit |= g_ascii_isdigit(*word);
    return has_digit && !*word;
}

// A wide array of numbers is not read here, as it may be large and its columns' roles are plain.
static void count_numbers(const survey *s, const grid *g, column *columns, int first) {
    const bool is_plain = g->columns > MOST_ATTRIBUTES && !g->sheet.cells && !is_text(&g->numbers);
    SB_LOCAL float *numbers = sb_allocate(g->columns, sizeof(float));
    SB_LOCAL int *all = sb_allocate(g->columns, sizeof(int));
    for (int i = 0; i < g->columns; i++) {
        all[i] = i;
        columns[i].numbers += is_plain ? g->rows : 0;
    }
    for (int row = 0; row < g->rows && !is_plain; row++) {
        read_row(g, row, all, g->columns, numbers);
        for (int i = 0; i < g->columns; i++) {
            column *c = &columns[i];
            const bool is_number = !isnan(numbers[i]);
            c->first_word = is_number || c->first_word < s->items ? c->first_word : first + row;
            c->numbers += is_number;
            c->near_numbers += !is_number && g->sheet.cells && is_near_number(cell_word(g, row, i, s->words));
            c->has_fraction = c->has_fraction || (is_number && numbers[i] != floorf(numbers[i]));
        }
    }
}

static void list_columns(survey *s) {
    const table *t = s->l->table;
    const grid *data = &t->parts->data, *labels = &t->parts->labels;
    s->data_count = data->columns;
    s->count = data->columns + labels->columns;
    s->columns = sb_arena_zeros(s->l->scratch, s->count, sizeof *s->columns);
    for (int i = 0; i < s->count; i++) {
        const int label = i - s->data_count;
        const char *name = label < 0                ? sb_column_name(s->l->scratch, &data->sheet, i)
                           : labels->sheet.headings ? sb_column_name(s->l->scratch, &labels->sheet, label)
                           : labels->columns > 1    ? sb_arena_printf(s->l->scratch, "label_%d", label + 1)
                                                    : "label";
        s->columns[i] =
            (column){.name = name, .role = label < 0 ? UNDECIDED : ATTRIBUTE, .first_word = s->items};
    }
    for (const part *p = t->parts; p < t->parts + t->part_count; p++) {
        count_numbers(s, &p->data, s->columns, p->first);
        count_numbers(s, &p->labels, s->columns + s->data_count, p->first);
    }
}

static void assign_named(const survey *s, const char *option, sb_texts names, role to) {
    for (int i = 0; i < names.count; i++) {
        column *c = s->columns;
        while (c < s->columns + s->count && g_ascii_strcasecmp(c->name, names.items[i]) != 0)
            c++;
        if (c == s->columns + s->count)
            sb_reject(s->l->node, option, "%s has no column '%s'; its columns run from '%s' to '%s'",
                      s->l->options->path, names.items[i], s->columns[0].name, s->columns[s->count - 1].name);
        c->role = to;
    }
}

// Such as file names, or row numbers in the first column.
static bool names_rows(const survey *s, column *c) {
    return !c->has_fraction && !c->near_numbers && (c == s->columns || !c->numbers) &&
           s->items >= FEWEST_ROWS_FOR_NAMES && field_of(s, c)->count == s->items;
}

static void set_aside(const survey *s, column *c) {
    const sb_sheet *sheet = &s->l->table->parts->data.sheet;
    if (!sheet->cells || s->data_count == 1 || s->l->table->parts->lineup)
        return;
    if (sb_is_split_column(sheet, (int)(c - s->columns))) {
        c->role = SPLIT;
    } else if (sb_is_row_index(sheet, (int)(c - s->columns))) {
        c->role = IGNORED;
    } else if (names_rows(s, c)) {
        sb_note("%s: column '%s' is left out, as it differs in every row", sheet->path, c->name);
        c->role = IGNORED;
    }
}

static bool is_numeric(const survey *s, const column *c) {
    return c->numbers + c->near_numbers > s->items / 2;
}

// Fractions, of too many different values to be an attribute's. It looks at an even sample of the items.
static bool is_continuous(const survey *s, const column *c) {
    if (!is_numeric(s, c) || !(c->has_fraction || c->near_numbers))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const int sample = SB_MIN(s->items, SAMPLED_ITEMS);
    for (int64_t i = 0; i < sample; i++)
        g_hash_table_add(seen, (void *)word_of(s, cell_of(s, (int)(i * s->items / sample), c)));
    return (int)g_hash_table_size(seen) > SB_MIN(MOST_LEVELS, s->items / 2);
}

static bool has_features(const survey *s) {
    const table_options *o = s->l->options;
    if (o->labels.count || o->numbers != NUMBERS_AUTO)
        return o->labels.count || o->numbers == AS_FEATURES;
    int numeric = 0;
    for (const column *c = s->columns; c < s->columns + s->data_count; c++)
        if (c->role == UNDECIDED && is_numeric(s, c) &&
            (++numeric > MOST_ATTRIBUTES || s->count > s->data_count || is_continuous(s, c)))
            return true;
    return false;
}

static bool looks_like_label(const survey *s, const column *c) {
    return !is_numeric(s, c) ||
           (!c->has_fraction && IS_ONE_OF(c->name, "label", "class", "target", "category"));
}

// An attribute may mix numbers and words ("2", "4", "more"), but a rare word among numbers is a slip.
static void check_numbers(const survey *s, column *c) {
    if (c->first_word == s->items)
        return;
    const cell at = cell_of(s, c->first_word, c);
    if (c->role == FEATURE)
        refuse_cell(at.grid, at.row, at.column,
                    "'%s' is not a plain number, as a feature must be; correct it, or list the column under "
                    "`labels` or `ignore`",
                    word_of(s, at));
    if (c->role == ATTRIBUTE && s->l->options->numbers == NUMBERS_AUTO && field_of(s, c) &&
        c->numbers > 0.9 * s->items)
        refuse_cell(at.grid, at.row, at.column,
                    "'%s' stands among numbers; correct it, or make it a value with `numbers: attributes`",
                    word_of(s, at));
}

static void assign_roles(const survey *s) {
    const table_options *o = s->l->options;
    assign_named(s, "ignore", o->ignore, IGNORED);
    assign_named(s, "labels", o->labels, ATTRIBUTE);
    for (column *c = s->columns; c < s->columns + s->data_count; c++)
        if (c->role == UNDECIDED)
            set_aside(s, c);
    const bool features = has_features(s);
    for (column *c = s->columns; c < s->columns + s->data_count; c++) {
        if (c->role != UNDECIDED)
            continue;
        c->role = features && (o->labels.count || !looks_like_label(s, c)) ? FEATURE : ATTRIBUTE;
        check_numbers(s, c);
    }
}

static void take_attributes(const survey *s) {
    size_t count = 0;
    for (const column *c = s->columns; c < s->columns + s->count; c++)
        count += c->role == ATTRIBUTE;
    sb_field *fields = sb_arena_alloc(s->l->arena, count, sizeof *fields), *field = fields;
    int *attributes = sb_arena_alloc(s->l->arena, s->items * count, sizeof *attributes);
    for (column *c = s->columns; c < s->columns + s->count; c++) {
        if (c->role != ATTRIBUTE)
            continue;
        *field = *field_of(s, c);
        for (const sb_field *other = fields; other < field; other++)
            if (!strcmp(other->name, field->name))
                sb_mistake("%s has two columns named '%s'; rename one", s->l->options->path, c->name);
        for (size_t item = 0; item < (size_t)s->items; item++)
            attributes[item * count + (field - fields)] = c->ids[item];
        field++;
    }
    s->l->table->dataset.source.meaning = sb_choice_type(fields, (int)count);
    s->l->table->dataset.source.attributes = attributes;
}

static void take_features(const survey *s) {
    table *t = s->l->table;
    int *features = sb_arena_alloc(s->l->arena, s->data_count, sizeof *features);
    for (int i = 0; i < s->data_count; i++)
        if (s->columns[i].role == FEATURE)
            features[t->feature_count++] = i;
    t->features = features;
    if (!t->feature_count && !t->dataset.source.meaning.shape.dim[0])
        sb_mistake("%s has no columns left to play with", s->l->options->path);
}

static void take_splits(const survey *s) {
    table *t = s->l->table;
    uint8_t *given = sb_arena_alloc(s->l->arena, s->items, 1);
    for (const part *p = t->parts; p < t->parts + t->part_count; p++)
        for (int row = 0; row < p->data.rows; row++)
            given[p->first + row] =
                p->lineup && p->answers[row / p->lineup] != row % p->lineup ? SB_DISTRACTOR : p->split;
    for (const column *c = s->columns; c < s->columns + s->count; c++) {
        for (int item = 0; c->role == SPLIT && item < s->items; item++) {
            const cell at = cell_of(s, item, c);
            if (at.grid->sheet.cells && given[item] == SB_TRAIN)
                given[item] = sb_split_in_cell(&at.grid->sheet, at.row, at.column);
        }
    }
    t->dataset.given = given;
}

void read_columns(const loading *l) {
    g_autoptr(GStringChunk) words = g_string_chunk_new(1 << 12);
    survey s = {.l = l, .items = l->table->dataset.source.items, .words = words};
    list_columns(&s);
    assign_roles(&s);
    take_attributes(&s);
    take_features(&s);
    take_splits(&s);
}
