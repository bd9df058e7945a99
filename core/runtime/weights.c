#include "runtime/weights.h"
#include "runtime/checkpoint.h"
#include "runtime/provenance.h"
#include "runtime/pytorch.h"
#include "runtime/safetensors.h"

#include <glib.h>
#include <string.h>

typedef struct {
    sb_experiment *experiment;
    const sb_stage *stage;
    const sb_load_plan *plan;
    const char *path;
    sb_safetensors *file;
    json_t *splits; // the file's
    bool apply;
    bool is_from_pytorch; // as any file is taken to be that Sabir did not write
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

static bool is_within(const char *name, const char *prefix) {
    return g_str_has_prefix(name, prefix) && (!name[strlen(prefix)] || name[strlen(prefix)] == '.');
}

static const char *name_in_file(const loading *l, const sb_entry *entry, const char *node_there) {
    sb_arena *arena = l->experiment->workspace.arena;
    const char *ours = entry->owner, *theirs = node_there;
    SB_EACH (renamed, sb_as_map(sb_get(l->plan->value, "renamed"))) {
        if (is_within(entry->name, renamed->key) && strlen(renamed->key) >= strlen(ours)) {
            ours = renamed->key;
            theirs = sb_as_text(renamed);
        }
    }
    const char *name = sb_arena_printf(arena, "%s%s", theirs, entry->name + strlen(ours)), *other;
    for (int choice = 0; l->is_from_pytorch && (other = sb_pytorch_name(arena, name, choice)); choice++)
        if (sb_find_tensor(l->file, other, &(sb_tensor){0}))
            return other;
    return name;
}

static void load_entry(const loading *l, const sb_entry *entry, const char *node_there) {
    sb_arena *arena = l->experiment->workspace.arena;
    const sb_place place = sb_get(l->plan->value, "from")->place;
    const char *name = name_in_file(l, entry, node_there);
    sb_tensor *x = entry->tensor, found;
    if (!sb_find_tensor(l->file, name, &found))
        sb_refuse(
            place,
            "%s has no %s; give %s the plugin and options that it was trained with, or say under `named` "
            "or `renamed` what it is called there",
            l->path, name, entry->owner);
    const sb_shape shape = l->is_from_pytorch ? sb_pytorch_shape(entry->name, x->shape) : x->shape;
    if (found.dtype != x->dtype || !sb_same_shape(found.shape, shape))
        sb_refuse(place, "%s is %s in %s, but %s here%s; give %s the sizes that it was trained with", name,
                  sb_shape_text(arena, found.shape), l->path, sb_shape_text(arena, shape),
                  l->is_from_pytorch ? ", in PyTorch's layout" : "", entry->owner);
    if (l->apply && l->is_from_pytorch)
        sb_copy_from_pytorch(entry->name, x, found.u8);
    else if (l->apply)
        memcpy(x->data, found.data, x->size * sb_dtype_size(x->dtype));
}

// Without, say, the batch norm that it was trained with, a node would load and then give nonsense.
static void check_nothing_is_left(const loading *l, const sb_node *node, const char *node_there) {
    sb_arena *arena = l->experiment->workspace.arena;
    for (const char *name = NULL; (name = sb_next_tensor_name(l->file, name));)
        if (is_within(name, node_there) &&
            !sb_store_find(l->experiment->workspace.store,
                           sb_arena_printf(arena, "%s%s", node->scope.owner, name + strlen(node_there))))
            sb_refuse(
                sb_get(l->plan->value, "from")->place,
                "%s has %s, for which %s has no place; give it the options that it was trained with, or "
                "allow it with stages.%s.load.%s.partial=true",
                l->path, name, node->name, l->stage->plan->name, l->plan->value->key);
}

static void check_provenance(const loading *l, const char *name, const char *theirs) {
    for (int i = 0; !l->plan->settings.other_split && i < l->stage->graph_count; i++) {
        const char *clash = sb_provenance_clash(theirs, sb_provenance(l->stage->graphs[i]));
        if (clash)
            sb_refuse(sb_get(l->plan->value, "from")->place,
                      "%s in %s was trained on %s, or allow it with stages.%s.load.%s.other_split=true", name,
                      l->path, clash, l->stage->plan->name, l->plan->value->key);
    }
}

static void load_node(const loading *l, const sb_node *node, const char *name_there) {
    json_t *split = json_object_get(l->splits, name_there);
    check_provenance(l, name_there, json_string_value(split));
    if (l->apply)
        reset(l->experiment, l->stage, node);
    if (l->apply && split)
        json_object_set(l->experiment->splits, node->scope.owner, split);
    for (int i = 0; i < node->scope.count; i++)
        load_entry(l, node->scope.entries[i], name_there);
    if (l->plan->settings.nodes.count && !l->plan->settings.partial && !l->is_from_pytorch)
        check_nothing_is_left(l, node, name_there);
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

// A kept step of a run's history has no summary, and neither has a file that was copied on purpose.
static void check_finished(const loading *l) {
    g_autofree char *folder = g_path_get_dirname(l->path);
    g_autofree char *path = g_build_filename(folder, "summary.json", NULL);
    json_auto_t *summary =
        g_str_has_suffix(l->path, "/" SB_CHECKPOINT) ? json_load_file(path, 0, NULL) : NULL;
    const char *status = json_string_value(json_object_get(summary, "status"));
    if (status && strcmp(status, "done") != 0 && !l->plan->settings.unfinished)
        sb_refuse(sb_get(l->plan->value, "from")->place,
                  "the run in %s has not finished (its status is '%s'); let it end or `sabir resume` it, or "
                  "allow it with stages.%s.load.%s.unfinished=true",
                  folder, status, l->stage->plan->name, l->plan->value->key);
}

static void warn_of_unknown_split(const loading *l) {
    if (l->is_from_pytorch && !json_object_size(l->splits) && !l->plan->settings.other_split &&
        l->stage->graph_count && sb_provenance(l->stage->graphs[0]))
        fprintf(stderr,
                "%s does not say which split it was trained on; if it saw held-out items, tests will flatter "
                "it.\n",
                l->path);
}

static void load(sb_experiment *experiment, const sb_stage *stage, const sb_load_plan *plan, bool apply) {
    sb_arena *arena = experiment->workspace.arena;
    loading l = {experiment, stage, plan, file_to_load(arena, plan), .apply = apply};
    l.file = sb_open_safetensors(l.path);
    l.splits = sb_splits_of(l.file);
    l.is_from_pytorch = !sb_safetensors_metadata(l.file, "format_version");
    check_finished(&l);
    if (!apply)
        warn_of_unknown_split(&l);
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

static void check_evaluations_data(const sb_stage *stage) {
    for (int i = 0; stage->training && i < stage->plan->evaluation_count; i++) {
        const char *clash =
            sb_provenance_clash(sb_provenance(stage->training), sb_provenance(stage->graphs[i]));
        if (clash)
            sb_refuse(stage->graphs[i]->plan->owner->place, "'%s' would test agents that were trained on %s",
                      stage->plan->evaluations[i].name, clash);
    }
}

void sb_check_beginnings(sb_experiment *experiment, int first) {
    for (int i = first; i < experiment->plan->stage_count; i++) {
        check_evaluations_data(&experiment->stages[i]);
        begin(experiment, &experiment->stages[i], false);
    }
}

void sb_begin_stage(sb_experiment *experiment, const sb_stage *stage) {
    begin(experiment, stage, true);
    for (int turn = 0; turn < stage->turn_count; turn++) {
        const sb_graph *graph = stage->turns[turn];
        const char *split = sb_provenance(graph);
        for (int i = 0; split && i < graph->node_count; i++)
            if (graph->nodes[i].learner)
                json_object_set_new(experiment->splits, graph->nodes[i].scope.owner, json_string(split));
    }
}
