#include "cli/cli.h"
#include "runtime/weights.h"

#include <stdio.h>
#include <string.h>

static size_t weight_count(const sb_node *node) {
    size_t count = 0;
    for (int i = 0; i < node->scope.count; i++)
        count += node->scope.entries[i]->is_parameter ? node->scope.entries[i]->tensor->size : 0;
    return count;
}

static void print_wire(sb_arena *arena, const char *end, const sb_wire *wire) {
    const char *from =
        sb_arena_printf(arena, "%s%s", wire->is_previous ? "previous " : "", sb_output_name(wire->from));
    printf("      %-12s <- %-26s %s%s%s\n", end, from, sb_type_text(arena, &wire->from->type),
           wire->from->is_pool ? ", a pool" : "", wire->from->is_per_episode ? ", once an episode" : "");
}

static void print_node(sb_arena *arena, const sb_node *node) {
    printf("    %s: %s", node->name, node->loaded.name);
    if (weight_count(node))
        printf(", %zu weights%s%s", weight_count(node), node->learner ? ", trained by " : "",
               node->learner ? node->learner->name : "");
    putchar('\n');
    for (int i = 0; i < node->input_count; i++)
        for (int w = 0; w < node->inputs[i].count; w++)
            print_wire(arena, node->plugin->inputs[i].name, &node->inputs[i].wires[w]);
    for (int i = 0; node->trainer && i < node->trainer->term_count; i++)
        print_wire(arena, node->trainer->terms[i].sign > 0 ? "minimise" : "maximise",
                   &node->trainer->terms[i].wire);
}

static bool is_wired_alike(sb_arena *arena, const sb_node *a, const sb_node *b) {
    if (!b || !b->is_set_up || a->plugin != b->plugin)
        return false;
    for (int i = 0; i < a->input_count; i++) {
        if (a->inputs[i].count != b->inputs[i].count)
            return false;
        for (int w = 0; w < a->inputs[i].count; w++) {
            const sb_output *x = a->inputs[i].wires[w].from, *y = b->inputs[i].wires[w].from;
            if (strcmp(sb_output_name(x), sb_output_name(y)) != 0 ||
                strcmp(sb_type_text(arena, &x->type), sb_type_text(arena, &y->type)) != 0)
                return false;
        }
    }
    return true;
}

static void print_graph(sb_arena *arena, const sb_graph *graph, const sb_graph *shown) {
    printf("%d episodes of up to %d tick%s at once\n", graph->rows, graph->ticks,
           graph->ticks == 1 ? "" : "s");
    for (int i = 0; i < graph->order_count; i++)
        if (!shown || !is_wired_alike(arena, graph->order[i], sb_find_node(shown, graph->order[i]->name)))
            print_node(arena, graph->order[i]);
}

sb_status check_command(const arguments *args) {
    sb_experiment *experiment = sb_experiment_new(sb_make_plan(recipe_of(args)));
    sb_check_beginnings(experiment, 0);
    for (const sb_stage *stage = experiment->stages;
         stage < experiment->stages + experiment->plan->stage_count; stage++) {
        printf("stage %s: %d steps\n", stage->plan->name, stage->plan->settings.steps);
        if (stage->training) {
            printf("  training: ");
            print_graph(args->arena, stage->training, NULL);
        }
        for (int i = 0; i < stage->plan->evaluation_count; i++) {
            printf("  evaluation %s%s: ", stage->plan->evaluations[i].name,
                   stage->training ? ", where it differs" : "");
            print_graph(args->arena, stage->graphs[i], stage->training);
        }
    }
    printf("%s is sound.\n", args->operands[0]);
    sb_experiment_free(experiment);
    return SB_DONE;
}
