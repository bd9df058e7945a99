// Weighted sums of scattered vectors, which are all the arithmetic of a convolution's backward pass.
#pragma once

#include "tensor/kernels/conv_common.h"

enum { SUMMED_AT_ONCE = 11 }; // vectors; each takes a pointer register

typedef struct {
    int offset;
    float factor;
} term;

typedef struct {
    const term *begin, *end; // not empty
    float *to;
} term_list;

// For each list and each vector v: to[to_at[v]] += the sum over terms of factor x from[offset + from_at[v]].
typedef struct {
    const term_list *lists;
    int count;
    const float *from;
    const int *from_at, *to_at;
} term_sums;

INLINE void add_vectors(int vectors, const term_sums *job, int first) {
    const float *sources[SUMMED_AT_ONCE];
    const int *to_at = job->to_at + first;
    UNROLLED(v, vectors)
        sources[v] = job->from + job->from_at[first + v];
    for (const term_list *list = job->lists, *last = list + job->count; list < last; list++) {
        vfloat sums[SUMMED_AT_ONCE];
        const term *t = list->begin, *end = list->end;
        UNROLLED(v, vectors)
            sums[v] = splat(0);
        do {
            UNROLLED(v, vectors)
                sums[v] += t->factor * load(sources[v] + t->offset);
        } while (++t < end);
        float *to = list->to;
        UNROLLED(v, vectors) {
            float *sum = to + to_at[v];
            store(sum, load(sum) + sums[v]);
        }
    }
}

#define ADDER(vectors, unused) \
    static void add_##vectors(const term_sums *job, int first) { \
        add_vectors(vectors, job, first); \
    }
#define ADDER_NAME(vectors, unused) add_##vectors,

UP_TO_11(ADDER, 0)

// Vectors [begin, end), a few at a time over all the lists, so that their sources stay in the first-level cache.
static void add_terms(const term_sums *job, int begin, int end) {
    static void (*const adders[])(const term_sums *, int) = {UP_TO_11(ADDER_NAME, 0)};
    even_cuts cuts = cut_evenly(end - begin, SUMMED_AT_ONCE);
    for (int v = begin, piece; v < end; v += piece) {
        piece = piece_at(cuts, v - begin);
        adders[piece - 1](job, v);
    }
}
