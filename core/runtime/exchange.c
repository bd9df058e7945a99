// Sending and receiving: the messages that pass along wires during ticks.
#include "runtime/play.h"

static sb_message *slot_of(const sb_output *output, int tick) {
    const sb_graph *graph = output->node->graph;
    return &graph->trace[(size_t)(output->is_per_episode ? 0 : tick) * graph->slots + output->slot];
}

const sb_message *sb_traced(const sb_output *output, int tick) {
    const sb_message *message = slot_of(output, tick);
    return message->value ? message : NULL;
}

static const sb_message *blank_message(const sb_output *from) {
    const int rows = from->node->graph->episodes;
    for (int axis = 0; axis < from->type.shape.rank; axis++)
        if (from->type.shape.dim[axis] == SB_ANY)
            return NULL;
    sb_message blank = {sb_zeros(sb_kind_dtype(from->type.kind), sb_with_rows(rows, from->type.shape)),
                        .group = 1};
    if (from->type.kind == SB_SYMBOLS)
        blank.lengths = sb_zeros(SB_I32, SB_SHAPE(rows));
    return sb_scratch_copy(&blank, sizeof blank);
}

// `rows` is NULL for all.
static const sb_message *rows_of(const sb_message *message, sb_tensor *rows) {
    if (!message || !rows)
        return message;
    sb_message fewer = *message;
    sb_tensor **parts[] = {&fewer.value, &fewer.lengths, &fewer.log_probs, &fewer.relaxed};
    for (int i = 0; i < SB_COUNT(parts); i++)
        if (*parts[i])
            *parts[i] = sb_gather(*parts[i], rows);
    return sb_scratch_copy(&fewer, sizeof fewer);
}

// What an output held on tick `sent`, which is `tick` or the one before, for the rows that `tick` has.
static const sb_message *still_playing(const sb_output *from, int sent, int tick) {
    const sb_tick_rows *rows = &from->node->graph->tick_rows[tick];
    return rows_of(sb_traced(from, sent), from->is_per_episode ? rows->episodes
                                          : sent < tick        ? rows->kept
                                                               : NULL);
}

static const sb_message *carried(const sb_wire *wire, int tick) {
    if (!wire->is_previous)
        return still_playing(wire->from, tick, tick);
    return tick ? still_playing(wire->from, tick - 1, tick) : blank_message(wire->from);
}

static const sb_message *repeated(const sb_message *message, int group) {
    sb_message more = *message;
    sb_tensor **parts[] = {&more.index, &more.value, &more.lengths, &more.log_probs, &more.relaxed};
    for (int i = 0; i < (more.index ? 1 : SB_COUNT(parts)); i++) // a pool's own rows are shared
        if (*parts[i])
            *parts[i] = sb_repeat(*parts[i], 0, group / message->group);
    more.group = group;
    return sb_scratch_copy(&more, sizeof more);
}

static const sb_message *received(sb_node *node, int input, int wire, int tick) {
    if (wire >= sb_wires(node, input))
        return NULL;
    const sb_wire *from = &node->inputs[input].wires[wire];
    const sb_message *message = carried(from, tick);
    return message && message->group < node->group ? repeated(message, node->group) : message;
}

const sb_message *sb_nth_input(sb_node *node, int input, int wire) {
    const sb_message *message = received(node, input, wire, node->graph->tick);
    if (!message && wire < node->inputs[input].count && !node->inputs[input].wires[wire].is_previous)
        sb_fail("%s needs %s on tick %d, but it was not sent", node->name,
                sb_output_name(node->inputs[input].wires[wire].from), node->graph->tick);
    return message;
}

const sb_message *sb_input(sb_node *node, int input) {
    return sb_nth_input(node, input, 0);
}

sb_tensor *sb_joined(sb_node *node, int input) {
    const int count = sb_wires(node, input);
    sb_tensor **parts = sb_scratch(count, sizeof(sb_tensor *));
    for (int wire = 0; wire < count; wire++)
        parts[wire] = sb_features(sb_nth_input_type(node, input, wire), sb_nth_input(node, input, wire));
    return sb_concat((sb_tensors){parts, count}, 1);
}

// How many choices a row of the input holds, or 0 if it holds anything else.
static int count_choices(sb_node *node, int input) {
    int choices = 0;
    for (int wire = 0; wire < sb_wires(node, input); wire++) {
        const sb_type *type = sb_nth_input_type(node, input, wire);
        const sb_message *message = sb_nth_input(node, input, wire);
        if (type->kind != SB_CHOICE || message->relaxed || message->value->shape.rank != 2)
            return 0;
        choices += sb_width(message->value);
    }
    return choices;
}

sb_tensor *sb_joined_for_layers(sb_node *node, int input) {
    const size_t choices = count_choices(node, input);
    if (!choices)
        return sb_joined(node, input);
    const int rows = sb_rows(sb_input(node, input)->value);
    sb_tensor *places = sb_empty(SB_I32, SB_SHAPE(rows, (int)choices));
    for (int wire = 0, column = 0, first = 0; wire < sb_wires(node, input); wire++) {
        const sb_field *fields = sb_nth_input_type(node, input, wire)->fields;
        const sb_tensor *ids = sb_nth_input(node, input, wire)->value;
        SB_REQUIRE(sb_rows(ids) == rows, "%s: the wires of an input differ in their rows", node->name);
        for (int i = 0, width = sb_width(ids); i < width; first += fields[i++].count, column++)
            for (size_t row = 0; row < (size_t)rows; row++)
                places->i32[row * choices + column] =
                    first + sb_checked_id(ids->i32[row * width + i], fields[i].count);
    }
    return places;
}

const sb_message *sb_input_at(sb_node *node, int input, int tick) {
    SB_REQUIRE(tick >= 0 && tick < node->graph->ticks_played,
               "%s asks for tick %d, which has not been played", node->name, tick);
    return received(node, input, 0, tick);
}

const sb_message *sb_previous_output(sb_node *node, int output) {
    const sb_graph *graph = node->graph;
    if (graph->rollout)
        sb_reject(node, NULL, "it remembers earlier ticks, so it needs a learner of whole episodes");
    return graph->tick ? still_playing(&node->outputs[output], graph->tick - 1, graph->tick) : NULL;
}

sb_tensor *sb_tick_episodes(const sb_node *node, int tick) {
    const sb_graph *graph = node->graph;
    SB_REQUIRE(tick >= 0 && tick < graph->ticks_played, "%s asks for tick %d, which has not been played",
               node->name, tick);
    if (graph->tick_rows[tick].episodes)
        return graph->tick_rows[tick].episodes;
    sb_tensor *all = sb_empty(SB_I32, SB_SHAPE(graph->episodes));
    for (int row = 0; row < graph->episodes; row++)
        all->i32[row] = row;
    return all;
}

static void check_tensor(const sb_output *output, const sb_tensor *x, sb_dtype dtype, sb_shape row,
                         int rows) {
    bool right =
        x->dtype == dtype && x->shape.rank == row.rank + 1 && (output->is_pool || sb_rows(x) == rows);
    for (int axis = 0; right && axis < row.rank; axis++)
        right = row.dim[axis] == SB_ANY || row.dim[axis] == x->shape.dim[axis + 1];
    sb_arena *arena = output->node->graph->arena;
    SB_REQUIRE(right, "%s (%s) should be %d rows of %s, but the plugin sent a tensor %s%s",
               sb_output_name(output), output->node->loaded.name, rows, sb_type_text(arena, &output->type),
               sb_shape_text(arena, x->shape), x->dtype == dtype ? "" : " of another dtype");
}

static void complete_symbols(const sb_output *output, sb_message *message, int rows) {
    const sb_shape row = sb_row_shape(message->value->shape);
    const sb_shape spread = SB_SHAPE(row.dim[0], output->type.vocabulary);
    if (!message->lengths) {
        message->lengths = sb_empty(SB_I32, SB_SHAPE(sb_rows(message->value)));
        for (size_t i = 0; i < message->lengths->size; i++)
            message->lengths->i32[i] = row.dim[0];
    }
    check_tensor(output, message->lengths, SB_I32, SB_SCALAR, rows);
    if (message->log_probs)
        check_tensor(output, message->log_probs, SB_F32, spread, rows);
    if (message->relaxed)
        check_tensor(output, message->relaxed, SB_F32, spread, rows);
}

void sb_send_message(sb_node *node, int output, sb_message message) {
    SB_REQUIRE(output >= 0 && output < node->output_count && node->outputs[output].type.kind && message.value,
               "%s sends its output number %d without a type or without a value", node->loaded.name, output);
    const sb_output *port = &node->outputs[output];
    const int rows = node->graph->wanted_rows * node->group;
    check_tensor(port, message.value, sb_kind_dtype(port->type.kind), port->type.shape, rows);
    if (port->type.kind == SB_SYMBOLS)
        complete_symbols(port, &message, rows);
    if (node->pool)
        message.index = sb_traced(node->pool, node->graph->tick)->index;
    SB_REQUIRE(port->is_pool == (message.index != NULL),
               "%s must have an index if, and only if, it is a pool", sb_output_name(port));
    message.group = node->group;
    if (node->graph->tap.call)
        node->graph->tap.call(node->graph->tap.context, port, &message);
    *slot_of(port, node->graph->tick) = message;
}

void sb_send(sb_node *node, int output, sb_tensor *value) {
    sb_send_message(node, output, (sb_message){.value = value});
}

sb_tensor *sb_wire_mean(const sb_wire *wire) {
    const sb_output *from = wire->from;
    const int ticks = from->is_per_episode ? 1 : from->node->graph->ticks_played;
    sb_tensor *sum = NULL;
    size_t count = 0;
    for (int tick = 0; tick < ticks; tick++) {
        const sb_message *message = carried(wire, tick);
        if (!message)
            continue;
        sum = sb_add_term(sum, 1, sb_sum(message->value));
        count += message->value->size;
    }
    return count ? sb_affine(sum, 1.0F / (float)count, 0) : NULL;
}

sb_tensor *sb_input_mean(sb_node *learner, int input) {
    return sb_wires(learner, input) ? sb_wire_mean(&learner->inputs[input].wires[0]) : NULL;
}
