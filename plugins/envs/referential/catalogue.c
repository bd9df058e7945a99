#include "catalogue.h"

#include <sabir/heap.h>

#include <string.h>

static int compare_meanings(const sb_source *source, const int *a, const int *b) {
    for (int i = 0; i < source->meaning.shape.dim[0]; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

static int *count_into(int *numbers, int count) {
    for (int i = 0; i < count; i++)
        numbers[i] = i;
    return numbers;
}

static catalogue with_deck(sb_arena *arena, catalogue c) {
    c.deck = count_into(sb_arena_alloc(arena, c.count, sizeof(int)), c.count);
    return c;
}

// A stable counting sort.
catalogue catalogue_of(sb_arena *arena, const sb_source *source, const int *items, int count) {
    const sb_groups *groups = sb_group_by_meaning(arena, source);
    int *sorted = sb_arena_alloc(arena, count, sizeof(int)),
        *starts = sb_arena_alloc(arena, SB_MIN(count, groups->count) + 1, sizeof(int)), found = 0;
    SB_LOCAL int *places = sb_allocate(groups->count, sizeof(int));
    for (int i = 0; i < count; i++)
        places[groups->meanings[items[i]]]++;
    for (int meaning = 0, place = 0; meaning < groups->count; meaning++) {
        const int size = places[meaning];
        starts[found] = places[meaning] = place;
        found += size > 0;
        place += size;
    }
    starts[found] = count;
    for (int i = 0; i < count; i++)
        sorted[places[groups->meanings[items[i]]]++] = items[i];
    return with_deck(arena, (catalogue){source, groups, found, starts, sorted, NULL});
}

catalogue catalogue_of_all(sb_arena *arena, const sb_source *source) {
    const sb_groups *groups = sb_group_by_meaning(arena, source);
    return with_deck(arena, (catalogue){source, groups, groups->count, groups->starts, groups->items, NULL});
}

catalogue catalogue_of_rest(sb_arena *arena, const catalogue *own) {
    const sb_groups *groups = own->groups;
    SB_LOCAL bool *is_own = sb_allocate(groups->count, sizeof(bool));
    for (int meaning = 0; meaning < own->count; meaning++)
        is_own[groups->meanings[own->items[own->starts[meaning]]]] = true;
    int *items = sb_arena_alloc(arena, own->source->items, sizeof(int)), count = 0,
        *starts = sb_arena_alloc(arena, groups->count - own->count + 1, sizeof(int)), found = 0;
    for (int meaning = 0; meaning < groups->count; meaning++) {
        starts[found] = count;
        found += !is_own[meaning];
        for (int i = groups->starts[meaning]; i < groups->starts[meaning + 1]; i++) {
            items[count] = groups->items[i];
            count += !is_own[meaning];
        }
    }
    starts[found] = count;
    return with_deck(arena, (catalogue){own->source, groups, found, starts, items, NULL});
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
    return count_into(sb_scratch(count, sizeof(int)), count);
}
