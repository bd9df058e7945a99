// Following wires back from what a stage or an evaluation asks for, to find which nodes run and in what
// order.
#include "runtime/graph.h"
#include "runtime/members.h"

#include <string.h>

// The nodes being visited, innermost first, for naming a loop.
typedef struct path {
    sb_node *node;
    const struct path *from;
} path;

static void add_port_names(sb_names *names, const sb_port *table) {
    for (; table && table->name; table++)
        sb_add_name(names, table->name);
}

// "NODE", "NODE.PORT", or either after "previous ".
static sb_wire read_wire(sb_graph *graph, const sb_value *written) {
    static const char previous[] = "previous ";
    sb_wire wire = {.written = written,
                    .is_previous = !strncmp(sb_as_text(written), previous, strlen(previous))};
    const char *text = written->text + (wire.is_previous ? strlen(previous) : 0), *dot = strchrnul(text, '.');
    const char *name = sb_arena_printf(graph->arena, "%.*s", (int)(dot - text), text);
    sb_node *node = sb_named_node(graph, sb_text_new(graph->arena, name, written->place));
    for (int i = 0; i < node->output_count && !wire.from; i++)
        if (!*dot || !strcmp(dot + 1, node->outputs[i].port->name))
            wire.from = &node->outputs[i];
    if (!wire.from) {
        sb_names names = {0};
        add_port_names(&names, node->plugin->outputs);
        sb_refuse_name(written->place,
                       sb_arena_printf(graph->arena, "%s (%s) has no output", name, node->loaded.name),
                       *dot ? dot + 1 : "", &names);
    }
    wire.from->is_read = true;
    return wire;
}

// A lone wire fits a new plugin's lone input, whatever the old one called it: so one encoder replaces
// another.
static void rename_inherited_wire(const sb_node *node, const sb_value *in) {
    if (!in || in->count != 1 || node->input_count != 1 || !in->items[0]->is_inherited)
        return;
    sb_value *wire = in->items[0];
    wire->key = node->plugin->inputs[0].name;
    if (wire->original->is_inherited) // else the change of plugin is in a `set`, and is made again on a rerun
        wire->original->key = wire->key;
}

static void read_inputs(sb_node *node) {
    sb_graph *graph = node->graph;
    const sb_value *in = sb_as_map(sb_get(node->written, "in"));
    rename_inherited_wire(node, in);
    sb_names names = {0};
    add_port_names(&names, node->plugin->inputs);
    sb_check_keys(in, sb_arena_printf(graph->arena, "%s (%s) has no input", node->name, node->loaded.name),
                  &names);
    for (int i = 0; i < node->input_count; i++) {
        const sb_port *port = &node->plugin->inputs[i];
        const sb_value *list = sb_as_list(graph->arena, sb_get(in, port->name));
        const int count = list ? list->count : 0;
        if (!count && !(port->flags & SB_OPTIONAL))
            sb_refuse(node->written->place, "%s needs its input '%s' (%s); add `in: {%s: NODE.PORT}`",
                      node->name, port->name, port->help, port->name);
        if (count > 1 && !(port->flags & SB_MANY))
            sb_refuse(list->place, "%s.%s takes one wire, not a list", node->name, port->name);
        node->inputs[i].wires = sb_arena_alloc(graph->arena, count, sizeof(sb_wire));
        SB_EACH (written, list)
            node->inputs[i].wires[node->inputs[i].count++] = read_wire(graph, written);
    }
}

static _Noreturn void refuse_loop(const sb_wire *wire, const path *at) {
    const sb_node *start = wire->from->node;
    const char *chain = start->name;
    for (; at; at = at->from) {
        chain = sb_arena_printf(start->graph->arena, "%s -> %s", chain, at->node->name);
        if (at->node == start)
            break;
    }
    sb_refuse(wire->written->place,
              "the wires form a loop: %s; rewire one, or take it from the tick before, as in "
              "`previous %s`",
              chain, wire->written->text);
}

static void visit(sb_node *node, bool at_step, const path *from);

static void follow(const sb_wire *wire, const path *from) {
    sb_node *node = wire->from->node;
    const bool at_step = sb_is_environment(node->plugin) && (wire->from->port->flags & SB_OUTCOME);
    if (node->visit[at_step] == SB_VISITING)
        refuse_loop(wire, from);
    visit(node, at_step, from);
}

static void take_environment(sb_node *node) {
    const sb_node *other = node->graph->environment;
    if (other)
        sb_refuse(node->written->place, "'%s' needs two environments, %s and %s; wire it to one",
                  node->graph->plan->owner->key, other->name, node->name);
    node->graph->environment = node;
}

// An environment is visited twice: it needs its sources to observe, and its other inputs to step.
static void visit(sb_node *node, bool at_step, const path *from) {
    if (node->visit[at_step] != SB_UNSEEN)
        return;
    const bool is_environment = sb_is_environment(node->plugin);
    if (at_step)
        visit(node, false, from);
    else
        read_inputs(node);
    if (is_environment && !at_step)
        take_environment(node);

    node->visit[at_step] = SB_VISITING;
    node->population = sb_population_of(node);
    if (node->population)
        visit(node->population, false, &(path){node, from});
    for (int i = 0; i < node->input_count; i++) {
        if (is_environment && at_step == (node->plugin->inputs[i].kinds == SB_SOURCE))
            continue;
        for (const sb_wire *wire = node->inputs[i].wires;
             wire < node->inputs[i].wires + node->inputs[i].count; wire++)
            if (!wire->is_previous)
                follow(wire, &(path){node, from});
    }
    node->visit[at_step] = SB_PLACED;
    if (!is_environment || at_step)
        node->graph->order[node->graph->order_count++] = node;
}

static void follow_term(sb_graph *graph, sb_term *term) {
    term->wire = read_wire(graph, term->wire.written);
    follow(&term->wire, NULL);
}

static void visit_metrics(sb_graph *graph) {
    const sb_value *names = graph->plan->metrics;
    graph->metrics = sb_arena_alloc(graph->arena, names ? names->count : 0, sizeof(sb_node *));
    SB_EACH (name, names) {
        sb_node *node = sb_named_node(graph, name);
        if (!node->plugin->finish)
            sb_refuse(name->place, "%s (%s) is not a metric; to average an output, name it under `log`",
                      node->name, node->loaded.name);
        if (node->visit[0] != SB_UNSEEN)
            sb_refuse(name->place, "the metric '%s' is listed twice", node->name);
        visit(node, false, NULL);
        graph->metrics[graph->metric_count++] = node;
    }
}

static void visit_logged(sb_graph *graph) {
    const sb_value *log = graph->plan->log;
    graph->logged = sb_arena_alloc(graph->arena, log ? log->count : 0, sizeof(sb_term));
    SB_EACH (item, log) {
        sb_check_name(item);
        sb_term *term = &graph->logged[graph->logged_count++];
        *term = (sb_term){.name = item->key, .wire = {.written = item}};
        follow_term(graph, term);
    }
}

// These need not run before the node that reads them, but they must run. The order grows as this walks it.
static void visit_the_rest(sb_graph *graph) {
    for (int at = 0;; at++) {
        if (at == graph->order_count && graph->environment)
            visit(graph->environment, true, NULL);
        if (at == graph->order_count)
            return;
        const sb_node *node = graph->order[at];
        for (const sb_input_port *input = node->inputs; input < node->inputs + node->input_count; input++)
            for (int i = 0; i < input->count; i++)
                if (input->wires[i].is_previous)
                    follow(&input->wires[i], NULL);
    }
}

void sb_wire_graph(sb_graph *graph) {
    for (int i = 0; i < graph->learner_count; i++) {
        sb_trainer *trainer = graph->learners[i]->trainer;
        for (int t = 0; t < trainer->term_count; t++)
            follow_term(graph, &trainer->terms[t]);
        visit(graph->learners[i], false, NULL);
    }
    visit_metrics(graph);
    visit_logged(graph);
    visit_the_rest(graph);
    if (!graph->environment)
        sb_refuse(graph->plan->owner->place, "nothing in '%s' is wired to an environment; give it %s",
                  graph->plan->owner->key,
                  graph->learner_count ? "a learner with an `in`" : "`metrics` or `log`");
}
