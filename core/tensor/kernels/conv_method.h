// A way to carry gradients back through one layer. Each layer gets the one that costs least for its shape.
#pragma once

#include "tensor/kernels/conv_common.h"

// A method's own plan starts with this.
typedef struct {
    const conv_layer *layer;
    bool passes_back;    // whether a layer before this one wants a gradient
    double cost;         // of an image, in cycles
    size_t shared_size;  // of the weights, as the method reads them
    size_t sums_size;    // of a part's weight gradients, in the method's layout
    size_t scratch_size; // for a group of images
} method_plan;

// Consecutive images on their way through a layer. Maps of gradients are [image][y][x][depth].
typedef struct {
    int images;
    const char *inputs;
    const uint16_t *winners; // NULL without pooling
    float *grads;            // of the outputs before the ReLU; the method may change them
    float *input_grads;      // to be written, if the plan passes back
    const float *shared;
    float *sums; // to add to, or NULL if the weight wants no gradient
    float *scratch;
} image_group;

typedef struct {
    method_plan *(*plan)(const conv_layer *layer, bool passes_back); // NULL if it cannot do this layer
    void (*prepare)(const method_plan *plan, float *shared);         // if it passes back
    void (*run)(const method_plan *plan, image_group group);
    void (*add_weight_grads)(const method_plan *plan, const float *sums);
} conv_method;

extern const conv_method SB_FOR_ISA(conv_dense), SB_FOR_ISA(conv_sparse);
