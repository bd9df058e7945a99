// Which files and arrays a table is made of, and what each is for.
#include "table.h"

#include <math.h>
#include <string.h>

static bool matches(const char *pattern, const char *text) {
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

// The split that a word of the name gives, as in "x_train" or "valid.txt"; SB_ALL if none does.
static sb_split split_in_name(const char *name) {
    g_auto(GStrv) words = g_strsplit_set(name, "_-. ", 0);
    for (char **word = words; *word; word++)
        if (sb_split_named(*word) != SB_ALL)
            return sb_split_named(*word);
    return SB_ALL;
}

static bool names_labels(const char *name) {
    return matches("(^|[_. -])(y|labels?|targets?|class(es)?)($|[_. -])", name);
}

static part *add_part(const loading *l, sb_split split, grid data) {
    table *t = l->table;
    for (const part *other = t->parts; other < t->parts + t->part_count; other++)
        if (other->split == split)
            sb_mistake("%s and %s are for the same split; keep one", other->data.numbers.place,
                       data.numbers.place);
    t->parts[t->part_count] = (part){.split = split, .data = data};
    return &t->parts[t->part_count++];
}

static void add_labels(part *p, grid labels) {
    if (labels.rows != p->data.rows)
        sb_mistake("%s has %d labels, but %s has %d rows", labels.numbers.place, labels.rows,
                   p->data.numbers.place, p->data.rows);
    p->labels = labels;
}

static void add_answers(const loading *l, part *p, int lineup, const grid *answers, int column) {
    int *seats = sb_arena_alloc(l->scratch, answers->rows, sizeof *seats);
    if (lineup < 2)
        sb_mistake("%s: a trial needs two or more candidates", p->data.numbers.place);
    for (int trial = 0; trial < answers->rows; trial++) {
        float seat;
        if (answers->sheet.cells)
            sb_read_floats(&answers->sheet, (size_t)trial * answers->columns + column, 1, &seat,
                           &(sb_decimal_marks){0});
        else
            read_row(answers, trial, &column, 1, &seat);
        if (!(seat >= 0 && seat < (float)lineup && seat == floorf(seat)))
            refuse_cell(answers, trial, column, "the target must be a candidate's place, from 0 to %d",
                        lineup - 1);
        seats[trial] = (int)seat;
    }
    p->lineup = lineup;
    p->answers = seats;
}

// ---- Text

static bool is_period(const char *cell) {
    return cell[0] == '.' && !cell[1];
}

typedef struct {
    const sb_sheet *whole;
    int lineup, width;
    const char **cells; // [trials, lineup, width]
    int *lines;         // [trials, lineup]
} trial_cutting;

// Returns the first column that has a period out of place, or else -1.
static int cut_trial(const trial_cutting *t, size_t row) {
    const char *const *first = t->whole->cells + row * t->whole->columns, *const *cell = first;
    const char **out = t->cells + row * t->lineup * t->width;
    for (int seat = 0; seat < t->lineup; seat++, cell++) {
        for (const char *const *end = cell + t->width; cell < end && !is_period(*cell);)
            *out++ = *cell++;
        if (cell - first != (seat + 1) * (t->width + 1) - 1 || !is_period(*cell))
            return (int)(cell - first);
        t->lines[row * t->lineup + seat] = t->whole->lines[row];
    }
    return -1;
}

static bool fails_to_cut(const void *cutting, int row, int thread) {
    (void)thread;
    return cut_trial(cutting, row) >= 0;
}

// EGG's discrimination format: "1 0 2 . 0 0 1 . 1" is two candidates and the target's place.
static void add_text_trials(const loading *l, sb_split split, const sb_sheet *whole) {
    int width = 0;
    while (!is_period(whole->cells[width]))
        width++;
    const int lineup = whole->columns / (width + 1);
    if (!width || lineup * (width + 1) + 1 != whole->columns)
        sb_mistake("%s:%d: the candidates between the periods differ in length", whole->path,
                   whole->lines[0]);
    const size_t rows = (size_t)whole->rows * lineup;
    const trial_cutting t = {whole, lineup, width, sb_arena_alloc(l->scratch, rows * width, sizeof(char *)),
                             sb_arena_alloc(l->scratch, rows, sizeof(int))};
    const grid trials = {whole->rows, whole->columns, .sheet = *whole};
    const int faulty = sb_find_first(0, whole->rows, 4 * (size_t)whole->columns, fails_to_cut, &t);
    if (faulty < whole->rows)
        refuse_cell(&trials, faulty, cut_trial(&t, faulty), "the periods are not where line %d has them",
                    whole->lines[0]);
    const sb_sheet candidates = {whole->path, (int)rows, width, NULL, t.cells, t.lines, whole->delimiter};
    add_answers(l, add_part(l, split, grid_of_sheet(l->arena, candidates)), lineup, &trials,
                whole->columns - 1);
}

// ---- Arrays

static const member *member_named(const loading *l, const char *path, const member *members, int count,
                                  const char *name) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const member *m = members; m < members + count; m++) {
        if (!strcmp(m->name, name))
            return m;
        g_string_append_printf(names, " '%s'", m->name);
    }
    sb_reject(l->node, "arrays", "%s has no array '%s'; it has%s", path, name, names->str);
}

// EGG's objects_game has [trials, candidates, features] in `train`, and targets' places in `train_labels`.
static void add_arrays(const loading *l, sb_split split, const member *data, const member *labels,
                       bool is_egg) {
    const bool has_trials = labels && data->array.rank == 3 && labels->array.rank == 1 &&
                            sb_split_named(data->name) != SB_ALL && (is_egg || data->array.size > 1);
    part *p = add_part(l, split, grid_of_array(l->arena, data->array, has_trials));
    if (!labels)
        return;
    const grid given = grid_of_array(l->arena, labels->array, false);
    if (has_trials && given.rows == data->array.shape[0])
        add_answers(l, p, data->array.shape[1], &given, 0);
    else
        add_labels(p, given);
}

static void add_npz(const loading *l, sb_split split, const char *path) {
    size_t size;
    const char *bytes = sb_map_file(l->node, path, &size);
    member *members;
    const int count = read_npz(l->arena, path, bytes, size, &members);
    const sb_texts named = l->options->arrays;
    const member *found[SB_ALL][2] = {0}; // the data and the labels of each split
    for (int i = 0; i < named.count; i++)
        found[split][i] = member_named(l, path, members, count, named.items[i]);
    bool is_egg = false;
    for (const member *m = members; m < members + count && !named.count; m++) {
        const sb_split own = split_in_name(m->name);
        const member **slot =
            &found[own == SB_ALL ? split : own][names_labels(m->name) || !strcmp(m->name, "arr_1")];
        if (!strcmp(m->name, "n_distractors"))
            is_egg = true;
        else if (!m->array.rank)
            sb_note("%s: left out, as it has no rows", m->array.place);
        else if (*slot)
            sb_reject(l->node, "arrays",
                      "%s has both '%s' and '%s'; say which to use with `arrays: [DATA, LABELS]`", path,
                      (*slot)->name, m->name);
        else
            *slot = m;
    }
    const int before = l->table->part_count;
    for (sb_split each = 0; each < SB_ALL; each++) {
        const member *data = found[each][0] ?: found[each][1];
        if (data && data->array.rank && !data->array.shape[0])
            sb_note("%s: left out, as it has no rows", data->array.place);
        else if (data)
            add_arrays(l, each, data, found[each][0] ? found[each][1] : NULL, is_egg);
    }
    if (l->table->part_count == before)
        sb_mistake("%s has no array with rows", path);
}

// ---- Files

static sb_sheet read_sheet(const loading *l, const char *path) {
    if (matches("\\.(xlsx?|ods|numbers|parquet|pkl|pt|h5|json|jsonl|gz|zip)$", path))
        sb_mistake("%s: a table must be delimited text, .npy or .npz; save it as one of these", path);
    return sb_read_sheet(l->node, l->scratch, path, l->options->encoding, l->options->header);
}

static grid read_grid(const loading *l, const char *path) {
    if (!matches("\\.npy$", path))
        return grid_of_sheet(l->arena, read_sheet(l, path));
    size_t size;
    const char *bytes = sb_map_file(l->node, path, &size);
    return grid_of_array(l->arena, read_npy(path, bytes, size), false);
}

static void add_text(const loading *l, sb_split split, const char *path) {
    const sb_sheet sheet = read_sheet(l, path);
    if (sheet.columns > 2 && is_period(sheet.cells[sheet.columns - 2]))
        add_text_trials(l, split, &sheet);
    else
        add_part(l, split, grid_of_sheet(l->arena, sheet));
}

static void add_file(const loading *l, sb_split split, const char *path) {
    if (matches("\\.npz$", path))
        add_npz(l, split, path);
    else if (matches("\\.npy$", path))
        add_part(l, split, read_grid(l, path));
    else
        add_text(l, split, path);
}

// A folder has a file for each split, such as train.csv, and perhaps labels for each, such as y_train.npy.
static void add_folder(const loading *l, const char *path) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) folder = g_dir_open(path, 0, &error);
    if (!folder)
        sb_mistake("%s", error->message);
    const char *found[SB_ALL][2] = {0};
    for (const char *name; (name = g_dir_read_name(folder));) {
        const char *file = sb_arena_printf(l->arena, "%s/%s", path, name);
        const sb_split split = split_in_name(name);
        if (split == SB_ALL || *name == '.' || *name == '~' || !g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
            sb_note("%s: left out, as it is not a file named train, validation or test", file);
            continue;
        }
        const char **slot = &found[split][names_labels(name)];
        if (*slot)
            sb_mistake("%s and %s are for the same split; keep one", *slot, file);
        *slot = file;
    }
    if (!found[SB_TRAIN][0])
        sb_reject(l->node, "path",
                  "the folder %s has no file named like train.csv; for images, use envs/images", path);
    for (sb_split split = 0; split < SB_ALL; split++) {
        if (found[split][1] && !found[split][0])
            sb_mistake("%s has labels, but the folder has no data for them", found[split][1]);
        if (found[split][0])
            add_file(l, split, found[split][0]);
        if (found[split][1])
            add_labels(&l->table->parts[l->table->part_count - 1], read_grid(l, found[split][1]));
    }
}

static void check_alike(const grid *a, const grid *b) {
    if (a->columns != b->columns)
        sb_mistake("%s has %d columns, but %s has %d", b->numbers.place, b->columns, a->numbers.place,
                   a->columns);
    for (int i = 0; a->sheet.headings && b->sheet.headings && i < a->columns; i++)
        if (g_ascii_strcasecmp(a->sheet.headings[i], b->sheet.headings[i]) != 0)
            sb_mistake("%s has '%s' as column %d, where %s has '%s'", b->numbers.place, b->sheet.headings[i],
                       i + 1, a->numbers.place, a->sheet.headings[i]);
}

static void join_parts(const loading *l) {
    sb_source *source = &l->table->dataset.source;
    const part *first = l->table->parts;
    for (part *p = l->table->parts; p < first + l->table->part_count; p++) {
        const char *ours = p->data.numbers.place, *theirs = first->data.numbers.place;
        if (p->lineup != first->lineup)
            sb_mistake("%s has %d candidates a trial, but %s has %d", ours, p->lineup, theirs, first->lineup);
        if (!p->labels.rows != !first->labels.rows)
            sb_mistake("%s has labels, but %s has none", p->labels.rows ? ours : theirs,
                       p->labels.rows ? theirs : ours);
        check_alike(&first->data, &p->data);
        check_alike(&first->labels, &p->labels);
        p->first = source->items;
        if ((source->items += p->data.rows) > SB_MAX_ITEMS)
            sb_mistake("with %s, the data passes the limit of %d rows", ours, SB_MAX_ITEMS);
    }
    source->lineup = first->lineup;
}

void read_parts(const loading *l) {
    const table_options *o = l->options;
    if (o->arrays.count > 2)
        sb_reject(l->node, "arrays",
                  "`arrays` takes the name of the data and, if there are any, of the labels");
    if (g_file_test(o->path, G_FILE_TEST_IS_DIR))
        add_folder(l, o->path);
    else
        add_file(l, SB_TRAIN, o->path);
    if (*o->labels_path)
        add_labels(l->table->parts, read_grid(l, o->labels_path));
    if (*o->validation_path)
        add_file(l, SB_VALIDATION, o->validation_path);
    if (*o->test_path)
        add_file(l, SB_TEST, o->test_path);
    join_parts(l);
}
