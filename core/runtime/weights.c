#include "runtime/weights.h"
#include "runtime/checkpoint.h"
#include "runtime/safetensors.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

typedef struct {
    sb_experiment *experiment;
    const sb_stage *stage;
    const sb_load_plan *plan;
    const char *path;
    sb_safetensors *file;
    json_t *splits; // the file's
    bool apply;
} loading;

// The node as one of the stage's graphs runs it.
static const sb_node *node_in_stage(const sb_stage *stage, const sb_value *name) {
    for (int i = 0; i < stage->graph_count; i++) {
        const sb_node *node = sb_find_node(stage->graphs[i], name->text);
        if (node && node->scope.count)
            return node;
    }
    sb_names names = {0};
    sb_add_keys(&names, stage->plan->graph.nodes);
    if (!sb_get(stage->plan->graph.nodes, name->text))
        sb_refuse_name(name->place, "there is no node", name->text, &names);
    sb_refuse(name->place, "%s has no weights that stage '%s' uses; take it out of this list", name->text,
              stage->plan->name);
}

static void reset(sb_experiment *experiment, const sb_stage *stage, const sb_node *node) {
    for (sb_entry *entry = sb_store_first(experiment->workspace.store); entry; entry = entry->next)
        if (!strcmp(entry->owner, node->scope.owner))
            sb_initialise(entry, sb_fork_named(stage->stream, "/reset"));
    json_object_del(experiment->splits, node->scope.owner);
}

// "DATA:SPLIT" for the graph's first source that holds items out, or NULL.
static const char *split_of(const sb_graph *graph) {
    for (sb_node *const *node = graph->order; node < graph->order + graph->order_count; node++) {
        for (int i = 0; i < (*node)->output_count; i++) {
            const sb_source *source = (*node)->outputs[i].type.source;
            if (source && source->split_id)
                return sb_arena_printf(graph->arena, "%016" PRIx64 ":%016" PRIx64, source->data_id,
                                       source->split_id);
        }
    }
    return NULL;
}

static void check_split(const loading *l, const char *name, const char *theirs) {
    for (int i = 0; theirs && !l->plan->settings.other_split && i < l->stage->graph_count; i++) {
        const char *ours = split_of(l->stage->graphs[i]);
        if (ours && !strncmp(ours, theirs, strcspn(ours, ":")) && strcmp(ours, theirs) != 0)
            sb_refuse(sb_get(l->plan->value, "from")->place,
                      "%s in %s was trained on another split of this data, so it has seen some of the test "
                      "items; use "
                      "the split of that run (see its recipe.yaml), or allow it with "
                      "stages.%s.load.%s.other_split=true",
                      name, l->path, l->stage->plan->name, l->plan->value->key);
    }
}

static void load_entry(const loading *l, const sb_entry *entry, const char *name_there) {
    sb_arena *arena = l->experiment->workspace.arena;
    const sb_place place = sb_get(l->plan->value, "from")->place;
    const char *name = sb_arena_printf(arena, "%s%s", name_there, entry->name + strlen(entry->owner));
    sb_tensor *x = entry->tensor, found;
    if (!sb_find_tensor(l->file, name, &found))
        sb_refuse(
            place,
            "%s has no %s; give %s the plugin and options that it was trained with, or say under `named` "
            "what it is called there",
            l->path, name, entry->owner);
    if (found.dtype != x->dtype || !sb_same_shape(found.shape, x->shape))
        sb_refuse(place, "%s is %s in %s, but %s here; give %s the sizes that it was trained with", name,
                  sb_shape_text(arena, found.shape), l->path, sb_shape_text(arena, x->shape), entry->owner);
    if (l->apply)
        memcpy(x->data, found.data, x->size * sb_dtype_size(x->dtype));
}

static void load_node(const loading *l, const sb_node *node, const char *name_there) {
    json_t *split = json_object_get(l->splits, name_there);
    check_split(l, name_there, json_string_value(split));
    if (l->apply)
        reset(l->experiment, l->stage, node);
    if (l->apply && split)
        json_object_set(l->experiment->splits, node->scope.owner, split);
    for (int i = 0; i < node->scope.count; i++)
        load_entry(l, node->scope.entries[i], name_there);
}

static const char *file_to_load(sb_arena *arena, const sb_load_plan *plan) {
    const char *from = plan->settings.from, *made_by = plan->settings.made_by;
    const char *path =
        g_file_test(from, G_FILE_TEST_IS_DIR) ? sb_arena_printf(arena, "%s/" SB_CHECKPOINT, from) : from;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        sb_refuse(sb_get(plan->value, "from")->place,
                  "'%s' needs a run folder or a safetensors file to load%s%s%s%s", plan->value->key,
                  *from ? ", and there is no " : "", path, *made_by ? "; make one with: " : "", made_by);
    return path;
}

static void load(sb_experiment *experiment, const sb_stage *stage, const sb_load_plan *plan, bool apply) {
    sb_arena *arena = experiment->workspace.arena;
    loading l = {experiment, stage, plan, file_to_load(arena, plan), .apply = apply};
    l.file = sb_open_safetensors(l.path);
    l.splits = sb_splits_of(l.file);
    const sb_value *names = sb_as_list(arena, sb_get(plan->value, "nodes"));
    for (int i = 0; i < plan->settings.nodes.count; i++) {
        const sb_node *node = node_in_stage(stage, names->items[i]);
        load_node(&l, node, plan->settings.named.count ? plan->settings.named.items[i] : node->scope.owner);
    }
    for (int g = 0; !plan->settings.nodes.count && g < stage->graph_count; g++)
        for (const sb_node *node = stage->graphs[g]->nodes;
             node < stage->graphs[g]->nodes + stage->graphs[g]->node_count; node++)
            if (node->scope.count && !node->trainer && node != node->graph->environment)
                load_node(&l, node, node->scope.owner);
    if (stage->graph_count)
        sb_depends_on(stage->graphs[0]->environment, l.path);
    json_decref(l.splits);
    sb_close_safetensors(l.file);
}

static void begin(sb_experiment *experiment, const sb_stage *stage, bool apply) {
    SB_EACH (name, sb_as_list(experiment->workspace.arena, sb_get(stage->plan->graph.owner, "reset"))) {
        const sb_node *node = node_in_stage(stage, name);
        if (apply)
            reset(experiment, stage, node);
    }
    for (int i = 0; i < stage->plan->load_count; i++)
        load(experiment, stage, &stage->plan->loads[i], apply);
}

void sb_check_beginnings(sb_experiment *experiment, int first) {
    for (int i = first; i < experiment->plan->stage_count; i++)
        begin(experiment, &experiment->stages[i], false);
}

void sb_begin_stage(sb_experiment *experiment, const sb_stage *stage) {
    begin(experiment, stage, true);
    for (int turn = 0; turn < stage->turn_count; turn++) {
        const sb_graph *graph = stage->turns[turn];
        const char *split = split_of(graph);
        for (int i = 0; split && i < graph->node_count; i++)
            if (graph->nodes[i].learner)
                json_object_set_new(experiment->splits, graph->nodes[i].scope.owner, json_string(split));
    }
}
