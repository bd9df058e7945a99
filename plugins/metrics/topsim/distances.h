// Counts the pairs of a corpus by their two distances, without storing a distance.
#pragma once

#include <sabir/corpus.h>

// counts[h * columns + e]: how many pairs have meanings at Hamming distance h and messages at edit distance
// e.
typedef struct {
    int rows, columns;
    uint64_t *counts;
} distance_table;

enum { LONGEST_MESSAGE = UINT16_MAX };

// The corpus is not empty, its meanings are of one length, and its symbols are not negative.
distance_table count_distances(sb_arena *arena, const sb_corpus *corpus);
