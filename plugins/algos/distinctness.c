// A loss that asks for different messages for the different things in a batch. It needs no labels, but it
// does rely on a batch holding distinct meanings.
//
// With p(i, t) the speaker's distribution for row i at position t, s(i, j) = sum over t of
// log(p(i, t) . p(j, t) + floor), and the loss is the cross-entropy of softmax over j of s(i, j) against j =
// i.
#include <sabir/plugin.h>

enum { MESSAGE };
enum { LOSS };

typedef struct {
    float floor;
} state;

static void setup(sb_node *node, void *self) {
    (void)self;
    sb_set_type(node, LOSS, sb_real_type(SB_SCALAR));
}

static sb_tensor *multiples_of(int factor, int count) {
    sb_tensor *numbers = sb_empty(SB_I32, SB_SHAPE(count));
    for (int i = 0; i < count; i++)
        numbers->i32[i] = i * factor;
    return numbers;
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    const sb_message *message = sb_input(node, MESSAGE);
    if (!message->log_probs)
        sb_reject(node, "message", "it needs the symbols' distributions; wire it straight to a speaker");
    // Samples for one episode ought to agree, so only the first of each takes part.
    const int rows = sb_rows(message->value) / message->group;
    sb_tensor *probs = sb_exp(sb_gather(message->log_probs, multiples_of(message->group, rows))),
              *agreement = NULL;
    for (int t = 0; t < probs->shape.dim[1]; t++) {
        sb_tensor *p = sb_reshape(sb_slice(probs, 1, t, 1), SB_SHAPE(rows, -1));
        agreement = sb_add_term(agreement, 1, sb_log(sb_affine(sb_matmul_t(p, p), 1, s->floor)));
    }
    sb_send(node, LOSS, sb_repeat(sb_cross_entropy(agreement, multiples_of(1, rows)), 0, message->group));
}

static const sb_option options[] = {
    SB_SCHEDULED(state, floor, 0.001, 1e-20, 1e3,
                 "added to each agreement: lower lets one position tell two rows apart"),
    {0},
};

static const sb_port inputs[] = {
    [MESSAGE] = {"message", SB_SYMBOLS, 0, "a speaker's, with its distributions"}, {0}};
static const sb_port outputs[] = {
    [LOSS] = {"loss", SB_REAL, 0, "low when no other row would get this row's message"}, {0}};

SB_PLUGIN(.doc = "A loss term: different rows should get different messages", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup, .forward = forward);
