// Datasets whose items are nothing but their attributes.
#include <sabir/dataset.h>

#include <stdio.h>
#include <string.h>

static void copy_attributes(const sb_source *source, int item, sb_random showing, int viewer, void *out) {
    (void)showing, (void)viewer;
    memcpy(out, sb_attributes(source, item), source->meaning.shape.dim[0] * sizeof(int));
}

void sb_view_attributes(sb_source *source) {
    const size_t fields = source->meaning.shape.dim[0];
    source->view = source->meaning;
    source->render = copy_attributes;
    source->data_id = sb_hash(source->attributes, source->items * fields * sizeof(int), fields);
    for (const sb_field *field = source->meaning.fields; field < source->meaning.fields + fields; field++) {
        for (int value = 0; value < field->count; value++) {
            char number[16];
            snprintf(number, sizeof number, "%d", value);
            const char *name = field->values ? field->values[value] : number;
            source->coding_id = sb_hash(name, strlen(name), source->coding_id);
        }
    }
}

// Counts through the combinations, the last attribute fastest.
static const void *make_space(sb_node *node, sb_arena *arena, const void *context) {
    const sb_ints *counts = context;
    const size_t width = counts->count;
    sb_field *fields = sb_arena_alloc(arena, width, sizeof *fields);
    double items = 1;
    for (int i = 0; i < counts->count; i++) {
        fields[i] = (sb_field){sb_arena_printf(arena, "attribute_%d", i + 1), counts->items[i], NULL};
        items *= counts->items[i];
    }
    if (items > SB_MAX_ITEMS)
        sb_reject(node, "values", "%.3g combinations pass the limit of %d; use fewer attributes or values",
                  items, SB_MAX_ITEMS);
    int *rows = sb_arena_zeros(arena, (size_t)items * width, sizeof *rows);
    for (int *row = rows + width; row < rows + (size_t)items * width; row += width) {
        memcpy(row, row - width, width * sizeof *row);
        for (size_t i = width - 1; ++row[i] == fields[i].count; i--)
            row[i] = 0;
    }
    sb_dataset *space = sb_arena_zeros(arena, 1, sizeof *space);
    space->source = (sb_source){.meaning = sb_choice_type(fields, counts->count),
                                .items = (int)items,
                                .attributes = rows,
                                .origin = "every combination of the values"};
    sb_view_attributes(&space->source);
    return space;
}

const sb_dataset *sb_attribute_space(sb_node *node, int attributes, sb_ints values) {
    if (values.count != 1 && values.count != attributes)
        sb_reject(node, "values", "`values` takes one number, or one for each of the %d attributes",
                  attributes);
    int *counts = sb_arena_alloc(sb_node_arena(node), attributes, sizeof *counts);
    for (int i = 0; i < attributes; i++)
        counts[i] = values.items[i % values.count];
    const char *key = sb_arena_printf(sb_node_arena(node), "space %llx",
                                      (unsigned long long)sb_hash(counts, attributes * sizeof *counts, 0));
    return sb_once(node, key, make_space, &(sb_ints){counts, attributes});
}
