// A data source: numbered items, each with a meaning, and views of them on demand. Any source feeds any game.
#pragma once

#include <sabir/message.h>
#include <sabir/random.h>

typedef enum { SB_TRAIN, SB_VALIDATION, SB_TEST, SB_ALL } sb_split;

// All of a source's items, grouped by meaning. Meanings are numbered in the order of their attributes.
typedef struct {
    const int *attributes; // of the source that was grouped
    int count;
    const int *starts;   // [count + 1]: where each meaning's items start
    const int *items;    // by meaning, and then by number
    const int *meanings; // of each item
} sb_groups;

typedef struct sb_source {
    sb_type view;    // an image, reals or a choice
    sb_type meaning; // a choice, with a field for each attribute

    int items;             // of all splits
    const int *attributes; // [items, fields]
    int chosen_count;
    const int *chosen; // the items of the split that the recipe asks for

    // Two sources of the same items have the same data_id, and the same split_id if they hold out the same
    // ones. A split_id of 0 means that nothing is held out.
    uint64_t data_id, split_id;

    // A hash of any numbering or scaling that the source derived from its data; else 0. Weights trained under
    // one would misread another.
    uint64_t coding_id;

    // Writes a view of `item` to `out`; it is called from several threads at once. Those who look at the same
    // showing of an item get the same `showing` stream and their own `viewer` number, and the source decides
    // how far their views differ.
    void (*render)(const struct sb_source *source, int item, sb_random showing, int viewer, void *out);
    const void *context;

    // If not 0, the data fixes its own trials: each run of `lineup` items is one, and only targets are
    // chosen.
    int lineup;

    // Optional, for `sabir check` and messages; sb_offer (dataset.h) fills in the splits.
    const char *origin;    // a path, or a few words
    const uint8_t *splits; // [items]: each one's sb_split
    int split_sizes[SB_ALL];

    const sb_groups *groups; // optional; read them with sb_group_by_meaning
} sb_source;

static inline const int *sb_attributes(const sb_source *source, int item) {
    return source->attributes + (size_t)item * source->meaning.shape.dim[0];
}

// The groups that sb_offer made of the source, or else new ones in `arena`.
SB_API const sb_groups *sb_group_by_meaning(sb_arena *arena, const sb_source *source);

// [count, ...view], rendered in parallel. Row i shows items[i], with the stream sb_fork(random, showings[i]).
SB_API sb_tensor *sb_views(const sb_source *source, const int *items, const int *showings, int count,
                           sb_random random, int viewer);

// I32 [count, fields]
SB_API sb_tensor *sb_meanings(const sb_source *source, const int *items, int count);

// Any `count` turns in a row give each place below `count` once, and fewer spread evenly over a sorted file.
SB_API int sb_place_in_turn(int64_t turn, int count);
