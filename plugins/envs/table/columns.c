// What each column is for, and the attributes and splits that come of them.
#include "table.h"

#include <sabir/heap.h>
#include <sabir/threads.h>

#include <math.h>
#include <string.h>

// More numeric columns than the first, or a column of fractions with more values than the second, are
// features.
enum { MOST_ATTRIBUTES = 64, MOST_LEVELS = 16, SAMPLED_ITEMS = 1000, FEWEST_ROWS_FOR_NAMES = 20 };

typedef enum { UNDECIDED, IGNORED, SPLIT, ATTRIBUTE, FEATURE } role;

typedef struct {
    const char *name;
    role role;
    tally tally;
    int numbers;    // how many items have one here
    int *earlier;   // as in `repeats`; made on demand
    sb_field field; // with `ids`, made on demand
    int *ids;       // by item, but only of those that are their own `earlier`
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

typedef bool column_test(const survey *s, const column *c);

// One pass over the rows serves many columns far better than a pass for each.
static void find_repeats_in(const survey *s, column *begin, const column *end, column_test *is_wanted) {
    SB_LOCAL repeats *wanted = sb_allocate(end - begin, sizeof *wanted);
    int count = 0, in_data = 0;
    for (column *c = begin; c < end; c++) {
        if (c->earlier || (is_wanted && !is_wanted(s, c)))
            continue;
        c->earlier = sb_arena_alloc(s->l->scratch, s->items, sizeof *c->earlier);
        wanted[count++] = (repeats){cell_of(s, 0, c).column, c->earlier};
        in_data += c < s->columns + s->data_count;
    }
    const table *t = s->l->table;
    for (const part *p = t->parts; p < t->parts + t->part_count; p++) {
        find_repeats(&p->data, p->first, wanted, in_data);
        find_repeats(&p->labels, p->first, wanted + in_data, count - in_data);
    }
}

// Among words, only an empty cell is missing: "NA" may be a name.
static const char *value_word(const survey *s, const column *c, int item) {
    const cell at = cell_of(s, item, c);
    const char *word = word_of(s, at);
    if (!*word ||
        (c->numbers && !g_ascii_isdigit(*word) &&
         IS_ONE_OF(word, "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "?", "-", "inf", "-inf")))
        refuse_cell(at.grid, at.row, at.column,
                    "the value is missing%s%s%s; fill it in, or list the column under `ignore`",
                    *word ? " ('" : "", word, *word ? "')" : "");
    return word;
}

static const sb_field *field_of(const survey *s, column *c) {
    if (c->ids)
        return &c->field;
    find_repeats_in(s, c, c + 1, NULL);
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    const int *earlier = c->earlier;
    for (int item = 0, end = s->items; item < end; item++) {
        if (earlier[item] == item) {
            g_array_append_vals(items, &earlier[item], 1);
            g_ptr_array_add(words, (void *)value_word(s, c, item));
        }
    }
    SB_LOCAL int *ids = sb_allocate(items->len, sizeof *ids);
    c->field = sb_number_values(s->l->arena, c->name, (const char **)words->pdata, (int)items->len, ids, 1);
    c->ids = sb_arena_alloc(s->l->scratch, g_array_index(items, int, items->len - 1) + 1, sizeof *c->ids);
    for (guint i = 0; i < items->len; i++)
        c->ids[g_array_index(items, int, i)] = ids[i];
    return &c->field;
}

// An array of integers is not read here, nor is a wide one of fractions: its columns' roles are plain.
static void count_numbers(const survey *s, const grid *g, column *columns, int first) {
    const bool is_plain =
        !g->sheet.cells && !is_text(&g->numbers) && (g->numbers.kind != 'f' || g->columns > MOST_ATTRIBUTES);
    const tally *tallies = is_plain ? NULL : tally_columns(s->l->scratch, g);
    for (int i = 0; i < g->columns; i++) {
        if (tallies)
            add_tally(&columns[i].tally, &tallies[i], first);
        columns[i].numbers = first + g->rows - columns[i].tally.words;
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
        s->columns[i] = (column){.name = name, .role = label < 0 ? UNDECIDED : ATTRIBUTE};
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
static bool may_name_rows(const survey *s, const column *c) {
    return c->role == UNDECIDED && !c->tally.has_fraction && !c->tally.near_numbers &&
           (c == s->columns || !c->numbers) && s->items >= FEWEST_ROWS_FOR_NAMES;
}

static void set_aside(const survey *s, column *c) {
    const sb_sheet *sheet = &s->l->table->parts->data.sheet;
    if (sb_is_split_column(sheet, (int)(c - s->columns))) {
        c->role = SPLIT;
    } else if (sb_is_row_index(sheet, (int)(c - s->columns))) {
        c->role = IGNORED;
    } else if (may_name_rows(s, c) && field_of(s, c)->count == s->items) {
        sb_note("%s: column '%s' is left out, as it differs in every row", sheet->path, c->name);
        c->role = IGNORED;
    }
}

static bool is_numeric(const survey *s, const column *c) {
    return c->numbers + c->tally.near_numbers > s->items / 2;
}

// Fractions, of too many different values to be an attribute's. It looks at an even sample of the items.
static bool is_continuous(const survey *s, const column *c) {
    if (!is_numeric(s, c) || !(c->tally.has_fraction || c->tally.near_numbers))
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
           (!c->tally.has_fraction && IS_ONE_OF(c->name, "label", "class", "target", "category"));
}

// An attribute may mix numbers and words ("2", "4", "more"), but a rare word among numbers is a slip.
static void check_numbers(const survey *s, column *c) {
    if (!c->tally.words)
        return;
    const cell at = cell_of(s, c->tally.first_word, c);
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
    const part *first = s->l->table->parts;
    if (first->data.sheet.cells && s->data_count > 1 && !first->lineup) {
        find_repeats_in(s, s->columns, s->columns + s->data_count, may_name_rows);
        for (column *c = s->columns; c < s->columns + s->data_count; c++)
            if (c->role == UNDECIDED)
                set_aside(s, c);
    }
    const bool features = has_features(s);
    for (column *c = s->columns; c < s->columns + s->data_count; c++) {
        if (c->role != UNDECIDED)
            continue;
        c->role = features && (o->labels.count || !looks_like_label(s, c)) ? FEATURE : ATTRIBUTE;
        check_numbers(s, c);
    }
}

static bool is_attribute(const survey *s, const column *c) {
    (void)s;
    return c->role == ATTRIBUTE;
}

typedef struct {
    const column **columns;
    size_t count;
    int *attributes; // [items, count]
} coding;

static void code_items(void *context, int begin, int end, int thread) {
    enum { ITEMS_AT_ONCE = 256 };
    (void)thread;
    const coding job = *(coding *)context;
    for (int first = begin; first < end; first += ITEMS_AT_ONCE) {
        for (size_t i = 0; i < job.count; i++) {
            const int *ids = job.columns[i]->ids, *earlier = job.columns[i]->earlier;
            for (int item = first; item < SB_MIN(first + ITEMS_AT_ONCE, end); item++)
                job.attributes[item * job.count + i] = ids[earlier[item]];
        }
    }
}

static void take_attributes(const survey *s) {
    find_repeats_in(s, s->columns, s->columns + s->count, is_attribute);
    coding job = {.columns = sb_arena_alloc(s->l->scratch, s->count, sizeof(column *))};
    sb_field *fields = sb_arena_alloc(s->l->arena, s->count, sizeof *fields);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (column *c = s->columns; c < s->columns + s->count; c++) {
        if (c->role != ATTRIBUTE)
            continue;
        fields[job.count] = *field_of(s, c);
        job.columns[job.count++] = c;
        if (!g_hash_table_add(names, (void *)c->name))
            sb_mistake("%s has two columns named '%s'; rename one", s->l->options->path, c->name);
    }
    job.attributes = sb_arena_alloc(s->l->arena, s->items * job.count, sizeof(int));
    sb_parallel(s->items, 4 * job.count, code_items, &job);
    s->l->table->dataset.source.meaning = sb_choice_type(fields, (int)job.count);
    s->l->table->dataset.source.attributes = job.attributes;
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
    for (const part *p = t->parts; p < t->parts + t->part_count; p++) {
        memset(given + p->first, p->lineup ? SB_DISTRACTOR : (int)p->split, p->data.rows);
        for (int trial = 0; p->lineup && trial < p->data.rows / p->lineup; trial++)
            given[p->first + trial * p->lineup + p->answers[trial]] = p->split;
    }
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
