// Stands between speakers and listeners, in any game, and spoils what is said: to test whether it matters, or
// to train under noise. Gradients pass through the symbols that survive.
#include <sabir/plugin.h>

enum { MESSAGE };

typedef struct {
    enum { NONE, MUTE, SHUFFLE, SCRAMBLE, REPLACE } change;
    int symbol, with;
    float noise;

    int vocabulary;
    sb_random partners; // kept for a whole episode, so that a row hears one other conversation throughout
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    const sb_type *type = sb_input_type(node, MESSAGE);
    s->vocabulary = type->vocabulary;
    if (SB_MAX(s->symbol, s->with) >= s->vocabulary)
        sb_reject(node, s->symbol > s->with ? "symbol" : "with", "the symbols run from 0 to %d",
                  s->vocabulary - 1);
    sb_set_type(node, MESSAGE, *type);
}

static sb_tensor *filled(sb_shape shape, int value) {
    sb_tensor *x = sb_empty(SB_I32, shape);
    for (size_t i = 0; i < x->size; i++)
        x->i32[i] = value;
    return x;
}

static sb_tensor *in_order(sb_shape shape) {
    sb_tensor *places = sb_empty(SB_I32, shape);
    for (size_t i = 0; i < places->size; i++)
        places->i32[i] = (int)i;
    return places;
}

static sb_message shuffled(sb_message in, sb_random random) {
    sb_tensor *rows = in_order(in.lengths->shape);
    sb_shuffle(&random, rows->i32, sb_rows(rows), sb_rows(rows));
    return (sb_message){sb_gather(in.value, rows), sb_gather(in.lengths, rows),
                        .relaxed = in.relaxed ? sb_gather(in.relaxed, rows) : NULL};
}

static sb_message scrambled(const state *s, sb_message in, sb_random random) {
    sb_tensor *places = in_order(in.value->shape);
    for (size_t row = 0; row < in.lengths->size; row++)
        sb_shuffle(&random, places->i32 + row * sb_width(places), in.lengths->i32[row], in.lengths->i32[row]);
    return (sb_message){
        sb_gather(sb_reshape(in.value, SB_SHAPE(-1)), places), in.lengths,
        .relaxed =
            in.relaxed ? sb_gather(sb_reshape(in.relaxed, SB_SHAPE(-1, s->vocabulary)), places) : NULL};
}

// Replaces `symbol` if asked to, and adds the noise.
static sb_message overwritten(const state *s, sb_message in, sb_random random) {
    sb_tensor *ids = sb_empty(SB_I32, in.value->shape), *kept = sb_empty(SB_F32, ids->shape);
    const size_t length = sb_width(ids);
    for (size_t i = 0; i < ids->size; i++) {
        const bool counts = (int)(i % length) < in.lengths->i32[i / length];
        const bool is_noise = counts && sb_uniform(&random) < s->noise;
        const bool is_replaced = counts && s->change == REPLACE && in.value->i32[i] == s->symbol;
        ids->i32[i] = is_noise      ? sb_between(&random, 0, s->vocabulary - 1)
                      : is_replaced ? s->with
                                    : in.value->i32[i];
        kept->f32[i] = is_noise || is_replaced ? 0 : 1;
    }
    if (!in.relaxed)
        return (sb_message){ids, .lengths = in.lengths};
    sb_tensor *written = sb_scale_rows(sb_one_hot(ids, s->vocabulary), sb_affine(kept, -1, 1));
    return (sb_message){ids, in.lengths, .relaxed = sb_add(sb_scale_rows(in.relaxed, kept), written)};
}

static void forward(sb_node *node, void *self) {
    state *s = self;
    sb_message message = *sb_input(node, MESSAGE);
    const sb_random random = sb_node_random(node);
    if (sb_tick(node) == 0)
        s->partners = random;
    if (s->change == MUTE) // the lengths would say something too
        message = (sb_message){filled(message.value->shape, s->with),
                               .lengths = filled(message.lengths->shape, sb_width(message.value))};
    else if (s->change == SHUFFLE)
        message = shuffled(message, s->partners);
    else if (s->change == SCRAMBLE)
        message = scrambled(s, message, random);
    if (s->change == REPLACE || s->noise > 0)
        message = overwritten(s, message, sb_node_random(node));
    sb_send_message(node, MESSAGE, message);
}

static const sb_option options[] = {
    SB_ENUM(
        state, change, "none", "none|mute|shuffle|scramble|replace",
        "mute: every symbol becomes `with`; shuffle: the episodes of a batch exchange messages; scramble: "
        "a message's symbols change places; replace: `symbol` becomes `with`"),
    SB_INT(state, symbol, 0, 0, 1 << 16, "the symbol that is replaced"),
    SB_INT(state, with, 0, 0, 1 << 16, "the symbol that stands in"),
    SB_SCHEDULED(state, noise, 0, 0, 1,
                 "the chance that a symbol is then drawn afresh from the whole vocabulary"),
    {0},
};

static const sb_port inputs[] = {[MESSAGE] = {"message", SB_SYMBOLS, SB_ANY_SIZE, "what is said"}, {0}};
static const sb_port outputs[] = {[MESSAGE] = {"message", SB_SYMBOLS, 0, "what is heard"}, {0}};

SB_PLUGIN(.doc = "A channel that mutes, shuffles, scrambles or replaces symbols, or adds noise",
          .state_size = sizeof(state), .options = options, .inputs = inputs, .outputs = outputs,
          .setup = setup, .forward = forward);
