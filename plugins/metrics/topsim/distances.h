// Counts the pairs of a corpus by their two distances, without storing a distance for each.
#pragma once

#include "cells.h"

#include <sabir/corpus.h>

typedef struct {
    enum { DIFFERING_ATTRIBUTES, MANHATTAN, EUCLIDEAN, COSINE } meaning;
    enum { EDIT, NORMALISED_EDIT, DIFFERING_POSITIONS } message;
    const double *points; // [meanings, fields], except for DIFFERING_ATTRIBUTES; of length 1 for COSINE
} distances;

enum { LONGEST_MESSAGE = UINT16_MAX };

// The corpus is not empty, its meanings are of one length, and its symbols are not negative. Returns which
// limit it passes, or NULL.
const char *count_distances(sb_arena *arena, const sb_corpus *corpus, distances kinds, cell_table *table);
