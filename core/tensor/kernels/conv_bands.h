// A layer's sums are made a band of rows at a time: by Winograd's method down the columns, which saves about
// half of the products, and directly along the rows, where a kernel row's inputs are contiguous.
//
// Kernel rows that are `stride` apart form a phase, which is a filter of stride 1 over every `stride`th input
// row. The direct method is the case of one point, with each kernel row a phase of one tap. In bf16, inputs
// and filters are rounded after their transforms.
#pragma once

#include "tensor/kernels/bf16.h"
#include "tensor/kernels/winograd.h"

typedef struct {
    const conv_layer *layer;
    int points, taps, phases;
    int band;        // rows of sums made at once
    int span, steps; // the inputs under one kernel row, and the factors that they make
    int depth;       // output channels, in whole vectors
    int lead, pitch; // of a transformed row: the zeros before its values, and its whole length
    double cost;     // of an image, in vector operations
    float shares[MOST_POINTS][MOST_POINTS]; // what each tap adds to the filter at each point
    const float *zeros;                     // a row of input or of sums
} band_plan;

// How transformed values are stored.
typedef enum {
    AS_FLOATS,
    AS_BF16,
    IN_PAIRS, // in bf16, each with the float that was there
} band_format;

INLINE void store_as(band_format format, float *row, size_t at, vfloat values) {
    if (!HAS_BF16 || format == AS_FLOATS) {
        store(row + at, values);
    } else if (format == AS_BF16) {
        vfloat twice = narrow(values, values);
        memcpy(row + at / 2, &twice, sizeof twice / 2);
    } else {
        store(row + at, pair_lanes(load(row + at), values));
    }
}

// The last point's filter is the last tap, which some phases lack.
INLINE int phases_at(const band_plan *plan, int point) {
    return point + 1 < plan->points ? plan->phases : plan->layer->kernel - (plan->taps - 1) * plan->phases;
}

// Where the first window starts in a transformed row.
INLINE int first_window(const band_plan *plan) {
    return plan->lead - plan->layer->padding * plan->layer->in.channels;
}

// [point][group of channels][phase][step][channel]
INLINE size_t filters_size(const band_plan *plan) {
    return (size_t)plan->points * plan->phases * plan->steps * plan->depth;
}

INLINE size_t sums_row_size(const band_plan *plan) {
    return (size_t)plan->layer->sums.width * plan->depth;
}

// For sum_band: the products [point][x][depth], then the inputs [point][phase][pitch].
INLINE size_t band_scratch_size(const band_plan *plan) {
    return plan->points * (sums_row_size(plan) + (size_t)plan->phases * plan->pitch);
}

#define plan_bands SB_FOR_ISA(plan_bands)
#define transform_filters SB_FOR_ISA(transform_filters)
#define transform_inputs SB_FOR_ISA(transform_inputs)
#define sum_band SB_FOR_ISA(sum_band)

band_plan plan_bands(const conv_layer *layer);
void transform_filters(const band_plan *plan, float *filters);

// The inputs of the band that starts at row `top` of the sums, as [phase][pitch] for each point.
void transform_inputs(const band_plan *plan, const void *input, int top, band_format format, float *to,
                      size_t point_size);

// Writes row y of the sums, without the bias, as [x][depth] to row y % `ring` of `sums`.
void sum_band(const band_plan *plan, const float *filters, const void *input, int top, float *scratch,
              float *sums, int ring);
