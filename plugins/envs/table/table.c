// A table of attributes or features: delimited text, .npy or .npz, EGG's files among them.
#include "table.h"

#include <sabir/plugin.h>

#include <string.h>

static void note_ties(const sb_dataset *dataset) {
    const sb_source *source = &dataset->source;
    const size_t size = source->meaning.shape.dim[0] * sizeof(int);
    int tied = 0;
    for (int first = 0; source->lineup && first < source->items; first += source->lineup) {
        int target = first, alike = 0;
        while (dataset->given[target] == SB_DISTRACTOR)
            target++;
        for (int other = first; other < first + source->lineup; other++)
            alike += *sb_attributes(source, target) == *sb_attributes(source, other) && other != target &&
                     !memcmp(sb_attributes(source, target), sb_attributes(source, other), size);
        tied += alike > 0;
    }
    if (tied)
        sb_note("%s: in %d of its %d trials a distractor equals the target; they are played as they are",
                source->origin, tied, source->items / source->lineup);
}

static const void *load(sb_node *node, sb_arena *arena, const void *context) {
    const loading l = {node, context, arena, sb_arena_new(), sb_arena_zeros(arena, 1, sizeof(table))};
    sb_dataset *dataset = &l.table->dataset;
    dataset->source.origin = sb_arena_printf(arena, "%s", l.options->path);
    read_parts(&l);
    read_columns(&l);
    if (l.table->feature_count)
        view_features(&l);
    else
        sb_view_attributes(&dataset->source);
    note_ties(dataset);
    sb_arena_free(l.scratch);
    return dataset;
}

// All the options that `load` reads.
static char *key_of(const table_options *o) {
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%s\n%s\n%s\n%s\n%s\n%u %u", o->path, o->validation_path, o->test_path,
                    o->labels_path, o->encoding, o->header, o->numbers);
    const sb_texts lists[] = {o->arrays, o->labels, o->ignore};
    for (int list = 0; list < SB_COUNT(lists); list++)
        for (int i = 0; i < lists[list].count; i++)
            g_string_append_printf(key, "\n%d %s", list, lists[list].items[i]);
    return g_string_free(key, FALSE);
}

static void setup(sb_node *node, void *self) {
    const table_options *o = self;
    if (!*o->path && (*o->validation_path || *o->test_path || *o->labels_path))
        sb_reject(node, "path", "the other files need the training data in `path`");
    g_autofree char *key = key_of(o);
    const sb_dataset *dataset =
        *o->path ? sb_once(node, key, load, o) : sb_attribute_space(node, o->attributes, o->values);
    sb_source *source = sb_offer(node, dataset, &o->splitting);
    if (o->standardise && source->view.kind == SB_REAL)
        standardise(node, source);
}

static const sb_option options[] = {
    SB_PATH(table_options, path, "", "delimited text, .npy, .npz, or a folder with a file for each split"),
    SB_PATH(table_options, validation_path, "", "a file to validate on, in place of a share of `path`"),
    SB_PATH(table_options, test_path, "", "a file to test on, in place of a share of `path`"),
    SB_PATH(table_options, labels_path, "", "a file with the attributes of each row of `path`"),
    SB_TEXTS(table_options, labels, "[]", "the columns that make the meaning; the others are then features"),
    SB_TEXTS(table_options, ignore, "[]",
             "columns to leave out; without a header they are column_1, column_2, ..."),
    SB_ENUM(table_options, numbers, "auto", "auto|attributes|features",
            "what numeric columns are; auto: features, if one has many fractions or there are over 64"),
    SB_BOOL(table_options, standardise, true,
            "give each feature mean 0 and deviation 1 on the training split"),
    SB_ENUM(table_options, header, "auto", SB_HEADER_NAMES, "whether the first row names the columns"),
    SB_TEXT(table_options, encoding, "UTF-8", "of text files"),
    SB_TEXTS(table_options, arrays, "[]",
             "in a .npz file, the data and perhaps the labels; [] goes by their names"),
    SB_INT(table_options, attributes, 3, 1, 24, "without a path: the attributes of a generated space"),
    SB_INTS(table_options, values, "10", 2, 1 << 20, "without a path: the values of each"),
    SB_SPLIT_OPTIONS,
    {0},
};

static const sb_port outputs[] = {{"source", SB_SOURCE, 0, "the rows"}, {0}};

SB_PLUGIN(.doc = "Rows of attributes or features, from CSV, TSV, .npy, .npz or EGG's files",
          .state_size = sizeof(table_options), .options = options, .outputs = outputs, .setup = setup);
