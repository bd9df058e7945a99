// A walker in a corridor must stop at a goal that only its guide can see.
#include <sabir/plugin.h>

enum { ACTION };                 // inputs
enum { POSITION, GOAL, REWARD }; // outputs
enum { LEFT, RIGHT, STOP };

typedef struct {
    int cells, batch; // options

    sb_field cell;
} state;

// One episode. The core makes as many as a batch needs, and saves them in checkpoints: no pointers here.
typedef struct {
    int position, goal;
} corridor;

static const sb_field moves = {"move", 3, (const char *const[]){"left", "right", "stop"}};

static void setup(sb_node *node, void *self) {
    state *s = self;
    s->cell = (sb_field){"cell", s->cells, NULL};
    sb_set_episodes(node, s->batch, 2 * s->cells); // the time limit
    sb_expect(node, ACTION, sb_choice_type(&moves, 1));
    sb_set_type(node, POSITION, sb_choice_type(&s->cell, 1));
    sb_set_type(node, GOAL, sb_choice_type(&s->cell, 1));
}

static void reset(const void *self, void *instance, sb_random *random) {
    const state *s = self;
    corridor *c = instance;
    c->position = sb_between(random, 0, s->cells - 1);
    c->goal = sb_between(random, 0, s->cells - 1);
}

static void observe(const void *self, const void *instance, int output, void *row) {
    (void)self;
    const corridor *c = instance;
    *(int *)row = output == GOAL ? c->goal : c->position;
}

static sb_transition step(const void *self, void *instance, const void *const *inputs, sb_random *random) {
    (void)random;
    const state *s = self;
    corridor *c = instance;
    const int move = *(const int *)inputs[ACTION];
    if (move == STOP)
        return (sb_transition){.reward = c->position == c->goal ? 1 : 0, .terminated = true};
    c->position = move == LEFT ? SB_MAX(c->position - 1, 0) : SB_MIN(c->position + 1, s->cells - 1);
    return (sb_transition){0};
}

static const sb_option options[] = {
    SB_INT(state, cells, 5, 2, 1000, "the corridor's length"),
    SB_INT(state, batch, 128, 1, 4096, "episodes played at once"),
    {0},
};

static const sb_port inputs[] = {[ACTION] = {"action", SB_CHOICE, 0, "left, right or stop"}, {0}};
static const sb_port outputs[] = {
    [POSITION] = {"position", SB_CHOICE, 0, "where the walker is"},
    [GOAL] = {"goal", SB_CHOICE, SB_PER_EPISODE, "where it should stop"},
    [REWARD] = {"reward", SB_REAL, SB_OUTCOME, "1 for stopping at the goal"},
    {0},
};

SB_PLUGIN(.doc = "A corridor with a goal that only the guide sees", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup,
          .environment = &(sb_environment){sizeof(corridor), reset, observe, step});
