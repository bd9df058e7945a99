// A plugin's view of its node (node.h), apart from messages and choices.
#include "runtime/graph.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

const char *sb_node_name(const sb_node *node) {
    return node->name;
}

sb_arena *sb_node_arena(sb_node *node) {
    return node->arena ?: (node->arena = sb_arena_new());
}

static sb_input_port *input_port(const sb_node *node, int input) {
    SB_REQUIRE(input >= 0 && input < node->input_count, "%s has no input number %d", node->loaded.name,
               input);
    return &node->inputs[input];
}

static sb_output *output_port(const sb_node *node, int output) {
    SB_REQUIRE(output >= 0 && output < node->output_count, "%s has no output number %d", node->loaded.name,
               output);
    return &node->outputs[output];
}

int sb_wires(const sb_node *node, int input) {
    return input_port(node, input)->count;
}

bool sb_is_read(const sb_node *node, int output) {
    return output_port(node, output)->is_read;
}

const sb_type *sb_nth_input_type(const sb_node *node, int input, int wire) {
    const sb_input_port *port = input_port(node, input);
    if (wire >= port->count)
        return NULL;
    const sb_output *from = port->wires[wire].from;
    if (!from->node->is_set_up && !from->type.kind)
        sb_refuse(port->wires[wire].written->place,
                  "%s.%s takes its sizes from its wire, so it cannot close a loop from %s, which does not "
                  "declare its type beforehand",
                  node->name, node->plugin->inputs[input].name, from->node->loaded.name);
    return &from->type;
}

const sb_type *sb_input_type(const sb_node *node, int input) {
    return sb_nth_input_type(node, input, 0);
}

const char *sb_wire_name(const sb_node *node, int input, int wire) {
    SB_REQUIRE(wire >= 0 && wire < sb_wires(node, input), "%s has no wire number %d", node->name, wire);
    return sb_output_name(node->inputs[input].wires[wire].from);
}

int sb_joined_width(const sb_node *node, int input) {
    int64_t width = 0;
    for (int wire = 0; wire < sb_wires(node, input); wire++)
        width += sb_feature_count(sb_nth_input_type(node, input, wire));
    if (width > INT_MAX)
        sb_reject(node, node->plugin->inputs[input].name, "its input passes the limit of %d features",
                  INT_MAX);
    return (int)width;
}

void sb_reject(const sb_node *node, const char *key, const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const sb_value *at = key ? sb_get(node->written, key) ?: sb_get(sb_get(node->written, "in"), key) : NULL;
    sb_refuse((at ?: node->written)->place, "%s, in '%s': %s", node->name, node->graph->plan->owner->key,
              message);
}

sb_scope *sb_node_scope(sb_node *node) {
    SB_REQUIRE(!node->is_set_up, "%s may make parameters only in its setup", node->loaded.name);
    return &node->scope;
}

void sb_set_type(sb_node *node, int output, sb_type type) {
    sb_output *port = output_port(node, output);
    SB_REQUIRE(type.kind & port->port->kinds,
               "%s gives its output '%s' a kind that its port table does not list", node->loaded.name,
               port->port->name);
    port->type = type;
    if (node->pool)
        port->type.lineup = node->pool->type.lineup;
}

void sb_expect(sb_node *node, int input, sb_type type) {
    input_port(node, input)->expected = type;
}

const sb_type *sb_expected_type(const sb_node *node, int output) {
    const sb_node *environment = node->graph->environment;
    for (const sb_input_port *input = environment->inputs;
         input < environment->inputs + environment->input_count; input++)
        if (input->count && input->wires[0].from == output_port(node, output) && input->expected.kind)
            return &input->expected;
    return NULL;
}

void sb_set_episodes(sb_node *node, int rows, int ticks) {
    SB_REQUIRE(node == node->graph->environment, "%s is not an environment, so it has no episodes",
               node->loaded.name);
    node->graph->rows = node->graph->wanted_rows = rows;
    node->graph->ticks = ticks;
}

int sb_episodes(const sb_node *node) {
    return node->graph->wanted_rows;
}

void sb_limit_episodes(sb_node *node, int episodes) {
    node->graph->most_episodes = episodes;
}

int64_t sb_earlier_episodes(const sb_node *node) {
    return (int64_t)node->graph->batch * node->graph->rows;
}

static sb_value *input_file(sb_node *node, const char *path) {
    sb_workspace *workspace = node->graph->workspace;
    SB_EACH (known, workspace->inputs)
        if (!strcmp(known->text, path))
            return known;
    sb_arena *arena = workspace->arena;
    sb_value *file = sb_text_new(arena, sb_arena_printf(arena, "%s", path), node->written->place);
    sb_append(arena, workspace->inputs, file);
    return file;
}

void sb_depends_on(sb_node *node, const char *path) {
    input_file(node, path);
}

void sb_depends_on_hash(sb_node *node, const char *path, uint64_t hash) {
    input_file(node, path)->key = sb_arena_printf(node->graph->workspace->arena, "xxh3:%016" PRIx64, hash);
}

int sb_tick(const sb_node *node) {
    return node->graph->tick;
}

bool sb_is_last_tick(const sb_node *node) {
    return node->graph->tick == node->graph->ticks - 1;
}

bool sb_is_training(const sb_node *node) {
    return node->learner && !node->graph->is_collecting;
}

sb_random sb_node_random(sb_node *node) {
    const sb_graph *graph = node->graph;
    return sb_fork(sb_fork(sb_fork(node->stream, graph->batch), graph->tick + graph->pass), node->calls++);
}

void sb_log_mean(sb_node *node, const char *name, double sum, double count) {
    sb_add_to_mean(node->graph->means, name, sum, count);
}
