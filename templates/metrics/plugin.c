// How often a symbol repeats the one before it.
#include <sabir/plugin.h>

enum { MESSAGE }; // inputs

typedef struct {
    double repeats, pairs;
} state;

static void forward(sb_node *node, void *self) {
    state *s = self;
    const sb_message *message = sb_input(node, MESSAGE);
    const int *symbols = message->value->i32; // [rows, width]
    for (int row = 0; row < sb_rows(message->value); row++, symbols += sb_width(message->value)) {
        for (int t = 1; t < message->lengths->i32[row]; t++) {
            s->repeats += symbols[t] == symbols[t - 1];
            s->pairs++;
        }
    }
}

static void finish(sb_node *node, void *self) {
    const state *s = self;
    if (s->pairs > 0)
        sb_result(node, "repetition", s->repeats / s->pairs);
    else
        sb_undefined(node, "repetition", "no message has two symbols");
}

static const sb_port inputs[] = {[MESSAGE] = {"message", SB_SYMBOLS, 0, "what was said"}, {0}};

SB_PLUGIN(.doc = "How often a symbol repeats the one before it", .state_size = sizeof(state),
          .inputs = inputs, .forward = forward, .finish = finish);
