// Object Placement (Appendix C of "Learning Multi-Object Positional Relationships via Emergent
// Communication"): move two objects on a grid until they stand in the relation that a target shows.
#include <sabir/plugin.h>

#include <string.h>

enum { SOURCE, ACTION };
enum { GRID, GOAL, TARGET, REWARD, MOVED };
enum { FIRST, SECOND, RELATION, FIELDS };

typedef struct {
    int x, y; // y is up
} cell;

static const char *const way_names[] = {"right", "left", "top", "bottom", "top_right", "top_left"};
static const cell ways[] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, 1}}; // the first four are moves

typedef struct {
    int side, time_limit, batch;
    float step_reward;

    const sb_source *source;
    cell *relations; // for each of the source's: the signs of the second object's offset from the first
    sb_field grid[6], action[2];
} state;

typedef struct {
    int item;
    sb_random showing;
    cell objects[2];
    int listed_first; // a fixed order would tell the listener which object the relation starts from
} instance;

static int sign(int x) {
    return (x > 0) - (x < 0);
}

static bool is_at(cell a, cell b) {
    return a.x == b.x && a.y == b.y;
}

static cell cell_numbered(const state *s, int number) {
    return (cell){number / s->side, number % s->side};
}

static bool is_solved(const state *s, const instance *e) {
    const int *goal = sb_attributes(s->source, e->item);
    const cell wanted = s->relations[goal[RELATION]], a = e->objects[0], b = e->objects[1];
    return is_at(wanted, (cell){sign(b.x - a.x), sign(b.y - a.y)}) ||
           (goal[FIRST] == goal[SECOND] && is_at(wanted, (cell){sign(a.x - b.x), sign(a.y - b.y)}));
}

static void reset(const void *self, void *episode, sb_random *random) {
    const state *s = self;
    instance *e = episode;
    e->item = s->source->chosen[sb_between(random, 0, s->source->chosen_count - 1)];
    e->showing = sb_fork(*random, 0);
    e->listed_first = sb_between(random, 0, 1);
    do {
        for (int i = 0; i < 2; i++)
            e->objects[i] = cell_numbered(s, sb_between(random, 0, s->side * s->side - 1));
    } while (is_at(e->objects[0], e->objects[1]) || is_solved(s, e));
}

static void observe(const void *self, const void *episode, int output, void *row) {
    const state *s = self;
    const instance *e = episode;
    const int *goal = sb_attributes(s->source, e->item), a = e->listed_first, b = 1 - a;
    if (output == TARGET)
        s->source->render(s->source, e->item, e->showing, 0, row);
    else if (output == GOAL)
        memcpy(row, goal, FIELDS * sizeof(int));
    else
        memcpy(row,
               (int[]){e->objects[a].x, e->objects[a].y, goal[a], e->objects[b].x, e->objects[b].y, goal[b]},
               SB_COUNT(s->grid) * sizeof(int));
}

static sb_transition step(const void *self, void *episode, const void *const *inputs, sb_random *random) {
    (void)random;
    const state *s = self;
    instance *e = episode;
    const int *action = inputs[ACTION];
    const cell from = cell_numbered(s, action[0]), way = ways[action[1]];
    const cell to = {from.x + way.x, from.y + way.y};
    const bool is_inside = to.x >= 0 && to.y >= 0 && to.x < s->side && to.y < s->side;
    for (int i = 0; i < 2; i++)
        if (is_inside && is_at(e->objects[i], from) && !is_at(e->objects[1 - i], to))
            e->objects[i] = to;
    return is_solved(s, e) ? (sb_transition){1, true} : (sb_transition){s->step_reward, false};
}

static cell relation_named(sb_node *node, const char *name) {
    for (int i = 0; i < SB_COUNT(ways); i++)
        if (!strcmp(way_names[i], name))
            return ways[i];
    sb_reject(node, "source", "its source has a relation '%s', which a grid cannot show", name);
}

static void setup(sb_node *node, void *self) {
    state *s = self;
    s->source = sb_input_type(node, SOURCE)->source;
    const sb_field *fields = s->source->meaning.fields;
    if (s->source->meaning.shape.dim[0] != FIELDS || fields[FIRST].count != fields[SECOND].count ||
        !fields[RELATION].values || !s->source->chosen_count)
        sb_reject(node, "source",
                  "its source must have items of two shapes and a named relation, as envs/shapes has");
    s->relations = sb_arena_alloc(sb_node_arena(node), fields[RELATION].count, sizeof(cell));
    for (int i = 0; i < fields[RELATION].count; i++)
        s->relations[i] = relation_named(node, fields[RELATION].values[i]);

    const sb_field object[] = {
        {"x", s->side, NULL}, {"y", s->side, NULL}, {"shape", fields->count, fields->values}};
    for (int i = 0; i < SB_COUNT(s->grid); i++)
        s->grid[i] = object[i % SB_COUNT(object)];
    s->action[0] = (sb_field){"cell", s->side * s->side, NULL};
    s->action[1] = (sb_field){"move", 4, way_names};
    sb_expect(node, ACTION, sb_choice_type(s->action, SB_COUNT(s->action)));
    sb_set_type(node, GRID, sb_choice_type(s->grid, SB_COUNT(s->grid)));
    sb_set_type(node, MOVED, sb_choice_type(s->grid, SB_COUNT(s->grid)));
    sb_set_type(node, GOAL, s->source->meaning);
    sb_set_type(node, TARGET, s->source->view);
    sb_set_episodes(node, s->batch, s->time_limit);
}

static const sb_option options[] = {
    SB_INT(state, side, 3, 2, 256, "the grid's width and height in cells"),
    SB_INT(state, time_limit, 20, 1, 1 << 16, "the most steps in an episode"),
    SB_FLOAT(state, step_reward, -0.01, -1e6, 1e6,
             "of a step that does not solve the task; one that does earns 1"),
    SB_INT(state, batch, 32, 1, 1 << 14, "whole episodes played at once, in tests and by REINFORCE"),
    {0},
};

static const sb_port inputs[] = {
    [SOURCE] = {"source", SB_SOURCE, 0, "the goals: two shapes and a relation"},
    [ACTION] = {"action", SB_CHOICE, 0, "a cell (x times side, plus y), and the way to move what is in it"},
    {0},
};

static const sb_port outputs[] = {
    [GRID] = {"grid", SB_CHOICE, 0, "the x, y and shape of each object, in an order drawn for the episode"},
    [GOAL] = {"goal", SB_CHOICE, SB_PER_EPISODE, "the target's attributes"},
    [TARGET] = {"target", SB_DATA, SB_PER_EPISODE, "a view of the goal"},
    [REWARD] = {"reward", SB_REAL, SB_OUTCOME, "what the step earned"},
    [MOVED] = {"moved", SB_CHOICE, SB_OUTCOME, "the grid as the step left it"},
    {0},
};

SB_PLUGIN(.doc = "Object Placement: move two objects on a grid into a relation", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .outputs = outputs, .setup = setup,
          .environment = &(sb_environment){sizeof(instance), reset, observe, step});
