// A dialogue of several rounds. One agent sees an item; the other is told which of its attributes to find
// out, and names their values after the last round. A tick is a round, and what is said in it is wired from
// agent to agent, so the game never sees it.
#include <sabir/plugin.h>

enum { SOURCE, SCORES };
enum { ITEM, TASK, MEANING, REWARD, CROSS_ENTROPY };

typedef struct {
    int batch, rounds, asked;

    const sb_source *source;
    int attributes, values; // the most values that an attribute has

    sb_tensor *answers; // I32 [rows, asked], for the episodes being played
} state;

static sb_type task_type(sb_node *node, const state *s) {
    sb_arena *arena = sb_node_arena(node);
    const char **names = sb_arena_alloc(arena, s->attributes, sizeof *names);
    for (int i = 0; i < s->attributes; i++)
        names[i] = s->source->meaning.fields[i].name;
    sb_field *fields = sb_arena_alloc(arena, s->asked, sizeof *fields);
    for (int i = 0; i < s->asked; i++)
        fields[i] = (sb_field){sb_arena_printf(arena, "asked_%d", i + 1), s->attributes, names};
    return sb_choice_type(fields, s->asked);
}

static void setup(sb_node *node, void *self) {
    state *s = self;
    s->source = sb_input_type(node, SOURCE)->source;
    s->attributes = s->source->meaning.shape.dim[0];
    if (!s->source->chosen_count)
        sb_reject(node, "source", "the source's split has no items");
    if (s->asked > s->attributes)
        sb_reject(node, "asked", "the items have only %d attributes; lower `asked`", s->attributes);
    for (int i = 0; i < s->attributes; i++)
        s->values = SB_MAX(s->values, s->source->meaning.fields[i].count);

    sb_set_episodes(node, s->batch, s->rounds);
    sb_expect(node, SCORES, sb_real_type(SB_SHAPE(s->asked * s->values)));
    sb_set_type(node, ITEM, s->source->view);
    sb_set_type(node, TASK, task_type(node, s));
    sb_set_type(node, MEANING, s->source->meaning);
    sb_set_type(node, REWARD, sb_real_type(SB_SCALAR));
    sb_set_type(node, CROSS_ENTROPY, sb_real_type(SB_SCALAR));
}

static sb_tensor *draw_tasks(state *s, const sb_tensor *meanings, sb_random random) {
    sb_tensor *tasks = sb_empty(SB_I32, SB_SHAPE(sb_rows(meanings), s->asked));
    s->answers = sb_empty(SB_I32, tasks->shape);
    int *order = sb_scratch(s->attributes, sizeof *order);
    for (int i = 0; i < s->attributes; i++)
        order[i] = i;
    for (size_t row = 0; row < (size_t)sb_rows(meanings); row++) {
        sb_shuffle(&random, order, s->attributes, s->asked);
        for (int i = 0; i < s->asked; i++) {
            tasks->i32[row * s->asked + i] = order[i];
            s->answers->i32[row * s->asked + i] = meanings->i32[row * s->attributes + order[i]];
        }
    }
    return tasks;
}

static void observe(sb_node *node, void *self) {
    state *s = self;
    if (sb_tick(node) > 0)
        return;
    const int rows = sb_episodes(node);
    sb_random dealing = sb_node_random(node);
    int *items = sb_scratch(rows, sizeof *items), *showings = sb_scratch(rows, sizeof *showings);
    for (int row = 0; row < rows; row++) {
        items[row] = s->source->chosen[sb_between(&dealing, 0, s->source->chosen_count - 1)];
        showings[row] = row;
    }
    sb_tensor *meanings = sb_meanings(s->source, items, rows);
    sb_send(node, MEANING, meanings);
    sb_send(node, TASK, draw_tasks(s, meanings, sb_node_random(node)));
    sb_send(node, ITEM, sb_views(s->source, items, showings, rows, sb_node_random(node), 0));
}

static void step(sb_node *node, void *self) {
    const state *s = self;
    if (!sb_is_last_tick(node))
        return;
    const sb_message *scores = sb_input(node, SCORES);
    sb_tensor *logits = sb_reshape(scores->value, SB_SHAPE(-1, s->asked, s->values));
    sb_tensor *answers = sb_repeat(s->answers, 0, scores->group), *guesses = sb_argmax(logits);
    sb_tensor *reward = sb_empty(SB_F32, SB_SHAPE(sb_rows(logits)));
    for (size_t row = 0; row < reward->size; row++) {
        int right = 0;
        for (size_t at = row * s->asked; at < (row + 1) * s->asked; at++)
            right += guesses->i32[at] == answers->i32[at];
        reward->f32[row] = right == s->asked ? 1 : 0;
    }
    sb_send(node, REWARD, reward);
    sb_send(node, CROSS_ENTROPY, sb_sum_axis(sb_cross_entropy(logits, answers), 1));
}

static const sb_option options[] = {
    SB_INT(state, batch, 128, 1, 1 << 14, "episodes played at once"),
    SB_INT(state, rounds, 2, 1, 256, "ticks in an episode"),
    SB_INT(state, asked, 2, 1, 64, "how many different attributes a task asks for, in a random order"),
    {0},
};

static const sb_port inputs[] = {
    [SOURCE] = {"source", SB_SOURCE, 0, "the items to play with"},
    [SCORES] = {"scores", SB_REAL, 0,
                "a logit for each value of each asked attribute; the last round's count"},
    {0},
};

static const sb_port outputs[] = {
    [ITEM] = {"item", SB_DATA, SB_PER_EPISODE, "the answerer's view of the item"},
    [TASK] = {"task", SB_CHOICE, SB_PER_EPISODE, "the attributes that the asker must find out"},
    [MEANING] = {"meaning", SB_CHOICE, SB_PER_EPISODE, "the item's attributes"},
    [REWARD] = {"reward", SB_REAL, SB_OUTCOME, "after the last round: 1 if every value is right, else 0"},
    [CROSS_ENTROPY] = {"cross_entropy", SB_REAL, SB_OUTCOME, "after the last round: the sum over the task"},
    {0},
};

SB_PLUGIN(.doc = "A dialogue of several rounds: ask about an item that only the other agent sees",
          .state_size = sizeof(state), .options = options, .inputs = inputs, .outputs = outputs,
          .setup = setup, .observe = observe, .step = step);
