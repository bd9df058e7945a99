#include "support.h"

#include "recipe/merge.h"
#include "runtime/play.h"

#include <string.h>

sb_arena *arena;
static sb_tape *tape;
static sb_experiment *experiment;
static sb_means means;

int begin_core_test(void **state) {
    (void)state;
    arena = sb_arena_new();
    means = (sb_means){.arena = arena};
    sb_tape_use(tape = sb_tape_new());
    return 0;
}

int end_core_test(void **state) {
    (void)state;
    if (experiment)
        sb_experiment_free(experiment);
    experiment = NULL;
    sb_tape_use(NULL);
    sb_tape_free(tape);
    sb_arena_free(arena);
    return 0;
}

sb_experiment *open_experiment(const char *recipe, const char *const *settings) {
    int count = 0;
    while (settings[count])
        count++;
    if (experiment)
        sb_experiment_free(experiment);
    const char *path = sb_arena_printf(arena, SOURCE_DIR "/%s", recipe);
    experiment = sb_experiment_new(
        sb_make_plan(sb_load_recipe(arena, path, sb_parse_settings(arena, (char *const *)settings, count))));
    sb_initialise_experiment(experiment);
    for (const sb_stage *stage = experiment->stages;
         stage < experiment->stages + experiment->plan->stage_count; stage++)
        for (int i = 0; i < stage->graph_count; i++)
            stage->graphs[i]->means = &means;
    return experiment;
}

const sb_message *sent(const sb_graph *graph, const char *node, const char *port) {
    const sb_node *found = sb_find_node(graph, node);
    for (int i = 0; found && i < found->output_count; i++)
        if (!strcmp(found->outputs[i].port->name, port))
            return sb_traced(&found->outputs[i], 0);
    fail_msg("there is no %s.%s", node, port);
    return NULL;
}
