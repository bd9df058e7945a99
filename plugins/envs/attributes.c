// A generated attribute-value space: every combination is an item, and its view is its meaning.
#include <sabir/dataset.h>
#include <sabir/plugin.h>

typedef struct {
    sb_splitting splitting;
    int attributes;
    sb_ints values;
} state;

static void setup(sb_node *node, void *self) {
    const state *s = self;
    sb_offer(node, sb_attribute_space(node, s->attributes, s->values), &s->splitting);
}

static const sb_option options[] = {
    SB_INT(state, attributes, 3, 1, 24, "how many an item has"),
    SB_INTS(state, values, "10", 2, 1 << 20, "how many each attribute has: one number, or one for each"),
    SB_SPLIT_OPTIONS,
    {0},
};

static const sb_port outputs[] = {{"source", SB_SOURCE, 0, "the combinations"}, {0}};

SB_PLUGIN(.doc = "Every combination of some attributes' values", .state_size = sizeof(state),
          .options = options, .outputs = outputs, .setup = setup);
