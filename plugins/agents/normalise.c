// Scales each row of features to one length, so that a frozen encoder's habits of scale do not swamp the
// inputs beside it or saturate what follows.
#include <sabir/plugin.h>

enum { FEATURES };

typedef struct {
    float length;
} state;

static void setup(sb_node *node, void *self) {
    (void)self;
    sb_set_type(node, FEATURES, sb_real_type(SB_SHAPE(sb_joined_width(node, FEATURES))));
}

static void forward(sb_node *node, void *self) {
    sb_send(node, FEATURES, sb_affine(sb_unit_rows(sb_joined(node, FEATURES)), ((state *)self)->length, 0));
}

static const sb_option options[] = {SB_FLOAT(state, length, 1, 0, 1e6, "each row's Euclidean length"), {0}};
static const sb_port inputs[] = {[FEATURES] = {"features", SB_REAL, SB_MANY, "flattened and joined"}, {0}};
static const sb_port outputs[] = {[FEATURES] = {"features", SB_REAL, 0, "the same, scaled"}, {0}};

SB_PLUGIN(.doc = "Scales each row of features to one length", .state_size = sizeof(state), .options = options,
          .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
