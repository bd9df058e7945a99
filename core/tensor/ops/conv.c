#include <sabir/ops.h>
#include <sabir/tape.h>

#include "tensor/kernels/conv.h"

enum { LARGEST_MAP = 1 << 28 }; // values, padding included, so that kernels can index one with an int

static int64_t windows(int64_t side, int window, int stride) {
    return side < window ? 0 : (side - window) / stride + 1;
}

static int side_before_pool(int side, int kernel, const sb_conv *layer) {
    return (int)SB_MIN(windows(side + 2 * (int64_t)layer->padding, kernel, layer->stride), INT32_MAX);
}

int sb_conv_side(int side, int kernel, const sb_conv *layer) {
    SB_REQUIRE(kernel >= 1 && layer->stride >= 1 && layer->padding >= 0,
               "a convolution needs a kernel and a stride of 1 or more and a padding of 0 or more, not %d, "
               "%d and %d",
               kernel, layer->stride, layer->padding);
    SB_REQUIRE(!layer->pool || (layer->pool >= 1 && layer->pool <= WIDEST_POOL && layer->pool_stride >= 1),
               "a max-pool needs a size from 1 to %d and a stride of 1 or more, not %d and %d", WIDEST_POOL,
               layer->pool, layer->pool_stride);
    side = side < 1 ? 0 : side_before_pool(side, kernel, layer);
    return layer->pool ? (int)windows(side, layer->pool, layer->pool_stride) : side;
}

static void check_parameters(const sb_conv *layer, int number, int inputs) {
    const sb_tensor *weight = layer->weight, *bias = layer->bias;
    const int *dim = weight->shape.dim;
    SB_REQUIRE(weight->dtype == SB_F32 && weight->shape.rank == 4 && dim[0] == dim[1] && dim[2] == inputs &&
                   weight->size > 0,
               "sb_conv_stack: the weight of layer %d must be F32 [kernel, kernel, %d, outputs]", number,
               inputs);
    SB_REQUIRE(bias && bias->dtype == SB_F32 && sb_same_shape(bias->shape, SB_SHAPE(dim[3])),
               "sb_conv_stack: the bias of layer %d must be F32 [%d]", number, dim[3]);
}

static conv_layer describe_layer(const sb_conv *layer, int number, conv_map in) {
    check_parameters(layer, number, in.channels);
    int kernel = sb_rows(layer->weight), channels = sb_width(layer->weight);
    conv_map out = {sb_conv_side(in.height, kernel, layer), sb_conv_side(in.width, kernel, layer), channels};
    SB_REQUIRE(out.height >= 1 && out.width >= 1,
               "sb_conv_stack: an input of %d x %d is too small for layer %d", in.height, in.width, number);
    conv_map sums = {side_before_pool(in.height, kernel, layer), side_before_pool(in.width, kernel, layer),
                     channels};
    double padded_input =
        (in.height + 2. * layer->padding) * (in.width + 2. * layer->padding) * SB_MAX(in.channels, 4);
    SB_REQUIRE(padded_input <= LARGEST_MAP &&
                   (double)sums.height * sums.width * (channels + 15.) <= LARGEST_MAP &&
                   layer->weight->size <= LARGEST_MAP / 16,
               "sb_conv_stack: layer %d is past the limit of %d values in a map or %d weights", number,
               LARGEST_MAP, LARGEST_MAP / 16);
    // A stride that is never taken is cut down, so that multiples of it cannot overflow.
    int longest = SB_MAX(in.height, in.width) + 2 * layer->padding;
    return (conv_layer){.in = in,
                        .sums = sums,
                        .out = out,
                        .kernel = kernel,
                        .stride = SB_MIN(layer->stride, longest),
                        .padding = layer->padding,
                        .pool = layer->pool ? layer->pool : 1,
                        .pool_stride = layer->pool ? SB_MIN(layer->pool_stride, longest) : 1,
                        .reads_bytes = number == 1,
                        .in_bf16 = sb_uses_bf16(),
                        .weight = layer->weight->f32,
                        .bias = layer->bias->f32};
}

static conv_stack *describe_stack(const sb_tensor *images, const sb_conv *layers, int count) {
    SB_REQUIRE(images->dtype == SB_U8 && images->shape.rank == 4,
               "sb_conv_stack: images must be U8 [rows, height, width, channels]");
    SB_REQUIRE(count >= 1, "sb_conv_stack: there must be a layer");
    conv_stack *stack = sb_scratch(1, sizeof *stack + count * sizeof(conv_layer));
    *stack = (conv_stack){.pixels = images->u8, .images = sb_rows(images), .count = count};
    conv_map map = {images->shape.dim[1], images->shape.dim[2], images->shape.dim[3]};
    for (int i = 0; i < count; i++) {
        conv_layer layer = stack->layers[i] = describe_layer(&layers[i], i + 1, map);
        stack->cost += (size_t)layer.sums.height * layer.sums.width * layers[i].weight->size;
        map = layer.out;
    }
    return stack;
}

static void make_room_to_save(conv_stack *stack) {
    for (int i = 0; i < stack->count; i++) {
        conv_layer *layer = &stack->layers[i];
        if (!layer->outputs)
            layer->outputs = sb_scratch(stack->images, map_size(layer->out) * sizeof(float));
        if (layer->pool > 1)
            layer->winners = sb_scratch(stack->images, winners_an_image(layer) * sizeof(uint16_t));
    }
}

static void conv_stack_backward(const sb_op *op) {
    conv_stack *stack = op->saved;
    sb_tensor *const *parameter = op->inputs.items;
    for (int i = 0; i < stack->count; i++) {
        stack->layers[i].weight_grad = sb_grad(*parameter++);
        stack->layers[i].bias_grad = sb_grad(*parameter++);
    }
    if (stack->images)
        conv_backward()->run(stack, sb_grad(op->outputs.items[0]));
}

static sb_tensors parameters_of(const sb_conv *layers, int count) {
    sb_tensor **parameters = sb_scratch(count, 2 * sizeof(sb_tensor *)), **next = parameters;
    for (int i = 0; i < count; i++) {
        *next++ = layers[i].weight;
        *next++ = layers[i].bias;
    }
    return (sb_tensors){parameters, 2 * count};
}

sb_tensor *sb_conv_stack(sb_tensor *images, const sb_conv *layers, int count) {
    conv_stack *stack = describe_stack(images, layers, count);
    conv_layer *last = &stack->layers[count - 1];
    sb_tensor *y =
        sb_empty(SB_F32, SB_SHAPE(stack->images, last->out.height, last->out.width, last->out.channels));
    last->outputs = y->f32;
    sb_tensors parameters = parameters_of(layers, count);
    if (sb_will_record(parameters))
        make_room_to_save(stack);
    if (stack->images)
        conv_forward()->run(stack);
    sb_record((sb_op){conv_stack_backward, parameters, SB_TENSORS(y), stack});
    return y;
}
