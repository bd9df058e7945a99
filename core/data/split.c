// Seeded splits. The test split is drawn first, so asking for a validation split does not change it.
#include <sabir/dataset.h>
#include <sabir/heap.h>

#include <glib.h>
#include <math.h>
#include <string.h>

static const char *const split_names[] = {"train", "validation", "test"};

typedef struct {
    const sb_dataset *dataset;
    const sb_splitting *options;
    bool by_meaning;

    uint8_t *splits; // of each item
    int *meanings;   // of each item
    int meaning_count;
    int *items, count; // those still in training, in random order
} splitter;

typedef struct {
    uint8_t *splits;
    int sizes[SB_ALL];
    uint64_t id;
} division;

static void list_training_items(splitter *s, sb_random *random) {
    s->count = 0;
    for (int item = 0; item < s->dataset->source.items; item++)
        if (s->splits[item] == SB_TRAIN)
            s->items[s->count++] = item;
    sb_shuffle(random, s->items, s->count, s->count);
}

// At least one, and never all.
static int share_of(int count, double share) {
    return SB_MIN(SB_MAX((int)lround(count * share), 1), count - 1);
}

// Lines the items up by meaning and takes them at even steps, so that each meaning gives its share.
static void hold_out_items(splitter *s, sb_split split, double share) {
    SB_LOCAL int *left = sb_allocate(s->meaning_count, sizeof(int)),
                 *next = sb_allocate(s->meaning_count, sizeof(int));
    for (int i = 0; i < s->count; i++)
        left[s->meanings[s->items[i]]]++;
    const int64_t wanted = share_of(s->count, share);
    for (int i = 0, end = 0; i < s->count; i++) {
        const int meaning = s->meanings[s->items[i]];
        if (left[meaning]) {
            next[meaning] = end;
            end += left[meaning];
            left[meaning] = 0;
        }
        const int64_t place = next[meaning]++;
        if ((place + 1) * wanted / s->count > place * wanted / s->count)
            s->splits[s->items[i]] = split;
    }
}

// One item of each meaning in training. The order is random, however many items a meaning has.
static int list_examples(const splitter *s, int *examples, sb_random *random) {
    SB_LOCAL bool *seen = sb_allocate(s->meaning_count, sizeof(bool));
    int count = 0;
    for (const int *item = s->items; item < s->items + s->count; item++) {
        if (!seen[s->meanings[*item]])
            examples[count++] = *item;
        seen[s->meanings[*item]] = true;
    }
    sb_shuffle(random, examples, count, count);
    return count;
}

// Adds `change` to the tally of each of the item's values, and returns the least of them.
static int tally_values(const sb_source *source, int item, int *tallies, int change) {
    int least = INT32_MAX;
    for (int i = 0; i < source->meaning.shape.dim[0]; tallies += source->meaning.fields[i++].count) {
        const int tally = tallies[sb_attributes(source, item)[i]] += change;
        least = SB_MIN(least, tally);
    }
    return least;
}

// A lone attribute has no combinations, so there whole values are held out.
static void hold_out_meanings(splitter *s, sb_split split, double share, sb_random *random) {
    const sb_source *source = &s->dataset->source;
    SB_LOCAL int *examples = sb_allocate(s->meaning_count, sizeof(int));
    SB_LOCAL int *tallies = sb_allocate(sb_feature_count(&source->meaning), sizeof(int));
    SB_LOCAL bool *held = sb_allocate(s->meaning_count, sizeof(bool));
    const int count = list_examples(s, examples, random);
    for (int i = 0; i < count; i++)
        tally_values(source, examples[i], tallies, 1);
    for (int i = 0, wanted = share_of(count, share); i < count && wanted > 0; i++) {
        if (tally_values(source, examples[i], tallies, -1) || source->meaning.shape.dim[0] == 1) {
            held[s->meanings[examples[i]]] = true;
            wanted--;
        } else {
            tally_values(source, examples[i], tallies, 1);
        }
    }
    for (const int *item = s->items; item < s->items + s->count; item++)
        if (held[s->meanings[*item]])
            s->splits[*item] = split;
}

// Returns the share that it took: none, if the data has this split already.
static double hold_out(splitter *s, sb_split split, double share) {
    if (share <= 0 || memchr(s->splits, (int)split, s->dataset->source.items))
        return 0;
    sb_random random = sb_fork_named(sb_seed(s->options->split_seed), split_names[split]);
    list_training_items(s, &random);
    if (s->by_meaning)
        hold_out_meanings(s, split, share, &random);
    else
        hold_out_items(s, split, share);
    return share;
}

static const void *divide(sb_node *node, sb_arena *arena, const void *context) {
    (void)node;
    splitter s = *(const splitter *)context;
    const sb_source *source = &s.dataset->source;
    SB_LOCAL int *meanings = s.meanings = sb_allocate(source->items, sizeof(int));
    SB_LOCAL int *items = s.items = sb_allocate(source->items, sizeof(int));
    s.meaning_count = sb_number_rows(source->attributes, source->meaning.shape.dim[0] * sizeof(int),
                                     source->items, meanings);
    division *made = sb_arena_zeros(arena, 1, sizeof *made);
    made->splits = s.splits = sb_arena_zeros(arena, source->items, 1);
    if (s.dataset->given)
        memcpy(s.splits, s.dataset->given, source->items);
    const double taken = hold_out(&s, SB_TEST, s.options->test_share);
    hold_out(&s, SB_VALIDATION, s.options->validation_share / (1 - taken));
    for (int item = 0; item < source->items; item++)
        if (s.splits[item] != SB_DISTRACTOR)
            made->sizes[s.splits[item]]++;
    made->id = made->sizes[SB_TEST] || made->sizes[SB_VALIDATION] ? sb_hash(s.splits, source->items, 0) : 0;
    return made;
}

static bool splits_by_meaning(const sb_source *source, const sb_splitting *options) {
    if (options->split_by != SB_BY_AUTO)
        return options->split_by == SB_BY_MEANING;
    return source->view.kind == SB_CHOICE && source->meaning.shape.dim[0] > 1 && !source->lineup;
}

static _Noreturn void refuse_empty(sb_node *node, const splitter *s) {
    const sb_split split = s->options->split;
    const float share = split == SB_TEST ? s->options->test_share : s->options->validation_share;
    const char *origin = s->dataset->source.origin;
    if (split == SB_TRAIN || split == SB_ALL)
        sb_reject(node, "split", "%s has no items to train on", origin);
    if (share <= 0)
        sb_reject(node, "split", "the %s split is empty; raise `%s_share`", split_names[split],
                  split_names[split]);
    if (s->by_meaning)
        sb_reject(node, "split",
                  "no combination can be held out of %s without taking a value out of training; add rows, "
                  "or set `split_by: item`",
                  origin);
    sb_reject(node, "split", "%s has too few items for a %s split", origin, split_names[split]);
}

sb_source *sb_offer(sb_node *node, const sb_dataset *dataset, const sb_splitting *options) {
    sb_arena *arena = sb_node_arena(node);
    if (options->test_share + options->validation_share >= 1)
        sb_reject(node, "validation_share", "`test_share` and `validation_share` leave nothing to train on");
    const splitter s = {dataset, options, .by_meaning = splits_by_meaning(&dataset->source, options)};
    const char *key = sb_arena_printf(arena, "split %p %d %d %a %a", (const void *)dataset, s.by_meaning,
                                      options->split_seed, options->test_share, options->validation_share);
    const division *made = sb_once(node, key, divide, &s);

    sb_source *source = sb_arena_alloc(arena, 1, sizeof *source);
    *source = dataset->source;
    source->splits = made->splits;
    source->split_id = made->id;
    memcpy(source->split_sizes, made->sizes, sizeof made->sizes);
    int *chosen = sb_arena_alloc(arena, source->items, sizeof *chosen);
    for (int item = 0; item < source->items; item++)
        if (options->split == SB_ALL ? made->splits[item] != SB_DISTRACTOR
                                     : made->splits[item] == options->split)
            chosen[source->chosen_count++] = item;
    if (!source->chosen_count)
        refuse_empty(node, &s);
    source->chosen = chosen;
    sb_set_type(node, 0, (sb_type){.kind = SB_SOURCE, .source = source});
    return source;
}
