// AlexNet's five convolutions with fewer channels, from an image to a vector of features.
#include <sabir/plugin.h>

enum { IMAGE };
enum { FEATURES };
enum { LAYERS = 5 };

typedef struct {
    int kernel;
    sb_conv conv;
} geometry;

// AlexNet's own strides would leave a small image a single cell, so those get finer first layers.
static const struct {
    int least_side;
    geometry first, second;
    int pool;
} designs[] = {
    {112, {11, {.stride = 4, .padding = 2}}, {5, {.stride = 1, .padding = 2}}, 3},
    {48, {5, {.stride = 2, .padding = 2}}, {3, {.stride = 1, .padding = 1}}, 3},
    {0, {3, {.stride = 1, .padding = 1}}, {3, {.stride = 1, .padding = 1}}, 2},
};

// The first, second and last layers pool, if their maps are large enough.
static geometry geometry_of(int layer, int image_side, int map_side) {
    int design = 0;
    while (image_side < designs[design].least_side)
        design++;
    geometry g = layer == 0   ? designs[design].first
                 : layer == 1 ? designs[design].second
                              : (geometry){3, {.stride = 1, .padding = 1}};
    if ((layer < 2 || layer == LAYERS - 1) && map_side > designs[design].pool) {
        g.conv.pool = designs[design].pool;
        g.conv.pool_stride = 2;
    }
    return g;
}

typedef struct {
    sb_ints channels;
    bool batch_norm;

    sb_conv layers[LAYERS];
    sb_norm norm;
    int cells; // of the last map
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    sb_scope *scope = sb_node_scope(node);
    const sb_shape image = sb_input_type(node, IMAGE)->shape;
    if (s->channels.count != LAYERS)
        sb_reject(node, "channels", "`channels` needs %d numbers, one for each layer", LAYERS);
    int height = image.dim[0], width = image.dim[1], channels = image.dim[2];
    for (int i = 0; i < LAYERS; i++) {
        const geometry g = geometry_of(i, SB_MIN(image.dim[0], image.dim[1]), SB_MIN(height, width));
        const int kernel = g.kernel, outputs = s->channels.items[i];
        sb_conv *layer = &s->layers[i];
        *layer = g.conv;
        layer->weight = sb_parameter(scope, sb_arena_printf(sb_node_arena(node), "conv.%d.weight", i),
                                     SB_SHAPE(kernel, kernel, channels, outputs), SB_INIT(SB_HE_NORMAL, 1));
        layer->bias = sb_parameter(scope, sb_arena_printf(sb_node_arena(node), "conv.%d.bias", i),
                                   SB_SHAPE(outputs), SB_INIT(SB_CONSTANT, 0));
        height = sb_conv_side(height, kernel, layer);
        width = sb_conv_side(width, kernel, layer);
        channels = outputs;
    }
    s->cells = height * width;
    if (s->batch_norm)
        s->norm = sb_norm_layer(scope, "norm", s->cells * channels);
    sb_set_type(node, FEATURES, sb_real_type(SB_SHAPE(s->cells * channels)));
}

// [rows, cells, channels] -> [rows, channels x cells]: PyTorch's order, so that its weights fit what follows.
static sb_tensor *channels_first(sb_tensor *maps, int cells) {
    const int rows = sb_rows(maps), channels = sb_width(maps);
    sb_tensor *places = sb_empty(SB_I32, SB_SHAPE(rows, channels * cells));
    int *place = places->i32;
    for (int row = 0; row < rows; row++)
        for (int channel = 0; channel < channels; channel++)
            for (int cell = 0; cell < cells; cell++)
                *place++ = (row * cells + cell) * channels + channel;
    return sb_gather(sb_reshape(maps, SB_SHAPE(-1)), places);
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_tensor *features =
        channels_first(sb_conv_stack(sb_input(node, IMAGE)->value, s->layers, LAYERS), s->cells);
    sb_send(node, FEATURES,
            s->batch_norm ? sb_batch_norm(features, &s->norm, sb_is_training(node)) : features);
}

static const sb_option options[] = {
    SB_INTS(state, channels, "[16, 32, 48, 32, 24]", 1, 1024, "of each convolution"),
    SB_BOOL(state, batch_norm, false, "normalise the features; in training, an image then sees its batch"),
    {0},
};

static const sb_port inputs[] = {[IMAGE] = {"image", SB_IMAGE, 0, "what to encode"}, {0}};
static const sb_port outputs[] = {[FEATURES] = {"features", SB_REAL, 0, "the last map, flattened"}, {0}};

SB_PLUGIN(.doc = "A reduced AlexNet: an image of any size to features", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
