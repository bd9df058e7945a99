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

    uint8_t *splits;     // of each item
    const int *meanings; // of each item
    int meaning_count;
    int *items, count; // those still in training, in random order
} splitter;

typedef struct {
    uint8_t *splits;
    int sizes[SB_ALL];
    uint64_t id;
    const sb_groups *groups;
} division;

// Returns how many it listed. `list` needs room for all items.
static int list_items(const uint8_t *splits, int items, sb_split split, int *list) {
    int count = 0;
    for (int item = 0; item < items; item++) {
        list[count] = item;
        count += split == SB_ALL ? splits[item] != SB_DISTRACTOR : splits[item] == split;
    }
    return count;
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

// Keeps one item of each meaning in training. The order is random, however many items a meaning has.
static void keep_examples(splitter *s, sb_random *random) {
    SB_LOCAL bool *seen = sb_allocate(s->meaning_count, sizeof(bool));
    int count = 0;
    for (const int *item = s->items; item < s->items + s->count; item++) {
        const int meaning = s->meanings[*item];
        s->items[count] = *item;
        count += !seen[meaning];
        seen[meaning] = true;
    }
    s->count = count;
    sb_shuffle(random, s->items, count, count);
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

static bool show_every_value(const sb_source *source, const int *items, int count) {
    int unseen = sb_feature_count(&source->meaning);
    SB_LOCAL bool *seen = sb_allocate(unseen, sizeof(bool));
    for (const int *item = items; unseen && item < items + count; item++) {
        bool *values = seen;
        for (int i = 0; i < source->meaning.shape.dim[0]; values += source->meaning.fields[i++].count) {
            unseen -= !values[sb_attributes(source, *item)[i]];
            values[sb_attributes(source, *item)[i]] = true;
        }
    }
    return !unseen;
}

// Moves up to `wanted` examples to the front, passing over each that is the last to have some value.
static int take_spare_examples(const sb_source *source, int *examples, int count, int wanted) {
    SB_LOCAL int *tallies = sb_allocate(sb_feature_count(&source->meaning), sizeof(int));
    for (int i = 0; i < count; i++)
        tally_values(source, examples[i], tallies, 1);
    int taken = 0;
    for (int i = 0; i < count && taken < wanted; i++) {
        if (tally_values(source, examples[i], tallies, -1))
            examples[taken++] = examples[i];
        else
            tally_values(source, examples[i], tallies, 1);
    }
    return taken;
}

// A lone attribute has no combinations, so there whole values are held out.
static void hold_out_meanings(splitter *s, sb_split split, double share, sb_random *random) {
    const sb_source *source = &s->dataset->source;
    keep_examples(s, random);
    int *examples = s->items;
    const int count = s->count;
    int taken = SB_MAX(share_of(count, share), 0);
    if (source->meaning.shape.dim[0] > 1 && !show_every_value(source, examples + taken, count - taken))
        taken = take_spare_examples(source, examples, count, taken);
    SB_LOCAL bool *held = sb_allocate(s->meaning_count, sizeof(bool));
    for (int i = 0; i < taken; i++)
        held[s->meanings[examples[i]]] = true;
    uint8_t *restrict splits = s->splits;
    for (int item = 0; item < source->items; item++)
        splits[item] = held[s->meanings[item]] & (splits[item] == SB_TRAIN) ? split : splits[item];
}

// Returns the share that it took: none, if the data has this split already.
static double hold_out(splitter *s, sb_split split, double share) {
    if (share <= 0 || memchr(s->splits, (int)split, s->dataset->source.items))
        return 0;
    sb_random random = sb_fork_named(sb_seed(s->options->split_seed), split_names[split]);
    s->count = list_items(s->splits, s->dataset->source.items, SB_TRAIN, s->items);
    sb_shuffle(&random, s->items, s->count, s->count);
    if (s->by_meaning)
        hold_out_meanings(s, split, share, &random);
    else
        hold_out_items(s, split, share);
    return share;
}

static int count_items(const uint8_t *splits, int items, uint8_t split) {
    int count = 0;
    for (int item = 0; item < items; item++)
        count += splits[item] == split;
    return count;
}

static const void *divide(sb_node *node, sb_arena *arena, const void *context) {
    (void)node;
    splitter s = *(const splitter *)context;
    const sb_source *source = &s.dataset->source;
    SB_LOCAL int *items = s.items = sb_allocate(source->items, sizeof(int));
    division *made = sb_arena_zeros(arena, 1, sizeof *made);
    made->groups = sb_group_by_meaning(arena, source);
    s.meanings = made->groups->meanings;
    s.meaning_count = made->groups->count;
    made->splits = s.splits = sb_arena_zeros(arena, source->items, 1);
    if (s.dataset->given)
        memcpy(s.splits, s.dataset->given, source->items);
    const double taken = hold_out(&s, SB_TEST, s.options->test_share);
    hold_out(&s, SB_VALIDATION, s.options->validation_share / (1 - taken));
    for (sb_split split = 0; split < SB_ALL; split++)
        made->sizes[split] = count_items(s.splits, source->items, split);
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
    source->groups = made->groups;
    memcpy(source->split_sizes, made->sizes, sizeof made->sizes);
    int *chosen = sb_arena_alloc(arena, source->items, sizeof *chosen);
    source->chosen_count = list_items(made->splits, source->items, options->split, chosen);
    if (!source->chosen_count)
        refuse_empty(node, &s);
    source->chosen = chosen;
    sb_set_type(node, 0, (sb_type){.kind = SB_SOURCE, .source = source});
    return source;
}
