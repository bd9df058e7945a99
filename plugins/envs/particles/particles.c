// The particle world of Mordatch and Abbeel (2017). Agents move among landmarks, each with a private frame
// and a private goal that some agent must meet. The whole of it is differentiable.
#include "world.h"

enum { FORCE, GAZE, GUESS };
enum { ENTITIES, GOAL, MEANING, BODIES, ERROR, EFFORT, PREDICTION };

// The columns of `bodies`.
enum { BODY_AT = 0, BODY_GAZE = 2, BODY_COLOUR = 4, BODY_RADIUS = 7, BODY_SHAPE = 8, BODY_WIDTH = 9 };

// Each field's last value stands for no goal, or for no landmark.
static const sb_field fields[] = {
    {"addressee", COLOURS + 1, (const char *const[]){COLOUR_NAMES, "none"}},
    {"action", ACTIONS + 1, (const char *const[]){ACTION_NAMES, "none"}},
    {"landmark", COLOURS + 1, (const char *const[]){COLOUR_NAMES, "none"}},
    {"for", 3, (const char *const[]){"another", "itself", "none"}},
};

static void check_rules(sb_node *node, const rules *r) {
    const struct {
        const char *key;
        int count;
    } lists[] = {{"agents", r->agents.count},
                 {"landmarks", r->landmarks.count},
                 {"actions", r->actions.count},
                 {"topic", r->topic.count}};
    for (int i = 0; i < SB_COUNT(lists); i++)
        if (!lists[i].count)
            sb_reject(node, lists[i].key, "`%s` needs at least one value", lists[i].key);
    if (r->distractors && r->landmark_colours == COLOURS)
        sb_reject(node, "distractors", "the landmarks use all %d colours, so none is left for distractors",
                  COLOURS);
}

static void setup(sb_node *node, void *self) {
    rules *r = self;
    check_rules(node, r);
    read_held_out(node, r);
    sb_set_episodes(node, r->batch, r->ticks);
    sb_expect(node, FORCE, sb_real_type(SB_SHAPE(SB_ANY, 2)));
    sb_expect(node, GAZE, sb_real_type(SB_SHAPE(SB_ANY, 2)));
    sb_expect(node, GUESS, sb_real_type(SB_SHAPE(SB_ANY, SB_ANY, topic_width(r))));
    sb_set_type(node, ENTITIES, sb_real_type(SB_SHAPE(SB_ANY, SB_ANY, entity_width(r))));
    sb_set_type(node, GOAL, sb_real_type(SB_SHAPE(SB_ANY, GOAL_WIDTH)));
    sb_set_type(node, MEANING, (sb_type){SB_CHOICE, SB_SHAPE(SB_ANY, SB_COUNT(fields)), .fields = fields});
    sb_set_type(node, BODIES, sb_real_type(SB_SHAPE(SB_ANY, BODY_WIDTH)));
    sb_set_type(node, ERROR, sb_real_type(SB_SHAPE(SB_ANY)));
    sb_set_type(node, EFFORT, sb_real_type(SB_SHAPE(SB_ANY)));
    if (sb_wires(node, GUESS))
        sb_set_type(node, PREDICTION, sb_real_type(SB_SHAPE(SB_ANY)));
}

static sb_tensor *meanings(const layout *l) {
    sb_tensor *all = sb_empty(SB_I32, SB_SHAPE(l->worlds, l->agent_count, SB_COUNT(fields)));
    int *out = all->i32;
    for (int world = 0; world < l->worlds; world++) {
        const agent *agents = agents_of(l, world);
        for (int i = 0; i < l->agent_count; i++) {
            const goal g = agents[i].goal;
            const int values[] = {g.action == NONE ? NONE : agents[g.addressee].colour, g.action,
                                  g.landmark == NONE ? NONE : landmarks_of(l, world)[g.landmark].colour,
                                  g.action == NONE ? NONE : g.addressee == i};
            for (int field = 0; field < SB_COUNT(fields); field++)
                *out++ = values[field] == NONE ? fields[field].count - 1 : values[field];
        }
    }
    return all;
}

static sb_tensor *bodies(const layout *l, motion now) {
    sb_tensor *all = sb_zeros(SB_F32, SB_SHAPE(l->worlds, l->agent_count + l->landmark_count, BODY_WIDTH));
    float *row = all->f32;
    for (int world = 0; world < l->worlds; world++) {
        for (const agent *a = agents_of(l, world); a < agents_of(l, world + 1); a++, row += BODY_WIDTH) {
            *(point *)(row + BODY_AT) = points(now.position)[a - l->agents];
            *(point *)(row + BODY_GAZE) = points(now.gaze)[a - l->agents];
            write_colour(row + BODY_COLOUR, a->colour);
            row[BODY_RADIUS] = l->rules->radius;
        }
        for (const landmark *m = landmarks_of(l, world); m < landmarks_of(l, world + 1);
             m++, row += BODY_WIDTH) {
            *(point *)(row + BODY_AT) = m->at;
            write_colour(row + BODY_COLOUR, m->colour);
            row[BODY_RADIUS] = l->rules->radius / 2;
            row[BODY_SHAPE] = (float)m->shape;
        }
    }
    return all;
}

static void observe(sb_node *node, void *self) {
    state *s = self;
    if (sb_tick(node) == 0) {
        s->layout = draw_layout(&s->rules, sb_episodes(node), sb_node_random(node));
        s->now = at_rest(&s->layout);
        if (sb_is_read(node, MEANING))
            sb_send(node, MEANING, meanings(&s->layout));
    }
    s->view = look_around(&s->layout, s->now);
    sb_send(node, ENTITIES, s->view.entities);
    sb_send(node, GOAL, s->view.goals);
}

static void step(sb_node *node, void *self) {
    state *s = self;
    const sb_message *gaze = sb_input(node, GAZE);
    s->now = advance(&s->layout, s->now, sb_input(node, FORCE)->value, gaze ? gaze->value : NULL);
    sb_send(node, ERROR, goal_errors(&s->layout, s->now));
    if (sb_is_read(node, EFFORT))
        sb_send(node, EFFORT, sb_sum_axis(sb_square(sb_input(node, FORCE)->value), -1));
    if (sb_is_read(node, BODIES))
        sb_send(node, BODIES, bodies(&s->layout, s->now));
    if (!sb_is_last_tick(node))
        return;
    if (sb_is_read(node, PREDICTION))
        sb_send(node, PREDICTION, prediction_errors(&s->layout, s->view.goals, sb_input(node, GUESS)->value));
    log_scores(node, &s->layout, s->now);
}

static const sb_option options[] = {
    SB_INT(rules, batch, 1024, 1, 1 << 16, "worlds played at once"),
    SB_INT(rules, ticks, 6, 1, 1024, "ticks in an episode"),
    SB_INTS(rules, agents, "[2]", 1, MOST_BODIES, "how many agents; each batch draws one number of a list"),
    SB_INTS(rules, landmarks, "[3]", 1, MOST_BODIES,
            "how many landmarks; each batch draws one number of a list"),
    SB_INT(rules, agent_colours, 3, 1, COLOURS,
           "colours that agents have; they repeat only when they run out"),
    SB_INT(rules, landmark_colours, 3, 1, COLOURS, "colours that landmarks have, in turn"),
    SB_INT(rules, shapes, 1, 1, SHAPES, "shapes that landmarks have, at random"),
    SB_INT(rules, distractors, 0, 0, MOST_BODIES,
           "further landmarks, of other colours, that are never a goal"),

    SB_ENUMS(rules, actions, "[go_to]", "go_to|look_at|do_nothing", "what a goal may ask for"),
    SB_INT(rules, holders, 0, 0, MOST_BODIES, "how many agents hold a goal; 0 for all"),
    SB_ENUM(rules, addressees, "next", "next|anyone",
            "who must meet a goal: the next agent, or by a random permutation any, its holder included"),
    SB_BOOL(rules, conflicts, false, "let the goals for agents of one colour differ"),
    SB_TEXTS(rules, held_out, "[]", "goals that never occur, each as in 'red go_to blue'"),
    SB_BOOL(rules, show_held_out, false, "let the held-out goals occur, and score them apart"),

    SB_ENUMS(rules, sees, "[]", "position|velocity|gaze", "what an agent sees of the others"),
    SB_ENUM(rules, watchers, "all", "all|holders", "which agents see that"),
    SB_BOOL(rules, nearness, false,
            "an aid: a landmark shows exp(-10 x its distance to the observer's goal)"),
    SB_ENUMS(
        rules, topic, "[action, location, addressee]", "action|location|colour|addressee",
        "what is to be guessed of a goal; its landmark's colour is an aid, as it says what to talk about"),
    SB_ENUM(rules, guessed, "all", "all|for_others|for_guesser",
            "which goals are to be guessed; for the rest, the right guess is all zeros"),

    SB_FLOAT(rules, dt, 0.1, 0, 10, "the length of a tick"),
    SB_FLOAT(rules, damping, 0.5, 0, 1, "the share of its velocity that an agent keeps"),
    SB_FLOAT(rules, radius, 0.1, 0, 10, "of an agent"),
    SB_FLOAT(rules, stiffness, 100, 0, 1e4, "of contacts between agents; 0 for none"),
    SB_FLOAT(rules, softness, 0.001, 1e-6, 10, "the distance over which a contact sets in"),
    {0},
};

static const sb_port inputs[] = {
    [FORCE] = {"force", SB_REAL, SB_ANY_SIZE, "[agents, 2], in each agent's frame"},
    [GAZE] = {"gaze", SB_REAL, SB_ANY_SIZE | SB_OPTIONAL,
              "[agents, 2]: where each looks, from itself, in its frame"},
    [GUESS] = {"guess", SB_REAL, SB_ANY_SIZE | SB_OPTIONAL,
               "[agents, agents - 1, topic]: each agent's guesses at the goals of those after it, in a ring"},
    {0},
};

static const sb_port outputs[] = {
    [ENTITIES] = {"entities", SB_REAL, 0, "[agents, entities, features]: what each agent sees, itself first"},
    [GOAL] = {"goal", SB_REAL, 0,
              "[agents, 8]: the action, location and addressee's colour of each agent's goal"},
    [MEANING] = {"meaning", SB_CHOICE, SB_PER_EPISODE, "[agents, 4]: each agent's goal by name, for metrics"},
    [BODIES] = {"bodies", SB_REAL, SB_OUTCOME,
                "[agents + landmarks, 9]: position, gaze, colour, radius and shape, for metrics"},
    [ERROR] = {"error", SB_REAL, SB_OUTCOME, "[goals]: the squared distance by which each goal is missed"},
    [EFFORT] = {"effort", SB_REAL, SB_OUTCOME, "[agents]: the square of each agent's own force"},
    [PREDICTION] = {"prediction", SB_REAL, SB_OUTCOME,
                    "[agents]: on the last tick, the squared error of each agent's guesses; needs `guess`"},
    {0},
};

SB_PLUGIN(.doc = "A differentiable world of agents and landmarks, with private frames and goals",
          .state_size = sizeof(state), .options = options, .inputs = inputs, .outputs = outputs,
          .setup = setup, .observe = observe, .step = step);
