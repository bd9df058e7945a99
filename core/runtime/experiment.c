#include "runtime/experiment.h"
#include "runtime/footprint.h"
#include "runtime/turns.h"

static void check_footprints(const sb_stage *stage) {
    for (int i = 0; i < stage->turn_count; i++)
        sb_check_footprint(stage->turns[i], stage->turns[i]->rows);
    for (int i = 0; i < stage->plan->evaluation_count; i++)
        sb_check_footprint(stage->graphs[i], SB_MIN(stage->graphs[i]->rows,
                                                    stage->plan->evaluations[i].settings.final_episodes));
}

static void build_stage(sb_experiment *self, sb_stage *stage) {
    const sb_stage_plan *plan = stage->plan;
    const int steps = plan->settings.steps;
    sb_plan_turns(self, stage);
    stage->graphs =
        sb_arena_zeros(self->workspace.arena, plan->evaluation_count + stage->turn_count, sizeof(sb_graph *));
    for (const sb_evaluation_plan *e = plan->evaluations; e < plan->evaluations + plan->evaluation_count; e++)
        stage->graphs[stage->graph_count++] =
            sb_graph_new(&self->workspace, &e->graph, steps, sb_fork_named(stage->stream, e->name));
    for (int i = 0; i < stage->turn_count; i++)
        stage->graphs[stage->graph_count++] = stage->turns[i];
    check_footprints(stage);
}

sb_experiment *sb_experiment_new(sb_plan *plan) {
    sb_arena *arena = plan->recipe.arena;
    sb_experiment *self = sb_arena_zeros(arena, 1, sizeof *self);
    self->plan = plan;
    self->workspace = (sb_workspace){arena, sb_store_new(), sb_search_path(arena, plan->plugin_path),
                                     .inputs = sb_value_new(arena, SB_LIST, plan->recipe.root->place)};
    self->splits = json_object();
    self->stages = sb_arena_zeros(arena, plan->stage_count, sizeof *self->stages);
    for (int i = 0; i < plan->stage_count; i++) {
        self->stages[i].plan = &plan->stages[i];
        self->stages[i].stream = sb_fork_named(sb_seed(plan->settings.seed), plan->stages[i].name);
        build_stage(self, &self->stages[i]);
    }
    return self;
}

void sb_experiment_free(sb_experiment *self) {
    for (const sb_stage *stage = self->stages; stage < self->stages + self->plan->stage_count; stage++)
        for (int i = 0; i < stage->graph_count; i++)
            sb_graph_free(stage->graphs[i]);
    sb_unmap_files(&self->workspace);
    json_decref(self->splits);
    sb_store_free(self->workspace.store);
}

void sb_initialise_experiment(sb_experiment *self) {
    const sb_random random = sb_fork_named(sb_seed(self->plan->settings.seed), "/initialise");
    for (sb_entry *entry = sb_store_first(self->workspace.store); entry; entry = entry->next)
        sb_initialise(entry, random);
}
