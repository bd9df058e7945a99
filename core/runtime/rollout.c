// A rollout's graph has a trace of one tick, which each pass fills anew. Between passes, per-episode messages
// are held for each lane. Between rollouts the environments' own lanes are in the store, so a checkpoint has
// all that the episodes under way need.
#include "runtime/rollout.h"
#include "runtime/instances.h"
#include "runtime/lanes.h"
#include "runtime/learn.h"
#include "runtime/play.h"
#include "tensor/memory.h"

#include <string.h>

// Rows of one output's messages.
typedef struct {
    const sb_output *output;
    sb_tensor *value, *lengths;
} column;

typedef struct {
    column *items;
    int count;
} columns;

// A row for each lane, and the first of them as the store has them.
typedef struct {
    sb_tensor *working, *saved;
} lane_rows;

struct sb_rollout {
    sb_node *learner;
    int environments, ticks;
    sb_lanes lanes;
    sb_tensor *slots;
    int *latest_rows; // for each lane, the stored row of its episode's last step in this rollout, or -1
    lane_rows *lasting;
    int lasting_count;
    columns held, stored;
    sb_tensor **choices; // for each draw of a tick
    int choice_count, rows_stored;
    size_t stored_bytes;
    sb_tensor *replayed; // the stored rows of this pass, if it is a replay
};

// ---- Planning

void sb_set_rollout(sb_node *learner, int environments, int ticks) {
    sb_graph *graph = learner->graph;
    if (!graph->environment->plugin->environment)
        sb_reject(learner, NULL,
                  "%s needs an environment whose episodes end one by one, and those of %s (%s) end together; "
                  "use another learner",
                  learner->loaded.name, graph->environment->name, graph->environment->loaded.name);
    if (graph->learner_count > 1)
        sb_reject(
            learner, NULL,
            "%s collects its own episodes, so the learners must take turns; add `alternate: STEPS` to the "
            "stage",
            learner->loaded.name);
    graph->rollout = sb_arena_alloc(graph->arena, 1, sizeof *graph->rollout);
    *graph->rollout = (sb_rollout){.learner = learner, .environments = environments, .ticks = ticks};
    graph->rows = environments;
}

// Named by the stage, so that each stage starts its own episodes.
static sb_tensor *saved_rows(sb_rollout *self, const char *name, sb_dtype dtype, sb_shape row) {
    sb_graph *graph = self->learner->graph;
    const char *owner =
        sb_arena_printf(graph->arena, "episodes/%s/%s", graph->plan->owner->key, self->learner->name);
    const sb_entry wanted = {.name = sb_arena_printf(graph->arena, "%s/%s", owner, name), .owner = owner};
    lane_rows *added = &self->lasting[self->lasting_count++];
    added->saved =
        sb_store_entry(&self->learner->scope, wanted, dtype, sb_with_rows(self->environments, row))->tensor;
    return added->working = sb_lasting(graph->arena, dtype, sb_with_rows(self->lanes.count, row));
}

// Not cleared, so that memory is taken only as it is filled.
static sb_tensor *room_for_rollout(sb_rollout *self, sb_dtype dtype, sb_shape row) {
    const sb_shape shape = sb_with_rows(self->environments * self->ticks, row);
    const size_t size = sb_shape_size(shape);
    if (size > (sb_memory_limit() - self->stored_bytes) / sb_dtype_size(dtype))
        sb_reject(self->learner, NULL, "its rollout passes " SB_MEMORY_LIMIT "; make it shorter",
                  sb_gib(sb_memory_limit()));
    self->stored_bytes += size * sb_dtype_size(dtype);
    sb_arena *arena = self->learner->graph->arena;
    sb_tensor *x = sb_arena_alloc(arena, 1, sizeof *x);
    *x = (sb_tensor){.data = sb_arena_alloc(arena, size, sb_dtype_size(dtype)),
                     .size = size,
                     .shape = shape,
                     .dtype = dtype};
    return x;
}

static void add_column(sb_rollout *self, columns *list, const sb_wire *wire) {
    const sb_output *output = wire->from;
    for (int i = 0; i < list->count; i++)
        if (list->items[i].output == output)
            return;
    const sb_type *type = &output->type;
    for (int axis = 0; axis < type->shape.rank; axis++)
        if (type->shape.dim[axis] == SB_ANY)
            sb_refuse(wire->written->place, "%s cannot keep %s, whose size varies",
                      self->learner->loaded.name, sb_output_name(output));
    column *added = &list->items[list->count++];
    const bool is_held = list == &self->held;
    const sb_dtype dtype = sb_kind_dtype(type->kind);
    const char *name = sb_output_name(output);
    *added = (column){output, .value = is_held ? saved_rows(self, name, dtype, type->shape)
                                               : room_for_rollout(self, dtype, type->shape)};
    if (type->kind == SB_SYMBOLS)
        added->lengths =
            is_held ? saved_rows(self, sb_arena_printf(output->node->graph->arena, "%s/lengths", name),
                                 SB_I32, SB_SCALAR)
                    : room_for_rollout(self, SB_I32, SB_SCALAR);
}

static void plan_wire(sb_rollout *self, const sb_node *reader, const sb_wire *wire) {
    if (wire->is_previous)
        sb_refuse(
            wire->written->place,
            "%s learns from single ticks, so no wire may come from the tick before; remove it, or use a "
            "learner of whole episodes",
            self->learner->loaded.name);
    if (wire->from->type.kind == SB_SOURCE)
        return;
    if (wire->from->is_per_episode && (!reader->is_per_episode || reader->is_rerun))
        add_column(self, &self->held, wire);
    if (reader->is_rerun && !wire->from->node->is_rerun)
        add_column(self, &self->stored, wire);
}

// A gradient may pass through whatever follows a trained node, so that is rerun too.
static void classify(sb_node *node) {
    node->is_rerun = node->learner || node->trainer;
    for (const sb_input_port *input = node->inputs; input < node->inputs + node->input_count; input++) {
        for (const sb_wire *wire = input->wires; wire < input->wires + input->count; wire++) {
            const sb_node *from = wire->from->node;
            node->is_rerun |= from->is_rerun;
            node->needs_step |= from == node->graph->environment ? (wire->from->port->flags & SB_OUTCOME) != 0
                                                                 : from->needs_step;
        }
    }
    if (node == node->graph->environment) {
        node->is_rerun = false;
        node->needs_step = true;
    }
}

void sb_plan_rollout(sb_graph *graph) {
    sb_rollout *self = graph->rollout;
    self->lanes = sb_make_lanes(graph, self->environments, self->ticks);
    self->latest_rows = sb_arena_alloc(graph->arena, self->lanes.count, sizeof(int));
    self->lasting = sb_arena_alloc(graph->arena, 1 + 2 * (size_t)graph->slots, sizeof(lane_rows));
    self->slots = saved_rows(self, "instances", SB_U8, SB_SHAPE((int)sb_slot_size(graph->environment)));
    self->held.items = sb_arena_alloc(graph->arena, graph->slots, sizeof(column));
    self->stored.items = sb_arena_alloc(graph->arena, graph->slots, sizeof(column));
    for (int i = 0; i < graph->order_count; i++) {
        sb_node *node = graph->order[i];
        classify(node);
        for (const sb_input_port *input = node->inputs; input < node->inputs + node->input_count; input++)
            for (int w = 0; w < input->count; w++)
                plan_wire(self, node, &input->wires[w]);
    }
    for (int i = 0; i < self->learner->trainer->term_count; i++)
        plan_wire(self, self->learner, &self->learner->trainer->terms[i].wire);
    for (int i = 0; i < graph->logged_count; i++)
        plan_wire(self, graph->environment, &graph->logged[i].wire);
}

// ---- Passes

// Row i goes to places[i], or without places to first + i.
static void copy_rows(sb_tensor *to, const sb_tensor *from, int first, const int *places) {
    const size_t bytes = from->size / sb_rows(from) * sb_dtype_size(from->dtype);
    for (int i = 0; i < sb_rows(from); i++)
        memcpy(to->u8 + (places ? places[i] : first + i) * bytes, from->u8 + i * bytes, bytes);
}

static void keep_sent(const columns *list, int first, const int *places) {
    for (const column *c = list->items; c < list->items + list->count; c++) {
        const sb_message *message = sb_traced(c->output, 0);
        SB_REQUIRE(message, "%s was not sent, and the learner must keep it", sb_output_name(c->output));
        copy_rows(c->value, message->value, first, places);
        if (c->lengths)
            copy_rows(c->lengths, message->lengths, first, places);
    }
}

static void show(sb_graph *graph, const columns *list, sb_tensor *rows) {
    for (const column *c = list->items; c < list->items + list->count; c++)
        graph->trace[c->output->slot] = (sb_message){
            .value = sb_gather(c->value, rows),
            .lengths = c->lengths ? sb_gather(c->lengths, rows) : NULL,
            .group = 1,
        };
}

static void begin_pass(sb_graph *graph, int rows, bool is_replay) {
    sb_clear_trace(graph, 1, rows);
    sb_tape_recording(is_replay);
    graph->is_collecting = !is_replay;
    graph->pass++;
    graph->instances.slots = graph->rollout->slots->u8;
    graph->rollout->replayed = NULL;
    sb_begin_tick(graph, 0);
}

static void run_per_episode_nodes(sb_graph *graph, bool only_rerun) {
    sb_node *learner = graph->rollout->learner;
    for (int i = 0; i < graph->order_count; i++) {
        sb_node *node = graph->order[i];
        if (!node->is_per_episode || (only_rerun && !node->is_rerun))
            continue;
        sb_run_node(node);
        if (learner->trainer->draw_count)
            sb_reject(
                learner, "trains",
                "%s chooses once an episode, and %s learns from single ticks; give it a learner of whole "
                "episodes, and `alternate` the two",
                node->name, learner->loaded.name);
    }
}

static void turn_to(sb_graph *graph, sb_lane_list list) {
    graph->wanted_rows = list.count;
    graph->instances.playing = list.lanes;
}

static void start_episodes(sb_graph *graph) {
    sb_rollout *self = graph->rollout;
    const sb_lane_list starting = self->lanes.starting;
    if (!starting.count)
        return;
    turn_to(graph, starting);
    sb_start_episodes(graph->environment);
    run_per_episode_nodes(graph, false);
    keep_sent(&self->held, 0, starting.lanes);
    for (int i = 0; i < starting.count; i++)
        self->latest_rows[starting.lanes[i]] = -1;
}

static void show_held(sb_graph *graph) {
    const sb_lane_list playing = graph->rollout->lanes.playing;
    turn_to(graph, playing);
    show(graph, &graph->rollout->held, sb_wrap(SB_I32, SB_SHAPE(playing.count), playing.lanes));
}

static void run_tick(sb_graph *graph, bool with_step) {
    show_held(graph);
    sb_observe_instances(graph->environment);
    for (int i = 0; i < graph->order_count; i++)
        if (!graph->order[i]->is_per_episode && (with_step || !graph->order[i]->needs_step))
            sb_run_node(graph->order[i]);
}

static void keep_choices(sb_rollout *self) {
    const sb_trainer *trainer = self->learner->trainer;
    if (!self->choices) {
        self->choice_count = trainer->draw_count;
        self->choices = sb_arena_alloc(self->learner->graph->arena, self->choice_count, sizeof(sb_tensor *));
        for (int i = 0; i < self->choice_count; i++) {
            const sb_tensor *value = trainer->draws[i].value;
            self->choices[i] = room_for_rollout(self, value->dtype, sb_row_shape(value->shape));
        }
    }
    bool is_alike = trainer->draw_count == self->choice_count;
    for (int i = 0; is_alike && i < self->choice_count; i++) {
        const sb_tensor *value = trainer->draws[i].value, *stored = self->choices[i];
        is_alike = value->size == stored->size / sb_rows(stored) * self->lanes.playing.count &&
                   value->dtype == stored->dtype;
    }
    if (!is_alike)
        sb_reject(self->learner, "trains",
                  "its nodes must make the same draws on every tick, with a row for each episode");
    for (int i = 0; i < self->choice_count; i++)
        copy_rows(self->choices[i], trainer->draws[i].value, self->rows_stored, NULL);
}

static sb_rollout *rollout_of(const sb_node *learner) {
    SB_REQUIRE(learner->graph->rollout, "%s must call sb_set_rollout in its setup", learner->loaded.name);
    return learner->graph->rollout;
}

static void collect_planned(sb_graph *graph) {
    sb_rollout *self = graph->rollout;
    const int rows = self->lanes.playing.count;
    SB_REQUIRE(self->rows_stored + rows <= self->environments * self->ticks,
               "%s collects more ticks than it gave sb_set_rollout", self->learner->loaded.name);
    begin_pass(graph, rows, false);
    start_episodes(graph);
    run_tick(graph, true);
    keep_sent(&self->stored, self->rows_stored, NULL);
    keep_choices(self);
    self->rows_stored += rows;
    sb_log_wires(graph);
}

const sb_ending *sb_collect(sb_node *learner) {
    sb_plan_in_step(&rollout_of(learner)->lanes, learner->graph->environment);
    collect_planned(learner->graph);
    return learner->graph->instances.endings;
}

sb_steps sb_collect_ahead(sb_node *learner) {
    sb_rollout *self = rollout_of(learner);
    sb_plan_ahead(&self->lanes, learner->graph->environment);
    const sb_lane_list playing = self->lanes.playing;
    const int first = self->rows_stored;
    if (!playing.count)
        return (sb_steps){.first = first};
    collect_planned(learner->graph);
    sb_ending *endings = learner->graph->instances.endings;
    int *previous = sb_scratch(playing.count, sizeof *previous);
    for (int i = 0; i < playing.count; i++) {
        const int lane = playing.lanes[i];
        previous[i] = self->latest_rows[lane];
        self->latest_rows[lane] = first + i;
        if (endings[i] == SB_GOES_ON && !self->lanes.owed[lane % self->environments])
            endings[i] = SB_TRUNCATED;
    }
    return (sb_steps){first, playing.count, endings, previous};
}

void sb_look_ahead(sb_node *learner) {
    const int rows = rollout_of(learner)->lanes.playing.count;
    SB_REQUIRE(rows, "%s looks ahead from a pass that had no rows", learner->loaded.name);
    begin_pass(learner->graph, rows, false);
    run_tick(learner->graph, false);
}

void sb_replay(sb_node *learner, const int *rows, int count) {
    sb_graph *graph = learner->graph;
    sb_rollout *self = rollout_of(learner);
    for (int i = 0; i < count; i++)
        SB_REQUIRE(rows[i] < self->rows_stored, "%s replays row %d, which it has not collected",
                   learner->loaded.name, rows[i]);
    begin_pass(graph, count, true);
    self->replayed = sb_wrap(SB_I32, SB_SHAPE(count), rows);
    show(graph, &self->stored, self->replayed);
    for (int i = 0; i < graph->order_count; i++)
        if (graph->order[i]->is_rerun)
            sb_run_node(graph->order[i]);
}

sb_tensor *sb_stored_choice(const sb_node *node) {
    const sb_rollout *self = node->graph->rollout;
    if (!self || !self->replayed || !node->learner)
        return NULL;
    const int draw = node->learner->trainer->draw_count;
    SB_REQUIRE(draw < self->choice_count, "%s makes more draws in training than it did when it acted",
               node->name);
    return sb_gather(self->choices[draw], self->replayed);
}

// What trained nodes made of the episodes under way is as old as their weights were.
static void refresh_held(sb_graph *graph) {
    sb_rollout *self = graph->rollout;
    sb_lane_list *own = &self->lanes.playing;
    for (own->count = 0; own->count < self->environments; own->count++)
        own->lanes[own->count] = own->count;
    begin_pass(graph, own->count, false);
    show_held(graph);
    run_per_episode_nodes(graph, true);
    keep_sent(&self->held, 0, NULL);
}

static void copy_own_lanes(const sb_rollout *self, bool to_store) {
    for (const lane_rows *x = self->lasting; x < self->lasting + self->lasting_count; x++)
        memcpy((to_store ? x->saved : x->working)->data, (to_store ? x->working : x->saved)->data,
               x->saved->size * sb_dtype_size(x->saved->dtype));
}

int sb_drive(sb_graph *graph, int step, int steps_left) {
    sb_node *learner = graph->learners[0];
    sb_rollout *self = rollout_of(learner);
    const int ticks = SB_MIN(self->ticks, (steps_left - 1) / self->environments + 1);
    graph->batch = step;
    graph->pass = 0;
    self->rows_stored = 0;
    for (int i = 0; i < self->environments; i++) {
        self->lanes.owed[i] = ticks;
        self->latest_rows[i] = -1;
    }
    copy_own_lanes(self, false);
    refresh_held(graph);
    learner->plugin->learner->iterate(learner, learner->state, ticks);
    for (int lane = self->environments; lane < self->lanes.count; lane++)
        SB_REQUIRE(!sb_most_ticks_left(graph->environment, lane),
                   "%s must call sb_collect_ahead until it gives no rows", learner->loaded.name);
    copy_own_lanes(self, true);
    sb_tape_recording(true);
    SB_REQUIRE(self->rows_stored, "%s collected nothing in an iteration", learner->loaded.name);
    return self->rows_stored;
}
