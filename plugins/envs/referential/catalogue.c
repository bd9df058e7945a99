#include "catalogue.h"

#include <sabir/heap.h>

#include <string.h>

enum { WIDEST_KEY = 1 << 14 };

static int compare_meanings(const sb_source *source, const int *a, const int *b) {
    for (int i = 0; i < source->meaning.shape.dim[0]; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

// A stable counting sort by the fields before `end`, as many as make a small key. Returns the first of them.
static int sort_by_last_fields(const sb_source *source, int end, const int *items, int count, int *sorted) {
    const sb_field *fields = source->meaning.fields;
    int first = end - 1, range = fields[first].count;
    while (first && (int64_t)range * fields[first - 1].count <= WIDEST_KEY)
        range *= fields[--first].count;
    SB_LOCAL int *keys = sb_allocate(count, sizeof *keys);
    SB_LOCAL int *starts = sb_allocate(range + 1, sizeof *starts);
    for (int i = 0; i < count; i++) {
        for (int field = first; field < end; field++)
            keys[i] = keys[i] * fields[field].count + sb_attributes(source, items[i])[field];
        starts[keys[i] + 1]++;
    }
    for (int key = 0; key < range; key++)
        starts[key + 1] += starts[key];
    for (int i = 0; i < count; i++)
        sorted[starts[keys[i]]++] = items[i];
    return first;
}

catalogue catalogue_of(sb_arena *arena, const sb_source *source, const int *items, int count) {
    catalogue c = {source, 0, sb_arena_alloc(arena, count + 1, sizeof(int)),
                   sb_arena_alloc(arena, count, sizeof(int)), sb_arena_alloc(arena, count, sizeof(int))};
    for (int end = source->meaning.shape.dim[0]; end; items = c.items) {
        end = sort_by_last_fields(source, end, items, count, c.deck);
        memcpy(c.items, c.deck, count * sizeof(int));
    }
    for (int i = 0; i < count; i++) {
        c.deck[i] = i;
        if (!i || compare_meanings(source, sb_attributes(source, c.items[i - 1]),
                                   sb_attributes(source, c.items[i])))
            c.starts[c.count++] = i;
    }
    c.starts[c.count] = count;
    return c;
}

catalogue catalogue_of_all(sb_arena *arena, const sb_source *source) {
    int *items = sb_arena_alloc(arena, source->items, sizeof *items);
    for (int i = 0; i < source->items; i++)
        items[i] = i;
    return catalogue_of(arena, source, items, source->items);
}

catalogue catalogue_of_rest(sb_arena *arena, const catalogue *own) {
    catalogue c = catalogue_of_all(arena, own->source);
    const int all = c.count;
    int items = c.count = 0;
    for (int meaning = 0, next_own = 0; meaning < all; meaning++) {
        const int start = c.starts[meaning], size = c.starts[meaning + 1] - start;
        if (next_own < own->count &&
            !compare_meanings(c.source, meaning_at(&c, meaning), meaning_at(own, next_own))) {
            next_own++;
            continue;
        }
        memmove(c.items + items, c.items + start, size * sizeof(int));
        c.starts[c.count++] = items;
        items += size;
    }
    c.starts[c.count] = items;
    return c;
}

const int *meaning_at(const catalogue *c, int meaning) {
    return sb_attributes(c->source, c->items[c->starts[meaning]]);
}

int find_meaning(const catalogue *c, const int *attributes) {
    for (int low = 0, high = c->count; low < high;) {
        const int middle = low + (high - low) / 2,
                  order = compare_meanings(c->source, attributes, meaning_at(c, middle));
        if (!order)
            return middle;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return -1;
}

void deal_meanings(catalogue *c, sb_random *random, int *meanings, int count) {
    sb_shuffle(random, c->deck, c->count, count);
    memcpy(meanings, c->deck, count * sizeof(int));
    for (int i = 0; i < count; i++) { // only the front, and the homes of those now in it, have changed
        c->deck[i] = i;
        c->deck[meanings[i]] = meanings[i];
    }
}

int any_item(const catalogue *c, int meaning, sb_random *random) {
    return c->items[sb_between(random, c->starts[meaning], c->starts[meaning + 1] - 1)];
}

int *counting(int count) {
    int *numbers = sb_scratch(count, sizeof *numbers);
    for (int i = 0; i < count; i++)
        numbers[i] = i;
    return numbers;
}
