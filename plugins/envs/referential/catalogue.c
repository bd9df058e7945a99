#include "catalogue.h"

#include <stdlib.h>
#include <string.h>

static int compare_meanings(const sb_source *source, const int *a, const int *b) {
    for (int i = 0; i < source->meaning.shape.dim[0]; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

static int compare_items(const void *a, const void *b, void *source) {
    const int x = *(const int *)a, y = *(const int *)b;
    return compare_meanings(source, sb_attributes(source, x), sb_attributes(source, y)) ?: x - y;
}

catalogue catalogue_of(sb_arena *arena, const sb_source *source, const int *items, int count) {
    catalogue c = {source, 0, sb_arena_alloc(arena, count + 1, sizeof(int)),
                   sb_arena_alloc(arena, count, sizeof(int)), sb_arena_alloc(arena, count, sizeof(int))};
    for (int i = 0; i < count; i++)
        c.items[c.deck[i] = i] = items[i];
    bool is_sorted = true; // as a generated space is
    for (int i = 1; i < count && is_sorted; i++)
        is_sorted = compare_items(&items[i - 1], &items[i], (void *)source) < 0;
    if (!is_sorted)
        qsort_r(c.items, count, sizeof(int), compare_items, (void *)source);
    for (int i = 0; i < count; i++)
        if (!i || compare_meanings(source, sb_attributes(source, c.items[i - 1]),
                                   sb_attributes(source, c.items[i])))
            c.starts[c.count++] = i;
    c.starts[c.count] = count;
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
