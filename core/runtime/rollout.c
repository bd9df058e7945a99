// A rollout's graph has a trace of one tick, which each pass fills anew. Between passes, per-episode messages
// are held in the store, so a checkpoint has all that the episodes under way need.
#include "runtime/rollout.h"
#include "runtime/instances.h"
#include "runtime/learn.h"
#include "runtime/play.h"

#include <string.h>

static const size_t MOST_STORED_BYTES = (size_t)16 << 30;

// Rows of one output's messages.
typedef struct {
    const sb_output *output;
    sb_tensor *value, *lengths;
} column;

typedef struct {
    column *items;
    int count;
} columns;

struct sb_rollout {
    sb_node *learner;
    int environments, ticks;
    sb_tensor *slots;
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
    return sb_store_entry(&self->learner->scope, wanted, dtype, sb_with_rows(self->environments, row))
        ->tensor;
}

// Not cleared, so that memory is taken only as it is filled.
static sb_tensor *room_for_rollout(sb_rollout *self, sb_dtype dtype, sb_shape row) {
    const sb_shape shape = sb_with_rows(self->environments * self->ticks, row);
    const size_t size = sb_shape_size(shape);
    if (size > (MOST_STORED_BYTES - self->stored_bytes) / sb_dtype_size(dtype))
        sb_reject(self->learner, NULL, "its rollout passes the limit of %zu GiB; make it shorter",
                  MOST_STORED_BYTES >> 30);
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
        if (message->value->data == c->value->data)
            continue;
        copy_rows(c->value, message->value, first, places);
        if (c->lengths)
            copy_rows(c->lengths, message->lengths, first, places);
    }
}

// `rows` is NULL for all.
static void show(sb_graph *graph, const columns *list, sb_tensor *rows) {
    for (const column *c = list->items; c < list->items + list->count; c++)
        graph->trace[c->output->slot] = (sb_message){
            .value = rows ? sb_gather(c->value, rows) : c->value,
            .lengths = rows && c->lengths ? sb_gather(c->lengths, rows) : c->lengths,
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

static void restart_ended(sb_graph *graph) {
    sb_rollout *self = graph->rollout;
    int *ended = sb_scratch(self->environments, sizeof *ended), count = 0;
    for (int slot = 0; slot < self->environments; slot++)
        if (!sb_is_under_way(graph->environment, slot))
            ended[count++] = slot;
    if (!count)
        return;
    graph->wanted_rows = count;
    graph->instances.playing = ended;
    sb_start_episodes(graph->environment);
    run_per_episode_nodes(graph, false);
    keep_sent(&self->held, 0, ended);
    graph->wanted_rows = self->environments;
    graph->instances.playing = NULL;
}

static void run_tick(sb_graph *graph, bool with_step) {
    show(graph, &graph->rollout->held, NULL);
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
    for (int i = 0; is_alike && i < self->choice_count; i++)
        is_alike = trainer->draws[i].value->size * self->ticks == self->choices[i]->size &&
                   trainer->draws[i].value->dtype == self->choices[i]->dtype;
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

const sb_ending *sb_collect(sb_node *learner) {
    sb_graph *graph = learner->graph;
    sb_rollout *self = rollout_of(learner);
    SB_REQUIRE(self->rows_stored < self->environments * self->ticks,
               "%s collects more ticks than it gave sb_set_rollout", learner->loaded.name);
    begin_pass(graph, self->environments, false);
    restart_ended(graph);
    run_tick(graph, true);
    keep_sent(&self->stored, self->rows_stored, NULL);
    keep_choices(self);
    self->rows_stored += self->environments;
    sb_log_wires(graph);
    return graph->instances.endings;
}

void sb_look_ahead(sb_node *learner) {
    begin_pass(learner->graph, rollout_of(learner)->environments, false);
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
    begin_pass(graph, self->environments, false);
    show(graph, &self->held, NULL);
    run_per_episode_nodes(graph, true);
    keep_sent(&self->held, 0, NULL);
}

int sb_drive(sb_graph *graph, int step, int steps_left) {
    sb_node *learner = graph->learners[0];
    sb_rollout *self = rollout_of(learner);
    graph->batch = step;
    graph->pass = 0;
    self->rows_stored = 0;
    refresh_held(graph);
    learner->plugin->learner->iterate(learner, learner->state,
                                      SB_MIN(self->ticks, (steps_left - 1) / self->environments + 1));
    sb_tape_recording(true);
    SB_REQUIRE(self->rows_stored, "%s collected nothing in an iteration", learner->loaded.name);
    return self->rows_stored;
}
