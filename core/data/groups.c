// Sorts items by meaning: a radix sort, on as many attributes at a time as fit in a 32-bit key.
#include <sabir/dataset.h>
#include <sabir/threads.h>

#include <glib.h>
#include <string.h>

enum { WIDEST_DIGIT = 11, ENTRY_COST = 4 };

typedef struct {
    uint32_t key;
    int item;
} entry;

typedef struct {
    const sb_source *source;
    entry *entries, *spare;
    int first, end;                   // the attributes that make the keys
    int shift, digit_bits;            // the part of the keys that a pass sorts by
    int (*places)[1 << WIDEST_DIGIT]; // for each part of the entries: where each digit goes next
} sorter;

static void make_keys(void *context, int begin, int end, int part) {
    (void)part;
    const sorter s = *(sorter *)context;
    const sb_source source = *s.source;
    for (int i = begin; i < end; i++) {
        entry made = {0, s.end == source.meaning.shape.dim[0] ? i : s.entries[i].item};
        for (int field = s.first; field < s.end; field++)
            made.key =
                made.key * source.meaning.fields[field].count + sb_attributes(&source, made.item)[field];
        s.entries[i] = made;
    }
}

static uint32_t digit_of(const sorter *s, int i) {
    return s->entries[i].key >> s->shift & ((1U << s->digit_bits) - 1);
}

static void count_digits(void *context, int begin, int end, int part) {
    const sorter s = *(sorter *)context;
    memset(s.places[part], 0, sizeof(int) << s.digit_bits);
    for (int i = begin; i < end; i++)
        s.places[part][digit_of(&s, i)]++;
}

static void move_entries(void *context, int begin, int end, int part) {
    const sorter s = *(sorter *)context;
    for (int i = begin; i < end; i++)
        s.spare[s.places[part][digit_of(&s, i)]++] = s.entries[i];
}

static void sort_by_digit(sorter *s) {
    const int items = s->source->items, parts = sb_parts(items, ENTRY_COST);
    sb_parallel(items, ENTRY_COST, count_digits, s);
    for (int digit = 0, place = 0; digit < 1 << s->digit_bits; digit++) {
        for (int part = 0; part < parts; part++) {
            const int count = s->places[part][digit];
            s->places[part][digit] = place;
            place += count;
        }
    }
    sb_parallel(items, ENTRY_COST, move_entries, s);
    entry *sorted = s->spare;
    s->spare = s->entries;
    s->entries = sorted;
}

static void sort_by_earlier_fields(sorter *s) {
    const sb_field *fields = s->source->meaning.fields;
    uint64_t range = 1;
    for (s->end = s->first; s->first && range * fields[s->first - 1].count <= UINT32_MAX;)
        range *= fields[--s->first].count;
    sb_parallel(s->source->items, ENTRY_COST, make_keys, s);
    const int bits = (int)g_bit_storage(range - 1), passes = (bits + WIDEST_DIGIT - 1) / WIDEST_DIGIT;
    s->digit_bits = (bits + passes - 1) / passes;
    for (s->shift = 0; s->shift < bits; s->shift += s->digit_bits)
        sort_by_digit(s);
}

static bool mean_the_same(const sorter *s, entry a, entry b) {
    const size_t rest = s->source->meaning.shape.dim[0] - s->end;
    return a.key == b.key &&
           (!rest || !memcmp(sb_attributes(s->source, a.item) + s->end,
                             sb_attributes(s->source, b.item) + s->end, rest * sizeof(int)));
}

const sb_groups *sb_group_by_meaning(sb_arena *arena, const sb_source *source) {
    if (source->groups && source->groups->attributes == source->attributes)
        return source->groups;
    const int count = source->items;
    sb_arena *scratch = sb_arena_new();
    entry *entries = sb_arena_alloc(scratch, count, 2 * sizeof *entries);
    sorter s = {source, entries, entries + count, source->meaning.shape.dim[0],
                .places = sb_arena_alloc(scratch, sb_threads(), sizeof *s.places)};
    do
        sort_by_earlier_fields(&s);
    while (s.first);

    int *items = sb_arena_alloc(arena, 3 * (size_t)count + 1, sizeof *items), *meanings = items + count,
        *starts = meanings + count, found = 0;
    for (int i = 0; i < count; i++) {
        starts[found] = i;
        found += !i || !mean_the_same(&s, s.entries[i - 1], s.entries[i]);
        items[i] = s.entries[i].item;
        meanings[items[i]] = found - 1;
    }
    starts[found] = count;
    sb_arena_free(scratch);
    sb_groups *groups = sb_arena_alloc(arena, 1, sizeof *groups);
    *groups = (sb_groups){source->attributes, found, starts, items, meanings};
    return groups;
}
