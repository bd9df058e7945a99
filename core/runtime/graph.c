// Making a graph's nodes from the recipe.
#include "runtime/graph.h"
#include "recipe/merge.h"
#include "runtime/members.h"

#include <string.h>

sb_node *sb_find_node(const sb_graph *graph, const char *name) {
    for (sb_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (!strcmp(node->name, name))
            return node;
    return NULL;
}

sb_node *sb_named_node(const sb_graph *graph, const sb_value *name) {
    sb_node *node = sb_find_node(graph, sb_as_text(name));
    if (!node || node->trainer) {
        sb_names names = {0};
        sb_add_keys(&names, graph->plan->nodes);
        sb_refuse_name(name->place, "there is no node", name->text, &names);
    }
    return node;
}

static sb_loaded open_plugin_of(sb_graph *graph, const sb_value *written, const sb_value *siblings) {
    const sb_value *use = sb_get(written, "use");
    if (!use) {
        sb_names names = {0};
        sb_add_keys(&names, siblings);
        const char *nearest = sb_nearest(written->key, &names);
        sb_refuse(written->place, "'%s' has no `use`; name its plugin, as in {use: KIND/NAME}%s",
                  written->key,
                  nearest ? sb_arena_printf(graph->arena, ", or did you mean '%s'?", nearest) : "");
    }
    return sb_open_plugin(graph->arena, graph->workspace->search_path, sb_as_text(use), use->place);
}

static void read_terms(sb_option_reader *reader, sb_node *learner) {
    static const sb_option weight = SB_SCHEDULED(sb_term, weight, 1, -1e9, 1e9, "");
    const sb_value *sides[] = {sb_as_map(sb_get(learner->written, "minimise")),
                               sb_as_map(sb_get(learner->written, "maximise"))};
    sb_trainer *trainer = learner->trainer;
    const int count = (sides[0] ? sides[0]->count : 0) + (sides[1] ? sides[1]->count : 0);
    trainer->terms = sb_arena_zeros(reader->arena, count, sizeof(sb_term));
    for (int side = 0; side < 2; side++) {
        SB_EACH (item, sides[side]) {
            sb_term *term = &trainer->terms[trainer->term_count++];
            *term = (sb_term){item->key,
                              {.written = sb_text_new(reader->arena, item->key, item->place)},
                              0,
                              side ? -1.0F : 1.0F};
            sb_read_option(reader, &weight, item, term);
        }
    }
}

const sb_option *sb_learner_options(sb_arena *arena, const sb_plugin *plugin) {
    int count = 0;
    while (sb_optimiser_options[count].name)
        count++;
    sb_option *table = sb_arena_zeros(arena, count + 1, sizeof *table);
    memcpy(table, sb_optimiser_options, count * sizeof *table);
    for (const sb_preset *preset = plugin->learner->presets; preset && preset->name; preset++) {
        const sb_option *option = sb_find_option(table, preset->name);
        SB_REQUIRE(option, "a learner presets '%s', which is not an option of every learner", preset->name);
        table[option - table].preset = preset->value;
    }
    return table;
}

static void read_node_options(sb_option_reader *reader, sb_node *node) {
    const sb_option *common =
        node->trainer ? sb_learner_options(reader->arena, node->plugin) : sb_node_options;
    sb_names keys = {0};
    sb_add_option_names(&keys, node->plugin->options);
    sb_add_option_names(&keys, common);
    sb_add_names(&keys, node->trainer ? sb_learner_keys : sb_node_keys);
    if (node->trainer)
        sb_add_name(&keys, "defaults");
    sb_check_keys(node->written,
                  sb_arena_printf(reader->arena, "%s (%s) has no option", node->name, node->loaded.name),
                  &keys);
    sb_read_options(reader, node->plugin->options, node->written, node->state);
    if (node->trainer) {
        sb_read_lasting_options(reader, common, node->written, &node->trainer->settings);
        read_terms(reader, node);
    } else {
        sb_value unsaved = *node->written; // these defaults would only clutter the saved recipe
        unsaved.original = NULL;
        sb_read_options(reader, common, &unsaved, &node->settings);
    }
}

static void make_ports(sb_graph *graph, sb_node *node) {
    node->input_count = sb_port_count(node->plugin->inputs);
    node->output_count = sb_port_count(node->plugin->outputs);
    node->inputs = sb_arena_zeros(graph->arena, node->input_count, sizeof *node->inputs);
    node->outputs = sb_arena_zeros(graph->arena, node->output_count, sizeof *node->outputs);
    for (int i = 0; i < node->output_count; i++)
        node->outputs[i] =
            (sb_output){.node = node, .port = &node->plugin->outputs[i], .slot = graph->slots++};
}

static sb_node *add_node(sb_graph *graph, sb_value *written, const sb_value *section,
                         sb_option_reader *reader) {
    const bool is_learner = section == graph->plan->learners;
    sb_check_name(sb_as_map(written));
    if (sb_find_node(graph, written->key))
        sb_refuse(written->place, "'%s' already names a node; give the learner another name", written->key);
    const sb_loaded loaded = open_plugin_of(graph, written, section);
    if (is_learner != (loaded.descriptor->learner != NULL))
        sb_refuse(sb_get(written, "use")->place,
                  is_learner ? "%s is not a learner; move it to `nodes`"
                             : "%s is a learner; move it to a stage's `learners`",
                  loaded.name);

    sb_node *node = &graph->nodes[graph->node_count++];
    *node = (sb_node){.name = written->key,
                      .graph = graph,
                      .written = written,
                      .loaded = loaded,
                      .plugin = loaded.descriptor};
    node->state = sb_arena_zeros(graph->arena, 1, node->plugin->state_size);
    if (is_learner) {
        node->trainer = sb_arena_zeros(graph->arena, 1, sizeof *node->trainer);
        node->trainer->samples = 1;
    }
    make_ports(graph, node);
    read_node_options(reader, node);
    node->fresh_state = memcpy(sb_arena_alloc(graph->arena, 1, node->plugin->state_size), node->state,
                               node->plugin->state_size);
    return node;
}

sb_graph *sb_graph_new(sb_workspace *workspace, const sb_graph_plan *plan, int steps, sb_random stream) {
    sb_arena *arena = sb_arena_new();
    sb_graph *graph = sb_arena_zeros(arena, 1, sizeof *graph);
    const int learners = plan->learners ? plan->learners->count : 0, count = plan->nodes->count + learners;
    *graph = (sb_graph){.workspace = workspace, .arena = arena, .plan = plan};
    graph->nodes = sb_arena_zeros(arena, count, sizeof *graph->nodes);
    graph->order = sb_arena_zeros(arena, count, sizeof(sb_node *));
    graph->learners = sb_arena_zeros(arena, learners, sizeof(sb_node *));

    // Reading options adds defaults to the recipe, so that goes to the recipe's arena, which outlives this
    // one.
    sb_option_reader reader = {workspace->arena, steps, NULL};
    SB_EACH (written, plan->nodes)
        add_node(graph, written, plan->nodes, &reader);
    SB_EACH (written, plan->learners)
        graph->learners[graph->learner_count++] = add_node(graph, written, plan->learners, &reader);
    graph->schedules = reader.schedules;
    for (int i = 0; i < count; i++)
        graph->nodes[i].stream = sb_fork_named(stream, graph->nodes[i].name);

    sb_wire_graph(graph);
    sb_set_up_nodes(graph);
    sb_set_up_learners(graph);
    return graph;
}

static void tear_down(sb_node *node) {
    sb_destroy_copies(node);
    if (node->arena)
        sb_arena_free(node->arena);
    node->arena = NULL;
}

void sb_renew_node(sb_node *node) {
    tear_down(node);
    memcpy(node->state, node->fresh_state, node->plugin->state_size);
    node->scope.count = 0;
    node->is_set_up = false;
    if (node->plugin->setup)
        node->plugin->setup(node, node->state);
    node->is_set_up = true;
}

void sb_graph_free(sb_graph *graph) {
    for (int i = graph->order_count - 1; i >= 0; i--)
        tear_down(graph->order[i]);
    sb_arena_free(graph->arena);
}
