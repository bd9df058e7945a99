// Charges each message for its words. The charge joins the game's loss or reward rather than stand beside it,
// so that REINFORCE finds it in the return; with relaxed symbols it is the expected length, which has a
// gradient.
#include <sabir/plugin.h>

enum { MESSAGE, GAME_LOSS, GAME_REWARD };
enum { LOSS, REWARD, LENGTH };

typedef struct {
    float cost;
} state;

static void setup(sb_node *node, void *self) {
    (void)self;
    const sb_type number = sb_real_type(SB_SCALAR);
    for (int input = GAME_LOSS; input <= GAME_REWARD; input++)
        if (sb_wires(node, input))
            sb_expect(node, input, number);
    for (int output = LOSS; output <= LENGTH; output++)
        sb_set_type(node, output, number);
}

static sb_tensor *lengths_of(const sb_type *type, const sb_message *message) {
    if (message->relaxed && type->is_ragged)
        return sb_sum_axis(sb_reshape(message->relaxed, SB_SHAPE(sb_rows(message->value), -1)), 1);
    sb_tensor *lengths = sb_empty(SB_F32, message->lengths->shape);
    for (size_t row = 0; row < lengths->size; row++)
        lengths->f32[row] = (float)message->lengths->i32[row];
    return lengths;
}

static sb_tensor *value_of(const sb_message *message) {
    return message ? message->value : NULL;
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    sb_tensor *lengths = lengths_of(sb_input_type(node, MESSAGE), sb_input(node, MESSAGE));
    sb_send(node, LENGTH, lengths);
    if (s->cost == 0) // so that the backward pass skips it
        lengths = sb_detach(lengths);
    sb_send(node, LOSS, sb_add_term(value_of(sb_input(node, GAME_LOSS)), s->cost, lengths));
    sb_send(node, REWARD, sb_add_term(value_of(sb_input(node, GAME_REWARD)), -s->cost, lengths));
}

static const sb_option options[] = {
    SB_SCHEDULED(state, cost, 0.01, -1e6, 1e6, "of one word; the end symbol is free"),
    {0},
};

static const sb_port inputs[] = {
    [MESSAGE] = {"message", SB_SYMBOLS, 0, "what was said"},
    [GAME_LOSS] = {"loss", SB_REAL, SB_OPTIONAL, "each episode's loss before the charge"},
    [GAME_REWARD] = {"reward", SB_REAL, SB_OPTIONAL, "each episode's reward before the charge"},
    {0},
};

static const sb_port outputs[] = {
    [LOSS] = {"loss", SB_REAL, 0, "the loss plus the charge"},
    [REWARD] = {"reward", SB_REAL, 0, "the reward minus the charge"},
    [LENGTH] = {"length", SB_REAL, 0, "the number of words, or with relaxed symbols the expected number"},
    {0},
};

SB_PLUGIN(.doc = "A loss term: each word of a message has a cost", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
