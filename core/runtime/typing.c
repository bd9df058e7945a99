// Setting nodes up in the order of their wires, and checking that both ends of each wire agree.
#include "runtime/instances.h"
#include "runtime/members.h"

#include <glib.h>

const char *sb_kinds_text(sb_arena *arena, unsigned kinds) {
    static const char *const names[] = {"reals", "image", "symbols", "choice", "mask", "source"};
    const char *text = NULL;
    for (int bit = 0; bit < SB_COUNT(names); bit++)
        if (kinds & (1U << bit))
            text = text ? sb_arena_printf(arena, "%s or %s", text, names[bit]) : names[bit];
    return text ?: "nothing";
}

static int field_count(const sb_type *choice) {
    return choice->shape.dim[choice->shape.rank - 1];
}

const char *sb_type_text(sb_arena *arena, const sb_type *type) {
    const char *kind = sb_kinds_text(arena, type->kind), *shape = sb_shape_text(arena, type->shape);
    if (type->kind == SB_SOURCE)
        return sb_arena_printf(arena, "source of %d items out of %d: %s, meaning %s",
                               type->source->chosen_count, type->source->items,
                               sb_type_text(arena, &type->source->view),
                               sb_type_text(arena, &type->source->meaning));
    if (type->kind == SB_SYMBOLS)
        return sb_arena_printf(arena, "%s %s from a vocabulary of %d", kind, shape, type->vocabulary);
    if (type->kind != SB_CHOICE || !type->fields)
        return type->kind == SB_REAL && !type->shape.rank ? "one real"
                                                          : sb_arena_printf(arena, "%s %s", kind, shape);
    g_autoptr(GString) fields = g_string_new(NULL);
    for (int i = 0; i < field_count(type); i++)
        g_string_append_printf(fields, "%s%s: %d", i ? ", " : "", type->fields[i].name,
                               type->fields[i].count);
    return sb_arena_printf(arena, "%s (%s)", kind, fields->str);
}

const char *sb_output_name(const sb_output *output) {
    return sb_arena_printf(output->node->graph->arena, "%s.%s", output->node->name, output->port->name);
}

static bool fits(const sb_type *given, const sb_type *expected) {
    if (given->kind != expected->kind || given->shape.rank != expected->shape.rank ||
        given->vocabulary != expected->vocabulary)
        return false;
    for (int axis = 0; axis < given->shape.rank; axis++)
        if (expected->shape.dim[axis] != SB_ANY && given->shape.dim[axis] != expected->shape.dim[axis])
            return false;
    for (int i = 0; given->fields && expected->fields && i < field_count(given); i++)
        if (given->fields[i].count != expected->fields[i].count)
            return false;
    return true;
}

// Names an output that would do, if the graph has one, since that is the likeliest fix.
static const char *suggestion(const sb_node *reader, unsigned kinds, const sb_type *expected) {
    const sb_graph *graph = reader->graph;
    for (const sb_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (const sb_output *other = node->outputs; other < node->outputs + node->output_count; other++)
            if (node != reader && !other->is_pool && expected->kind && fits(&other->type, expected))
                return sb_arena_printf(graph->arena, "wire an output that gives that, such as %s",
                                       sb_output_name(other));
    return sb_arena_printf(graph->arena, "wire an output that gives %s, or put a node between them",
                           expected->kind ? "that" : sb_kinds_text(graph->arena, kinds));
}

static void check_wire(const sb_node *reader, const char *end, unsigned kinds, const sb_type *expected,
                       const sb_wire *wire) {
    sb_arena *arena = reader->graph->arena;
    const sb_output *from = wire->from;
    if (!from->type.kind)
        sb_refuse(wire->written->place, "%s is not sent with the options and wires that %s has (%s)",
                  sb_output_name(from), from->node->name, from->port->help);
    if ((from->type.kind & kinds) && (!expected->kind || fits(&from->type, expected)))
        return;
    sb_refuse(wire->written->place, "%s takes %s, but %s gives %s; %s", end,
              expected->kind ? sb_type_text(arena, expected) : sb_kinds_text(arena, kinds),
              sb_output_name(from), sb_type_text(arena, &from->type), suggestion(reader, kinds, expected));
}

static _Noreturn void refuse_pool(const sb_wire *wire, const char *end) {
    sb_refuse(wire->written->place,
              "%s takes one row for each episode, but the rows of %s are a pool of candidates; "
              "wire an output that does not come from the pool",
              end, sb_output_name(wire->from));
}

static void check_fixed_size(const sb_wire *wire, const char *end) {
    const sb_type *type = &wire->from->type;
    for (int axis = 0; axis < type->shape.rank; axis++)
        if (type->shape.dim[axis] == SB_ANY)
            sb_refuse(wire->written->place, "%s needs fixed sizes, but %s gives %s, whose sizes vary", end,
                      sb_output_name(wire->from), sb_type_text(wire->from->node->graph->arena, type));
}

static const sb_output *sole_pool(const sb_node *node) {
    if (sb_is_environment(node->plugin) || !node->output_count)
        return NULL;
    const sb_output *pool = NULL;
    for (int i = 0; i < node->input_count; i++) {
        for (int w = 0; w < node->inputs[i].count; w++) {
            if (!node->inputs[i].wires[w].from->is_pool || (node->plugin->inputs[i].flags & SB_POOL))
                return NULL;
            pool = node->inputs[i].wires[w].from;
        }
    }
    return pool;
}

// Before setup, only some inputs have their types; all have when every node is set up.
static void check_inputs(const sb_node *node, bool only_typed) {
    for (int i = 0; i < node->input_count; i++) {
        const sb_port *port = &node->plugin->inputs[i];
        const char *end = sb_arena_printf(node->graph->arena, "%s.%s", node->name, port->name);
        for (const sb_wire *wire = node->inputs[i].wires;
             wire < node->inputs[i].wires + node->inputs[i].count; wire++) {
            if (only_typed && !wire->from->node->is_set_up && !wire->from->type.kind)
                continue;
            check_wire(node, end, port->kinds, &node->inputs[i].expected, wire);
            if (wire->from->is_pool && !node->pool && !(port->flags & SB_POOL))
                refuse_pool(wire, end);
            if (!(port->flags & SB_ANY_SIZE))
                check_fixed_size(wire, end);
        }
    }
}

static bool reads_only_per_episode(const sb_node *node) {
    bool any = false;
    for (const sb_input_port *input = node->inputs; input < node->inputs + node->input_count; input++) {
        for (int w = 0; w < input->count; w++) {
            if (!input->wires[w].from->is_per_episode || input->wires[w].is_previous)
                return false;
            any = true;
        }
    }
    return any;
}

static const char *weights_owner(const sb_node *node) {
    if (node->trainer || !*node->settings.share)
        return node->name;
    const sb_value *share = sb_get(node->written, "share");
    const sb_node *owner = sb_named_node(node->graph, share);
    if (owner->plugin != node->plugin || *owner->settings.share)
        sb_refuse(share->place, "%s can share only the weights of another %s that has its own", node->name,
                  node->loaded.name);
    return owner->name;
}

static void set_up(sb_node *node) {
    sb_graph *graph = node->graph;
    if (node->is_set_up)
        return;
    const bool is_environment = sb_is_environment(node->plugin);
    for (int i = 0; i < node->input_count; i++)
        for (int w = 0; w < node->inputs[i].count; w++)
            if (!node->inputs[i].wires[w].is_previous &&
                (!is_environment || node->plugin->inputs[i].kinds == SB_SOURCE))
                set_up(node->inputs[i].wires[w].from->node);
    if (node->population)
        set_up(node->population);
    node->pool = sole_pool(node);
    check_inputs(node, true);

    node->is_per_episode = !is_environment && reads_only_per_episode(node);
    for (sb_output *output = node->outputs; output < node->outputs + node->output_count; output++) {
        output->is_pool = (output->port->flags & SB_POOL) || node->pool;
        output->is_per_episode = (output->port->flags & SB_PER_EPISODE) || node->is_per_episode;
        if (node->pool) // a declared type was given before this was known
            output->type.lineup = node->pool->type.lineup;
    }
    node->scope = (sb_scope){graph->workspace->store, weights_owner(node),
                             .place = sb_place_text(graph->arena, node->written->place)};
    if (!node->loaded.is_shipped)
        sb_depends_on(node, node->loaded.path);
    if (node->plugin->environment)
        sb_type_reward(node);
    sb_set_up_copies(node);
    node->is_set_up = true;
}

static void check_terms(const sb_node *reader, const char *end, const sb_term *terms, int count) {
    for (int i = 0; i < count; i++)
        check_wire(reader, end, SB_REAL, &(sb_type){0}, &terms[i].wire);
}

void sb_set_up_nodes(sb_graph *graph) {
    for (sb_node *const *node = graph->order; node < graph->order + graph->order_count; node++)
        if ((*node)->plugin->declare)
            (*node)->plugin->declare(*node, (*node)->state);
    set_up(graph->environment);
    SB_REQUIRE(graph->rows > 0 && graph->ticks > 0, "%s must call sb_set_episodes in its setup",
               graph->environment->loaded.name);
    for (int i = 0; i < graph->order_count; i++)
        set_up(graph->order[i]);
    for (int i = 0; i < graph->order_count; i++) {
        const sb_node *node = graph->order[i];
        check_inputs(node, false);
        if (node->trainer)
            check_terms(node, "a term of the loss", node->trainer->terms, node->trainer->term_count);
    }
    check_terms(graph->environment, "`log`", graph->logged, graph->logged_count);
}
