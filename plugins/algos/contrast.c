// SimCLR's loss, NT-Xent (Chen et al., 2020): among all the batch's other views, each view should be most
// like the other view of its own row. Rows should show different things.
#include <sabir/plugin.h>

enum { ONE, OTHER };
enum { LOSS, FOUND };

typedef struct {
    float temperature;
} state;

static void setup(sb_node *node, void *self) {
    (void)self;
    sb_expect(node, OTHER, *sb_input_type(node, ONE));
    sb_set_type(node, LOSS, sb_real_type(SB_SCALAR));
    sb_set_type(node, FOUND, sb_real_type(SB_SCALAR));
}

// [2 x rows] -> [rows]
static sb_tensor *mean_of_views(sb_tensor *x) {
    return sb_affine(sb_sum_axis(sb_reshape(x, SB_SHAPE(2, -1)), 0), 0.5F, 0);
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_tensor *views = sb_unit_rows(sb_concat(SB_TENSORS(sb_joined(node, ONE), sb_joined(node, OTHER)), 0));
    const int count = sb_rows(views);
    sb_tensor *partners = sb_empty(SB_I32, SB_SHAPE(count));
    sb_tensor *not_itself = sb_zeros(SB_F32, SB_SHAPE(count, count));
    for (int i = 0; i < count; i++) {
        partners->i32[i] = (i + count / 2) % count;
        not_itself->f32[(size_t)i * count + i] = -1e9F;
    }
    sb_tensor *logits = sb_add_term(not_itself, 1 / s->temperature, sb_matmul_t(views, views));
    sb_send(node, LOSS, mean_of_views(sb_cross_entropy(logits, partners)));
    sb_send(node, FOUND, mean_of_views(sb_pick(sb_one_hot(sb_argmax(logits), count), partners)));
}

static const sb_option options[] = {
    SB_SCHEDULED(state, temperature, 0.1, 1e-4, 1e3, "divides the cosines"),
    {0},
};

static const sb_port inputs[] = {
    [ONE] = {"one", SB_REAL, 0, "features of one view"},
    [OTHER] = {"other", SB_REAL, 0, "features of another view of the same thing"},
    {0},
};

static const sb_port outputs[] = {
    [LOSS] = {"loss", SB_REAL, 0, "to minimise"},
    [FOUND] = {"found", SB_REAL, 0, "the share of the row's two views that are nearest to each other"},
    {0},
};

SB_PLUGIN(.doc = "A contrastive loss between two views: SimCLR's NT-Xent", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
