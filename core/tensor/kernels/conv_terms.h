// Weighted sums of scattered vectors, which are all the arithmetic of a convolution's backward pass.
#pragma once

#include "tensor/kernels/conv_common.h"

typedef struct {
    int offset;
    float factor;
} term;

typedef struct {
    const term *begin, *end; // not empty
    float *to;
} term_list;

// Each list adds to the patch at `to` the sum over its terms of factor x the patch at from + offset.
// One side's vectors are consecutive, and the other's are `scattered`, at these offsets.
typedef struct {
    const term_list *lists;
    int count;
    const float *from;
    const int *scattered;
} term_sums;

// A scattered source takes a pointer register as well as a vector one.
enum { MOST_GATHERED = 11, MOST_SCATTERED = REGISTERS - 4 };

INLINE void add_vectors(bool gathers, int vectors, const term_sums *job, ptrdiff_t first) {
    const int *scattered = job->scattered + first;
    const float *sources[REGISTERS], *packed = job->from + first * LANES;
    UNROLLED (v, vectors)
        sources[v] = gathers ? job->from + scattered[v] : NULL;
    for (const term_list *list = job->lists, *last = list + job->count; list < last; list++) {
        vfloat sums[REGISTERS];
        const term *t = list->begin, *end = list->end;
        UNROLLED (v, vectors)
            sums[v] = splat(0);
        do {
            UNROLLED (v, vectors)
                sums[v] += t->factor *
                           load(gathers ? sources[v] + t->offset : packed + t->offset + (ptrdiff_t)v * LANES);
        } while (++t < end);
        float *to = list->to + (gathers ? first * LANES : 0);
        UNROLLED (v, vectors) {
            float *sum = to + (gathers ? v * LANES : scattered[v]);
            store(sum, load(sum) + sums[v]);
        }
    }
}

typedef void adder(const term_sums *job, ptrdiff_t first);

#define ADDER(vectors, gathers)                                                    \
    static void add_##vectors##_##gathers(const term_sums *job, ptrdiff_t first) { \
        if ((vectors) <= MOST_SCATTERED)                                           \
            add_vectors(gathers, vectors, job, first);                             \
    }
#define ADDER_NAME(vectors, gathers) add_##vectors##_##gathers,

UP_TO_11(ADDER, 1)
UP_TO_28(ADDER, 0)

// A few vectors at a time over all the lists, so that their sources stay in the first-level cache.
static void add_in_pieces(adder *const *adders, int most, const term_sums *job, int begin, int end) {
    even_cuts cuts = cut_evenly(end - begin, most);
    for (int v = begin, piece; v < end; v += piece) {
        piece = piece_at(cuts, v - begin);
        adders[piece - 1](job, v);
    }
}

// Vectors [begin, end) of each patch, from scattered sources.
static void gather_terms(const term_sums *job, int begin, int end) {
    static adder *const adders[] = {UP_TO_11(ADDER_NAME, 1)};
    add_in_pieces(adders, MOST_GATHERED, job, begin, end);
}

static void scatter_terms(const term_sums *job, int vectors) {
    static adder *const adders[] = {UP_TO_28(ADDER_NAME, 0)};
    add_in_pieces(adders, MOST_SCATTERED, job, 0, vectors);
}
