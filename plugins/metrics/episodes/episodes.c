// Writes what any wires carried to JSON Lines, a line for each tick of each episode, with a key for each
// wire.
#include <sabir/plugin.h>

#include <jansson.h>
#include <string.h>

enum { WIRES };

typedef struct {
    const char *file;
    int episodes;

    const char **keys;
    FILE *out;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    const char *suffix = strrchr(s->file, '.');
    if (strchr(s->file, '/') || !suffix || strcmp(suffix, ".jsonl") != 0)
        sb_reject(node, "file", "'%s' must be a name without a folder that ends in .jsonl", s->file);
    s->keys = sb_arena_alloc(sb_node_arena(node), sb_wires(node, WIRES), sizeof *s->keys);
    for (int wire = 0; wire < sb_wires(node, WIRES); wire++) {
        s->keys[wire] = sb_wire_name(node, WIRES, wire);
        for (int other = 0; other < wire; other++)
            if (!strcmp(s->keys[other], s->keys[wire]))
                sb_reject(node, "wires", "%s is listed twice", s->keys[wire]);
    }
}

// x[item], where `item` counts along the axes before `axis`. A number that is not finite is null.
static json_t *nested(const sb_tensor *x, int axis, size_t item) {
    if (axis >= SB_MIN(x->shape.rank, SB_MAX_RANK))
        return x->dtype == SB_F32 ? json_real(x->f32[item]) ?: json_null()
                                  : json_integer(x->dtype == SB_I32 ? x->i32[item] : x->u8[item]);
    json_t *list = json_array();
    for (int i = 0; i < x->shape.dim[axis]; i++)
        json_array_append_new(list, nested(x, axis + 1, item * x->shape.dim[axis] + i));
    return list;
}

static json_t *row_of(const sb_message *message, size_t row) {
    json_t *value = nested(message->value, 1, row);
    while (message->lengths && json_array_size(value) > (size_t)message->lengths->i32[row])
        json_array_remove(value, json_array_size(value) - 1);
    return value;
}

// Of a pool, that is the episode's own candidates.
static json_t *episode_of(const sb_message *message, size_t row) {
    if (!message)
        return json_null();
    if (!message->index)
        return row_of(message, row);
    json_t *lineup = json_array();
    const size_t seats = sb_width(message->index);
    for (size_t seat = 0; seat < seats; seat++)
        json_array_append_new(lineup, row_of(message, message->index->i32[row * seats + seat]));
    return lineup;
}

static void forward(sb_node *node, void *self) {
    state *s = self;
    s->out = s->out ?: sb_result_file(node, s->file);
    const json_int_t first = sb_earlier_episodes(node);
    const sb_tensor *playing = sb_tick_episodes(node, sb_tick(node));
    for (int row = 0; s->out && row < sb_rows(playing) && first + playing->i32[row] < s->episodes; row++) {
        json_auto_t *line = json_pack("{sI si}", "episode", first + playing->i32[row], "tick", sb_tick(node));
        for (int wire = 0; wire < sb_wires(node, WIRES); wire++)
            json_object_set_new(line, s->keys[wire], episode_of(sb_nth_input(node, WIRES, wire), row));
        SB_REQUIRE(json_dumpf(line, s->out, JSON_REAL_PRECISION(9)) == 0 && fputc('\n', s->out) != EOF,
                   "node '%s' cannot write %s: %m", sb_node_name(node), s->file);
    }
}

// The core closes the file.
static void finish(sb_node *node, void *self) {
    (void)node, (void)self;
}

static const sb_option options[] = {
    SB_TEXT(state, file, "episodes.jsonl", "the file's name in the run folder"),
    SB_INT(state, episodes, 10000, 1, 1e9, "the most episodes to write"),
    {0},
};

static const sb_port inputs[] = {[WIRES] = {"wires", SB_DATA, SB_MANY | SB_POOL | SB_ANY_SIZE,
                                            "any outputs; each is written under its NODE.PORT"},
                                 {0}};

SB_PLUGIN(.doc = "Writes any wires, episode by episode, to a JSON Lines file", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .setup = setup, .forward = forward, .finish = finish);
