#include "runtime/turns.h"
#include "runtime/learn.h"
#include "runtime/members.h"
#include "runtime/play.h"
#include "runtime/rollout.h"

enum { WHOSE, STEPS_TAKEN };

static const sb_graph_plan *with_one_learner(sb_arena *arena, const sb_graph_plan *all, int learner) {
    sb_graph_plan *plan = sb_arena_alloc(arena, 1, sizeof *plan);
    *plan = *all;
    plan->learners = sb_value_new(arena, SB_MAP, all->learners->place);
    sb_append(arena, plan->learners, all->learners->items[learner]);
    return plan;
}

static sb_tensor *saved_turn(sb_experiment *experiment, const sb_stage *stage) {
    sb_arena *arena = experiment->workspace.arena;
    const char *name = sb_arena_printf(arena, "turn/%s", stage->plan->name);
    sb_scope scope = {experiment->workspace.store, name, .place = name};
    return sb_store_entry(&scope, (sb_entry){.name = name, .owner = name}, SB_I32, SB_SHAPE(2))->tensor;
}

void sb_plan_turns(sb_experiment *experiment, sb_stage *stage) {
    const sb_stage_plan *plan = stage->plan;
    sb_workspace *workspace = &experiment->workspace;
    const int learners = plan->graph.learners ? plan->graph.learners->count : 0;
    const int lengths = plan->settings.alternate.count;
    if (lengths > 1 && lengths != learners)
        sb_refuse(sb_get(plan->graph.owner, "alternate")->place,
                  "`alternate` takes one number, or one for each of the stage's %d learners", learners);
    stage->turn_count = lengths ? learners : SB_MIN(learners, 1);
    stage->turns = sb_arena_alloc(workspace->arena, stage->turn_count, sizeof(sb_graph *));
    for (int i = 0; i < stage->turn_count; i++) {
        stage->turns[i] = sb_graph_new(
            workspace, lengths ? with_one_learner(workspace->arena, &plan->graph, i) : &plan->graph,
            plan->settings.steps, sb_fork_named(stage->stream, "train"));
        stage->counts_ticks |= stage->turns[i]->rollout != NULL;
    }
    stage->training = stage->turn_count ? stage->turns[0] : NULL;
    stage->turn = stage->turn_count > 1 ? saved_turn(experiment, stage) : NULL;
}

static int update(sb_graph *graph, int step, bool counts_ticks) {
    sb_play(graph, graph->rows, step);
    sb_add_to_mean(graph->means, "loss", sb_find_gradients(graph), 1);
    sb_apply_gradients(graph);
    return counts_ticks ? (int)SB_MIN(graph->rows_played, INT32_MAX) : 1;
}

int sb_take_turn(sb_stage *stage, int step, sb_means *means) {
    const sb_stage_settings *settings = &stage->plan->settings;
    int *turn = stage->turn ? stage->turn->i32 : NULL;
    const int whose = turn ? (int)((unsigned)turn[WHOSE] % stage->turn_count) : 0,
              left = settings->steps - step;
    sb_graph *graph = stage->turns[whose];
    graph->means = means;
    sb_follow_schedules(graph->schedules, step);
    sb_pick_members(graph, step);
    const int played =
        graph->rollout ? sb_drive(graph, step, left) : update(graph, step, stage->counts_ticks);
    const int taken = SB_MIN(played, left);
    if (turn) {
        const int64_t so_far = (int64_t)turn[STEPS_TAKEN] + taken;
        const bool is_over = so_far >= settings->alternate.items[whose % settings->alternate.count];
        turn[WHOSE] = (whose + is_over) % stage->turn_count;
        turn[STEPS_TAKEN] = is_over ? 0 : (int)so_far;
    }
    return step + taken;
}
