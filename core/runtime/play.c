// Ticks: which nodes run when, and on which rows.
#include "runtime/play.h"
#include "runtime/instances.h"

#include <string.h>

// Prepares a node for a call on this tick.
static void enter(sb_node *node) {
    node->group = 1;
    for (const sb_input_port *input = node->inputs; input < node->inputs + node->input_count; input++) {
        for (const sb_wire *wire = input->wires; wire < input->wires + input->count; wire++) {
            const sb_message *message = sb_traced(wire->from, node->graph->tick);
            if (message)
                node->group = SB_MAX(node->group, message->group);
        }
    }
    for (int i = 0; i < node->scope.count; i++)
        node->scope.entries[i]->tensor->tracked = node->learner && node->scope.entries[i]->is_parameter;
}

void sb_run_node(sb_node *node) {
    const sb_plugin *plugin = node->plugin;
    void (*call)(sb_node *, void *) = node == node->graph->environment ? plugin->step : plugin->forward;
    enter(node);
    if (plugin->environment)
        sb_step_instances(node);
    else if (call)
        call(node, node->state);
}

void sb_begin_tick(sb_graph *graph, int tick) {
    graph->tick = tick;
    graph->ticks_played = tick + 1;
    for (int i = 0; i < graph->order_count; i++)
        graph->order[i]->calls = 0;
    enter(graph->environment);
}

static void observe(sb_node *environment) {
    sb_graph *graph = environment->graph;
    if (!environment->plugin->environment) {
        environment->plugin->observe(environment, environment->state);
        return;
    }
    if (!graph->tick) {
        graph->instances.slots = sb_scratch(graph->episodes, sb_slot_size(environment));
        sb_start_episodes(environment);
    }
    sb_observe_instances(environment);
}

static void play_tick(sb_graph *graph, int tick) {
    sb_begin_tick(graph, tick);
    observe(graph->environment);
    for (int i = 0; i < graph->order_count; i++)
        if (!graph->order[i]->is_per_episode || !tick)
            sb_run_node(graph->order[i]);
    graph->rows_played += graph->wanted_rows;
}

// Sets the rows of the next tick.
static void drop_ended(sb_graph *graph) {
    sb_tick_rows *next = &graph->tick_rows[graph->tick + 1];
    int *kept = sb_scratch(graph->wanted_rows, sizeof *kept), count = 0;
    for (int row = 0; row < graph->wanted_rows; row++)
        if (graph->instances.endings[row] == SB_GOES_ON)
            kept[count++] = row;
    next->episodes = next[-1].episodes;
    if (count && count < graph->wanted_rows) {
        next->kept = sb_wrap(SB_I32, SB_SHAPE(count), kept);
        next->episodes = next->episodes ? sb_gather(next->episodes, next->kept) : next->kept;
        graph->instances.playing = next->episodes->i32;
    }
    graph->wanted_rows = count;
}

static void *scratch_zeros(size_t count, size_t size) {
    return memset(sb_scratch(count, size), 0, count * size);
}

void sb_clear_trace(sb_graph *graph, int ticks, int rows) {
    sb_tape_reset();
    graph->trace = scratch_zeros((size_t)ticks * graph->slots, sizeof(sb_message));
    graph->tick_rows = scratch_zeros(ticks, sizeof(sb_tick_rows));
    graph->episodes = graph->wanted_rows = rows;
    graph->rows_played = 0;
    graph->instances.playing = NULL;
    for (int i = 0; i < graph->learner_count; i++)
        graph->learners[i]->trainer->draw_count = 0;
}

void sb_log_wires(sb_graph *graph) {
    for (const sb_term *term = graph->logged; term < graph->logged + graph->logged_count; term++) {
        const sb_tensor *mean = sb_wire_mean(&term->wire);
        if (mean)
            sb_add_to_mean(graph->means, term->name, (double)mean->f32[0] * graph->episodes, graph->episodes);
    }
}

void sb_play(sb_graph *graph, int rows, uint64_t batch) {
    sb_clear_trace(graph, graph->ticks, rows);
    graph->batch = batch;
    for (int tick = 0; tick < graph->ticks && graph->wanted_rows; tick++) {
        play_tick(graph, tick);
        if (graph->environment->plugin->environment && tick + 1 < graph->ticks)
            drop_ended(graph);
    }
    graph->wanted_rows = rows;
    sb_log_wires(graph);
}
