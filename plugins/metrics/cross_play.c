// How well each speaker of one population does with each listener of another.
#include <sabir/corpus.h>
#include <sabir/plugin.h>

#include <math.h>

enum { SPEAKER, LISTENER, SCORE };

typedef struct {
    const sb_field *speakers, *listeners;
    double *sums, *counts; // [speakers, listeners]
} state;

static const sb_field *members_at(sb_node *node, int input, const char *name) {
    const sb_type *type = sb_input_type(node, input);
    if (type->shape.dim[0] != 1 || type->fields->count > SB_MOST_MEMBERS)
        sb_reject(node, name, "`%s` must say which member is playing; wire it to a population", name);
    return type->fields;
}

static void setup(sb_node *node, void *self) {
    state *s = self;
    s->speakers = members_at(node, SPEAKER, "speaker");
    s->listeners = members_at(node, LISTENER, "listener");
    sb_expect(node, SCORE, sb_real_type(SB_SCALAR));
    const size_t pairs = (size_t)s->speakers->count * s->listeners->count;
    s->sums = sb_arena_zeros(sb_node_arena(node), 2 * pairs, sizeof *s->sums);
    s->counts = s->sums + pairs;
}

static void forward(sb_node *node, void *self) {
    const state *s = self;
    const sb_tensor *scores = sb_input(node, SCORE)->value;
    const int *speakers = sb_input(node, SPEAKER)->value->i32,
              *listeners = sb_input(node, LISTENER)->value->i32;
    for (size_t row = 0; row < scores->size; row++) {
        const int pair = speakers[row] * s->listeners->count + listeners[row];
        s->sums[pair] += scores->f32[row];
        s->counts[pair]++;
    }
}

static const char *const *names_of(sb_arena *arena, const sb_field *members) {
    const char **names = sb_arena_alloc(arena, members->count, sizeof *names);
    for (int i = 0; i < members->count; i++)
        names[i] = sb_value_name(arena, members, i);
    return names;
}

static void finish(sb_node *node, void *self) {
    const state *s = self;
    double sums[2] = {0}, pairs[2] = {0}, worst = INFINITY; // by whether the two have one number
    for (int pair = 0; pair < s->speakers->count * s->listeners->count; pair++) {
        s->sums[pair] /= s->counts[pair]; // NaN leaves a blank
        if (s->counts[pair] == 0)
            continue;
        const bool is_self = pair / s->listeners->count == pair % s->listeners->count;
        sums[is_self] += s->sums[pair];
        pairs[is_self]++;
        worst = fmin(worst, s->sums[pair]);
    }
    sb_result_unless(node, "self_play", pairs[1] > 0 ? NULL : "no two members of one number played",
                     sums[1] / pairs[1]);
    sb_result_unless(node, "cross_play", pairs[0] > 0 ? NULL : "no two members of different numbers played",
                     sums[0] / pairs[0]);
    sb_result(node, "worst_pair", worst);
    sb_show_heatmap(node,
                    &(sb_heatmap){"Cross-play", s->speakers->name, s->listeners->name, s->speakers->count,
                                  s->listeners->count, names_of(sb_node_arena(node), s->speakers),
                                  names_of(sb_node_arena(node), s->listeners), s->sums});
}

static const sb_port inputs[] = {
    [SPEAKER] = {"speaker", SB_CHOICE, 0, "the speakers' population"},
    [LISTENER] = {"listener", SB_CHOICE, 0, "the listeners' population"},
    [SCORE] = {"score", SB_REAL, 0, "what is averaged for each pair, such as the game's reward"},
    {0},
};

SB_PLUGIN(.doc = "The mean score of each speaker with each listener", .state_size = sizeof(state),
          .inputs = inputs, .setup = setup, .forward = forward, .finish = finish);
