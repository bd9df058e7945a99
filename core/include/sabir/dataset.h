// What data sources have in common: a plugin loads a dataset once (sb_once), and sb_offer splits it.
#pragma once

#include <sabir/metric.h>
#include <sabir/options.h>
#include <sabir/source.h>

// ---- Splits

// The options that choose a split. A state must start with this, and its option table list SB_SPLIT_OPTIONS.
typedef struct {
    sb_split split;
    enum { SB_BY_AUTO, SB_BY_ITEM, SB_BY_MEANING } split_by;
    int split_seed;
    float test_share, validation_share;
} sb_splitting;

#define SB_SPLIT_OPTIONS                                                                                     \
    SB_ENUM(sb_splitting, split, "train", "train|validation|test|all", "which items to use"),                \
        SB_ENUM(sb_splitting, split_by, "auto", "auto|item|meaning",                                         \
                "item: hold out a share of each meaning's items; meaning: hold out whole combinations; "     \
                "auto: meaning, if the agents see nothing but two or more attributes"),                      \
        SB_INT(sb_splitting, split_seed, 0, 0, INT32_MAX, "decides what is held out"),                       \
        SB_FLOAT(sb_splitting, test_share, 0.2, 0, 0.99, "held out for tests, unless the data has its own"), \
        SB_FLOAT(sb_splitting, validation_share, 0, 0, 0.99,                                                 \
                 "held out for validation, unless the data has its own")

// An item of a fixed trial that is not its target, and so is in no split.
#define SB_DISTRACTOR 255

typedef struct {
    sb_source source;     // all but what sb_offer fills in: the chosen items, the splits and the groups
    const uint8_t *given; // [items]: the sb_split that the data puts each item in; NULL if all are SB_TRAIN
} sb_dataset;

// Splits the dataset, and makes the chosen split the type of output 0. Holding out meanings never takes a
// value's last occurrence out of training. The source lasts as long as the node, which may change its
// context.
SB_API sb_source *sb_offer(sb_node *node, const sb_dataset *dataset, const sb_splitting *splitting);

// ---- Datasets of attributes

#define SB_MAX_ITEMS (1 << 24)

// Makes an item's view its meaning, and derives the data_id and the coding_id from the attributes.
SB_API void sb_view_attributes(sb_source *source);

// Every combination of values. `values` holds one count for all attributes, or one for each. A refusal points
// at the node's option `values`.
SB_API const sb_dataset *sb_attribute_space(sb_node *node, int attributes, sb_ints values);

// An attribute with the given words as its values, in an order that does not depend on theirs. Spellings of
// one number (7, 07, 7.0) or of one accented letter are one value. Word i's value goes to ids[i x stride].
SB_API sb_field sb_number_values(sb_arena *arena, const char *name, const char *const *words, int count,
                                 int *ids, size_t stride);

// For data without labels: the one attribute is `item`, which differs where the items' hashes do.
SB_API void sb_mean_themselves(sb_arena *arena, sb_source *source, const uint64_t *hashes);

// NAN unless all of the text is a decimal number. Its mark may be a point or a comma, but where the comma
// could group thousands (1,234), only if that is `decimal_mark`.
SB_API double sb_read_number(const char *text, char decimal_mark);

// "train", "Val", "testing" and the like; SB_ALL for any other word.
SB_API sb_split sb_split_named(const char *word);

// ---- Telling the user

// Its size, view, splits and attributes, in two columns. The headings are the first row of it.
SB_API sb_table sb_describe(sb_arena *arena, const sb_source *source);

// Tells the user, on standard error, of something that was left out or assumed.
SB_API void sb_note(const char *format, ...) SB_PRINTF(1);

// ---- Searching

// The first index in [begin, end) that passes the test, or `end`. All before it are tested, on several
// threads; `cost` and `part` are as in sb_parallel.
typedef bool sb_test(const void *context, int index, int part);
SB_API int sb_find_first(int begin, int end, size_t cost, sb_test *test, const void *context);

// ---- Telling things apart

SB_API uint64_t sb_hash(const void *bytes, size_t size, uint64_t seed);

// Numbers `count` rows of `size` bytes from 0, in the order of their first occurrence, so that equal rows
// share a number. Returns how many differ.
SB_API int sb_number_rows(const void *rows, size_t size, int count, int *numbers);
