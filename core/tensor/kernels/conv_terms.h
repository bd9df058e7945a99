// The arithmetic of a sparse backward pass: patches of a plane, whose cells are one vector each, times
// factors.
#pragma once

#include "tensor/kernels/conv_common.h"

typedef struct {
    int offset; // of a patch in the plane
    float factor;
} term;

// Each channel has a list of terms, and a filter of side x side vectors.
typedef struct {
    int channels, side;
    const term *terms;
    const int *ends; // of each channel's terms
    ptrdiff_t pitch; // of the plane
    bool gathers;    // a filter gains its terms' patches; or else each patch gains the filter
    const float *from;
    float *to;
} term_job;

enum { WIDEST_TILE = 5 };

INLINE int tallest_tile(int columns) {
    return SB_MIN((REGISTERS - 3) / columns, WIDEST_TILE);
}

INLINE void gather_tile(int rows, int columns, const term_job *job, const float *plane, float *filter) {
    const ptrdiff_t pitch = job->pitch, side = job->side;
    const term *t = job->terms;
    for (int channel = 0; channel < job->channels; channel++, filter += side * side * LANES) {
        const term *end = job->terms + job->ends[channel];
        if (t == end)
            continue;
        vfloat sums[WIDEST_TILE][WIDEST_TILE];
        UNROLLED (y, rows)
            UNROLLED (x, columns)
                sums[y][x] = splat(0);
        do {
            const float *patch = opaque(plane + t->offset);
            UNROLLED (y, rows) {
                const float *row = opaque(patch + y * pitch);
                UNROLLED (x, columns)
                    sums[y][x] += t->factor * load(row + (ptrdiff_t)x * LANES);
            }
        } while (++t < end);
        UNROLLED (y, rows)
            UNROLLED (x, columns) {
                float *sum = filter + (y * side + x) * LANES;
                store(sum, load(sum) + sums[y][x]);
            }
    }
}

INLINE void scatter_tile(int rows, int columns, const term_job *job, const float *filter, float *plane) {
    const ptrdiff_t pitch = job->pitch, side = job->side;
    const term *t = job->terms;
    for (int channel = 0; channel < job->channels; channel++, filter += side * side * LANES) {
        vfloat weights[WIDEST_TILE][WIDEST_TILE];
        UNROLLED (y, rows)
            UNROLLED (x, columns)
                weights[y][x] = load(filter + (y * side + x) * LANES);
        for (const term *end = job->terms + job->ends[channel]; t < end; t++) {
            const term each = *t;
            const float *patch = opaque(plane + each.offset);
            UNROLLED (y, rows) {
                float *sum = opaque(patch + y * pitch);
                UNROLLED (x, columns) {
                    store(sum, load(sum) + each.factor * weights[y][x]);
                    sum += LANES;
                }
            }
        }
    }
}

typedef void term_tile(const term_job *job, ptrdiff_t in_plane, ptrdiff_t in_filter);

#define TILE(rows, columns)                                                                              \
    static void terms_##rows##_##columns(const term_job *job, ptrdiff_t in_plane, ptrdiff_t in_filter) { \
        if ((rows) > tallest_tile(columns))                                                              \
            return;                                                                                      \
        if (job->gathers)                                                                                \
            gather_tile(rows, columns, job, job->from + in_plane, job->to + in_filter);                  \
        else                                                                                             \
            scatter_tile(rows, columns, job, job->from + in_filter, job->to + in_plane);                 \
    }
#define TILE_NAME(rows, columns) terms_##rows##_##columns,
#define TILE_ROW(X, rows) X(rows, 1) X(rows, 2) X(rows, 3) X(rows, 4) X(rows, 5)
#define ALL_TILES(X) TILE_ROW(X, 1) TILE_ROW(X, 2) TILE_ROW(X, 3) TILE_ROW(X, 4) TILE_ROW(X, 5)

ALL_TILES(TILE)

// As much of a filter at a time as the registers hold.
static void add_terms(const term_job *job) {
    static term_tile *const tiles[] = {ALL_TILES(TILE_NAME)};
    even_cuts across = cut_evenly(job->side, WIDEST_TILE);
    for (int x = 0, columns; x < job->side; x += columns) {
        columns = piece_at(across, x);
        even_cuts down = cut_evenly(job->side, tallest_tile(columns));
        for (int y = 0, rows; y < job->side; y += rows) {
            rows = piece_at(down, y);
            tiles[(rows - 1) * WIDEST_TILE + columns - 1](job, y * job->pitch + (ptrdiff_t)x * LANES,
                                                          ((ptrdiff_t)y * job->side + x) * LANES);
        }
    }
}
