#include "recipe/plan.h"
#include "recipe/growth.h"
#include "recipe/merge.h"
#include "recipe/vars.h"

#include <string.h>

enum { MOST_GRAPHS = 200 };

static void read_section(sb_arena *arena, sb_value *map, const char *what, const sb_option *table,
                         const char *const *other_keys, void *settings) {
    sb_names keys = {0};
    sb_add_option_names(&keys, table);
    sb_add_names(&keys, other_keys);
    sb_check_name(map);
    sb_check_keys(sb_as_map(map), sb_arena_printf(arena, "%s '%s' has no key", what, map->key), &keys);
    sb_read_options(&(sb_option_reader){.arena = arena}, table, map, settings);
}

// The recipe as a stage or an evaluation sees it: its nodes and vars alone, with the `set` applied.
static sb_value *seen_from(sb_arena *arena, sb_value *recipe, const sb_value *section) {
    static const char *const kept[] = {"seed", "vars", "nodes"};
    sb_value *view = sb_value_new(arena, SB_MAP, recipe->place);
    for (int i = 0; i < SB_COUNT(kept); i++)
        if (sb_get(recipe, kept[i]))
            sb_append(arena, view, sb_value_copy(arena, sb_get(recipe, kept[i])));
    const sb_value *set = sb_as_map(sb_get(section, "set"));
    SB_EACH (setting, set) {
        const bool into_nodes =
            !strcmp(setting->key, "nodes") || !strncmp(setting->key, "nodes.", strlen("nodes."));
        if (!into_nodes && !sb_get(sb_get(recipe, "vars"), setting->key)) {
            sb_names names = {0};
            sb_add_keys(&names, sb_get(recipe, "vars"));
            sb_add_name(&names, sb_arena_printf(arena, "nodes.%s", setting->key));
            sb_refuse_name(setting->place, "`set` takes vars and paths into `nodes`, not", setting->key,
                           &names);
        }
    }
    sb_apply_settings(arena, view, set);
    return view;
}

static sb_graph_plan plan_graph(sb_arena *arena, const sb_value *view, sb_value *section) {
    sb_graph_plan graph = {
        .owner = section,
        .nodes = sb_as_map(sb_expand(arena, view, sb_get(view, "nodes"))),
        .learners = sb_as_map(sb_get(section, "learners")),
        .log = sb_as_map(sb_get(section, "log")),
        .metrics = sb_as_list(arena, sb_get(section, "metrics")),
    };
    if (!graph.nodes || !graph.nodes->count)
        sb_refuse(view->place, "the recipe has no `nodes`; add some, or include a file that has them");
    return graph;
}

static sb_evaluation_plan plan_evaluation(sb_arena *arena, sb_value *stage_view, sb_value *written) {
    const sb_value *view = seen_from(arena, stage_view, written);
    sb_value *section = sb_expand(arena, view, written);
    sb_evaluation_plan plan = {.name = section->key};
    read_section(arena, section, "evaluation", sb_evaluation_options,
                 (const char *[]){"set", "log", "guides", NULL}, &plan.settings);
    if (!strcmp(plan.name, "train"))
        sb_refuse(section->place, "'train' names the training means; give the evaluation another name");
    plan.graph = plan_graph(arena, view, section);
    plan.guides = sb_read_guides(arena, sb_get(section, "guides"));
    if (!plan.settings.final_episodes)
        plan.settings.final_episodes = plan.settings.episodes;
    return plan;
}

static sb_load_plan plan_load(sb_arena *arena, sb_value *section) {
    sb_load_plan plan = {.value = section};
    read_section(arena, section, "load", sb_load_options, (const char *[]){"renamed", NULL}, &plan.settings);
    if (plan.settings.named.count && plan.settings.named.count != plan.settings.nodes.count)
        sb_refuse(sb_get(section, "named")->place, "`named` needs one name for each of `nodes`");
    return plan;
}

static sb_stage_plan plan_stage(sb_arena *arena, sb_value *recipe, sb_value *written, sb_growth growth) {
    sb_value *view = seen_from(arena, recipe, written), *section = sb_expand(arena, view, written);
    sb_stage_plan plan = {.name = section->key};
    if (!sb_get(section, "steps") || !sb_get(section, "learners")) {
        sb_names others = {0};
        sb_add_keys(&others, sb_get(recipe, "stages"));
        if (!section->place.line && sb_nearest(plan.name, &others))
            sb_refuse_name(section->place, "there is no stage", plan.name, &others);
    }
    read_section(arena, section, "stage", sb_stage_options,
                 (const char *[]){"set", "load", "learners", "log", "evaluate", NULL}, &plan.settings);
    plan.graph = plan_graph(arena, view, section);
    if (plan.settings.steps && !*sb_items(plan.graph.learners))
        sb_refuse(section->place, "stage '%s' has steps but no `learners`; add one, or set steps to 0",
                  plan.name);

    const sb_value *loads = sb_as_map(sb_get(section, "load"));
    plan.loads = sb_arena_alloc(arena, loads ? loads->count : 0, sizeof *plan.loads);
    SB_EACH (load, loads)
        plan.loads[plan.load_count++] = plan_load(arena, load);

    const sb_value *evaluations = sb_as_map(sb_get(written, "evaluate"));
    plan.evaluations = sb_arena_alloc(arena, evaluations ? evaluations->count : 0, sizeof *plan.evaluations);
    SB_EACH (evaluation, evaluations) {
        sb_check_growth(growth, evaluation->place);
        plan.evaluations[plan.evaluation_count++] = plan_evaluation(arena, view, evaluation);
    }
    return plan;
}

static sb_texts read_plugin_path(sb_arena *arena, sb_value *root) {
    static const sb_option folder = {"plugin_path", SB_OPTION_PATH, 0, "", 0, 0, NULL, ""};
    const sb_value *list = sb_as_list(arena, sb_expand(arena, root, sb_get(root, "plugin_path")));
    const int count = list ? list->count : 0;
    const char **folders = sb_arena_alloc(arena, count, sizeof *folders);
    for (int i = 0; i < count; i++)
        sb_read_option(&(sb_option_reader){.arena = arena}, &folder, list->items[i], &folders[i]);
    return (sb_texts){folders, count};
}

sb_plan *sb_make_plan(sb_recipe recipe) {
    sb_arena *arena = recipe.arena;
    sb_value *root = recipe.root;
    sb_plan *plan = sb_arena_zeros(arena, 1, sizeof *plan);
    plan->recipe = recipe;
    sb_read_options(&(sb_option_reader){.arena = arena}, sb_recipe_options, sb_expand(arena, root, root),
                    &plan->settings);
    plan->plugin_path = read_plugin_path(arena, root);

    const sb_value *stages = sb_as_map(sb_get(root, "stages"));
    if (!stages && recipe.sweep)
        sb_refuse(recipe.sweep->place, "the recipe has a `sweep` and no `stages`; run it with `sabir sweep`");
    if (!stages || !stages->count)
        sb_refuse(root->place,
                  "the recipe has no `stages`; add one, or run a recipe that includes this file");
    plan->stages = sb_arena_alloc(arena, stages->count, sizeof *plan->stages);
    const sb_growth growth = sb_watch_growth(arena);
    int graphs = 0;
    SB_EACH (stage, stages) {
        const sb_value *evaluations = sb_get(stage, "evaluate");
        graphs += 1 + (evaluations ? evaluations->count : 0);
        if (graphs > MOST_GRAPHS)
            sb_refuse(stage->place, "the recipe passes the limit of %d stages and evaluations", MOST_GRAPHS);
        sb_check_growth(growth, stage->place);
        plan->stages[plan->stage_count++] = plan_stage(arena, root, stage, growth);
    }
    return plan;
}
