// A stack of convolutions, as its kernels see it.
#pragma once

#include "tensor/isa.h"

typedef struct {
    int height, width, channels;
} conv_map;

typedef struct {
    conv_map in, sums, out; // `sums` is the map before pooling
    int kernel, stride, padding;
    int pool, pool_stride; // 1 and 1 without pooling
    bool reads_bytes, in_bf16;
    const float *weight, *bias;
    float *weight_grad, *bias_grad; // set for the backward pass; either may be NULL

    // One map for each image or, where no pass will read them again, NULL.
    float *outputs;
    uint16_t *winners; // where in its window each output was, as dy << 8 | dx; winners_a_pixel to a pixel
} conv_layer;

typedef struct {
    const uint8_t *pixels;
    int images, count;
    size_t cost; // multiply-adds for one image
    conv_layer layers[];
} conv_stack;

enum { WIDEST_POOL = 256 }; // so that a winner fits 16 bits

static inline int round_up(int count, int multiple) {
    return (count + multiple - 1) / multiple * multiple;
}

static inline size_t map_size(conv_map map) {
    return (size_t)map.height * map.width * map.channels;
}

// Whole vectors on each instruction set.
static inline int winners_a_pixel(const conv_layer *layer) {
    return round_up(layer->out.channels, 16);
}

static inline size_t winners_an_image(const conv_layer *layer) {
    return (size_t)layer->out.height * layer->out.width * winners_a_pixel(layer);
}

typedef struct {
    void (*run)(const conv_stack *stack);
} conv_forward_table;

typedef struct {
    void (*run)(const conv_stack *stack, const float *output_grads);
} conv_backward_table;

SB_DECLARE_KERNELS(conv_forward_table, conv_forward)
SB_DECLARE_KERNELS(conv_backward_table, conv_backward)
