// A population of agents: one member plays in each update, and now and then a newcomer takes a member's
// place. With one member, that is the periodic reset of Li and Bowling's ease of teaching (2019).
#include <sabir/plugin.h>

enum { MEMBER };

typedef struct {
    int size, tested, reset_every, first_reset;
    enum { AT_RANDOM, IN_TURN } pick;
    enum { OLDEST, ANY, ALL } reset;

    sb_field field;
    sb_tensor *updates; // so far, over all stages
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    if (s->tested >= s->size)
        sb_reject(node, "tested", "the members run from 0 to %d", s->size - 1);
    sb_set_members(node, s->size, s->tested);
    s->updates = sb_variable(sb_node_scope(node), "updates", SB_I32, SB_SCALAR, 0);
    s->field = (sb_field){sb_node_name(node), s->size, NULL};
    sb_set_type(node, MEMBER, sb_choice_type(&s->field, 1));
}

static void reset_if_due(sb_node *node, const state *s, int updates, sb_random *random) {
    const int since_first = updates - (s->first_reset ?: s->reset_every);
    if (!s->reset_every || since_first < 0 || since_first % s->reset_every)
        return;
    const int chosen =
        s->reset == ANY ? sb_between(random, 0, s->size - 1) : since_first / s->reset_every % s->size;
    for (int member = 0; member < s->size; member++)
        if (s->reset == ALL || member == chosen)
            sb_reset_member(node, member, sb_fork_named(*random, "weights"));
}

static int pick(sb_node *node, void *self, sb_random random) {
    const state *s = self;
    const int updates = SB_MAX(s->updates->i32[0], 0);
    s->updates->i32[0] = updates + (updates < INT32_MAX);
    const int drawn = sb_between(&random, 0, s->size - 1);
    reset_if_due(node, s, updates, &random);
    return s->pick == IN_TURN ? updates % s->size : drawn;
}

static void forward(sb_node *node, void *self) {
    (void)self;
    sb_tensor *members = sb_empty(SB_I32, SB_SHAPE(sb_episodes(node), 1));
    for (size_t row = 0; row < members->size; row++)
        members->i32[row] = sb_member(node);
    sb_send(node, MEMBER, members);
}

static const sb_option options[] = {
    SB_INT(state, size, 4, 1, SB_MOST_MEMBERS, "how many members there are"),
    SB_ENUM(state, pick, "random", "random|in_turn", "who plays in each update"),
    SB_INT(state, reset_every, 0, 0, 2e9, "updates between resets; 0 for never"),
    SB_INT(state, first_reset, 0, 0, 2e9, "updates before the first; 0 for `reset_every`"),
    SB_ENUM(state, reset, "oldest", "oldest|random|all", "who gets new weights at a reset"),
    SB_INT(state, tested, -1, -1, SB_MOST_MEMBERS - 1, "the one member that evaluations play; -1 for each"),
    {0},
};

static const sb_port outputs[] = {[MEMBER] = {"member", SB_CHOICE, 0, "who is playing"}, {0}};

SB_PLUGIN(.doc = "A population: copies of the nodes that name it, with random pairing and periodic resets",
          .state_size = sizeof(state), .options = options, .outputs = outputs, .setup = setup,
          .forward = forward, .pick = pick);
