// A listener's choice: the similarity between what it understood and each candidate, in a common space.
#include <sabir/plugin.h>

enum { MEANING, CANDIDATES };
enum { SCORES };

typedef struct {
    int width;
    sb_ints layers;
    enum { COSINE, DOT } similarity;
    float scale;

    sb_dense meaning;
    sb_mlp candidate;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    sb_scope *scope = sb_node_scope(node);
    const sb_init he = SB_INIT(SB_HE_NORMAL, 1);
    const int lineup = sb_input_type(node, CANDIDATES)->lineup, features = sb_joined_width(node, CANDIDATES);
    if (!lineup)
        sb_reject(node, "candidates",
                  "`candidates` must come from a game's pool of candidates, directly or through an encoder");
    s->meaning = sb_dense_layer(scope, "meaning", sb_joined_width(node, MEANING), s->width, SB_IDENTITY, he);
    s->candidate = sb_mlp_layers(scope, "candidate", features, s->layers.items, s->layers.count, SB_RELU, he);
    s->candidate.layers[s->candidate.count++] = sb_dense_layer(
        scope, "candidate.out", s->layers.count ? s->layers.items[s->layers.count - 1] : features, s->width,
        SB_IDENTITY, he);
    sb_set_type(node, SCORES, sb_real_type(SB_SHAPE(lineup)));
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_tensor *query = sb_apply(&s->meaning, sb_joined(node, MEANING));
    sb_tensor *pool =
        sb_dense_stack(sb_joined_for_layers(node, CANDIDATES), s->candidate.layers, s->candidate.count, NULL);
    if (s->similarity == COSINE) {
        query = sb_unit_rows(query);
        pool = sb_unit_rows(pool);
    }
    sb_send(node, SCORES, sb_affine(sb_match(query, pool, sb_input(node, CANDIDATES)->index), s->scale, 0));
}

static const sb_option options[] = {
    SB_INT(state, width, 128, 1, 1 << 16, "of the common space"),
    SB_INTS(state, layers, "[128]", 1, 1 << 16, "the hidden layers that a candidate goes through first"),
    SB_ENUM(state, similarity, "cosine", "cosine|dot", "how the two are compared"),
    SB_SCHEDULED(state, scale, 10, 0, 1e4, "multiplies the similarity"),
    {0},
};

static const sb_port inputs[] = {
    [MEANING] = {"meaning", SB_REAL | SB_CHOICE, SB_MANY, "what the listener understood"},
    [CANDIDATES] = {"candidates", SB_REAL | SB_CHOICE, SB_POOL, "the features of the candidates"},
    {0},
};
static const sb_port outputs[] = {
    [SCORES] = {"scores", SB_REAL, 0, "one for each of the episode's candidates"}, {0}};

SB_PLUGIN(.doc = "Scores each candidate by its similarity to what was understood",
          .state_size = sizeof(state), .options = options, .inputs = inputs, .outputs = outputs,
          .setup = setup, .forward = forward);
