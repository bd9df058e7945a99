#include "runtime/lanes.h"
#include "runtime/instances.h"

// Enough rows to hide what a pass costs however few it has.
enum { WANTED_LANES = 64 };

sb_lanes sb_make_lanes(const sb_graph *graph, int environments, int ticks) {
    const int count = environments * SB_MAX(1, SB_MIN(WANTED_LANES / environments, ticks / graph->ticks));
    return (sb_lanes){
        environments,
        count,
        .owed = sb_arena_alloc(graph->arena, environments, sizeof(int)),
        .starting.lanes = sb_arena_alloc(graph->arena, count, sizeof(int)),
        .playing.lanes = sb_arena_alloc(graph->arena, count, sizeof(int)),
    };
}

static void play(sb_lanes *self, const sb_node *environment, int lane) {
    if (!sb_most_ticks_left(environment, lane))
        self->starting.lanes[self->starting.count++] = lane;
    self->playing.lanes[self->playing.count++] = lane;
    self->owed[lane % self->environments]--;
}

void sb_plan_in_step(sb_lanes *self, const sb_node *environment) {
    self->starting.count = self->playing.count = 0;
    for (int lane = 0; lane < self->environments; lane++)
        play(self, environment, lane);
}

static void plan_environment(sb_lanes *self, const sb_node *environment, int own_lane) {
    const int longest = environment->graph->ticks, playing_before = self->playing.count;
    int unclaimed = self->owed[own_lane];
    for (int lane = own_lane; lane < self->count; lane += self->environments)
        unclaimed -= sb_most_ticks_left(environment, lane);
    for (int lane = own_lane; lane < self->count; lane += self->environments) {
        const bool is_idle = !sb_most_ticks_left(environment, lane);
        if (is_idle && unclaimed < longest)
            continue;
        unclaimed -= is_idle ? longest : 0;
        play(self, environment, lane);
    }
    if (self->playing.count == playing_before)
        play(self, environment, own_lane);
}

void sb_plan_ahead(sb_lanes *self, const sb_node *environment) {
    self->starting.count = self->playing.count = 0;
    for (int own_lane = 0; own_lane < self->environments; own_lane++)
        if (self->owed[own_lane] > 0)
            plan_environment(self, environment, own_lane);
}
