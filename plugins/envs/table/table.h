// The steps of loading a table: files become parts, columns get their roles, and the parts become a dataset.
#pragma once

#include "grid.h"

#include <sabir/dataset.h>

typedef enum { NUMBERS_AUTO, AS_ATTRIBUTES, AS_FEATURES } number_role;

typedef struct {
    sb_splitting splitting;
    const char *path, *validation_path, *test_path, *labels_path, *encoding;
    sb_header header;
    sb_texts arrays, labels, ignore;
    number_role numbers;
    bool standardise;
    int attributes;
    sb_ints values;
} table_options;

// What one file holds, or one split of a .npz file.
typedef struct {
    sb_split split;
    grid data, labels;
    int lineup;         // 0 without fixed trials
    const int *answers; // [trials]: each one's target
    int first;          // the item that its first row is
} part;

typedef struct {
    sb_dataset dataset;
    part parts[SB_ALL];
    int part_count;
    const int *features; // columns of the data
    int feature_count;
} table;

typedef struct {
    sb_node *node;
    const table_options *options;
    sb_arena *arena, *scratch; // for the run, and for the time of loading
    table *table;
} loading;

// files.c
void read_parts(const loading *l);

// columns.c: the meanings, the splits that the data gives, and which columns are features.
void read_columns(const loading *l);

// features.c
void view_features(const loading *l);
void standardise(sb_node *node, sb_source *source);
