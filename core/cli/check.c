#include "cli/cli.h"
#include "recipe/sweep.h"
#include "runtime/weights.h"
#include "verify/verify.h"

#include <sabir/dataset.h>

#include <glib.h>
#include <inttypes.h>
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

// Once for each data set and way of splitting it.
static void print_sources(sb_arena *arena, const sb_graph *graph, GHashTable *shown) {
    for (sb_node *const *node = graph->order; node < graph->order + graph->order_count; node++) {
        for (int i = 0; i < (*node)->output_count; i++) {
            const sb_source *source = (*node)->outputs[i].type.source;
            if (!source ||
                !g_hash_table_add(shown, sb_arena_printf(arena, "%s %" PRIx64 " %" PRIx64, (*node)->name,
                                                         source->data_id, source->split_id)))
                continue;
            const sb_table table = sb_describe(arena, source);
            printf("%s: %s\n", (*node)->name, (*node)->loaded.name);
            for (const char *const *row = table.cells; row <= table.cells + 2 * (size_t)table.rows; row += 2)
                printf("  %s%*s %s\n", row[0], (int)SB_MAX(12 - g_utf8_strlen(row[0], -1), 0), "", row[1]);
        }
    }
}

static bool names_plugin(sb_arena *arena, const char *operand) {
    const char *kind = sb_arena_printf(arena, "%.*s", (int)strcspn(operand, "/"), operand);
    return sb_is_plugin_name(operand) && g_strv_contains(sb_plugin_kinds, kind);
}

// The operands are KIND/NAME [RECIPE] [KEY=VALUE...].
static sb_status check_plugin(const arguments *args) {
    static char nearby[] = "recipe.yaml";
    const char *name = args->operands[0];
    arguments rest = *args;
    if (args->operand_count > 1 && !strchr(args->operands[1], '=')) {
        rest.operands++;
        rest.operand_count--;
    } else if (g_file_test(nearby, G_FILE_TEST_EXISTS)) {
        rest.operands[0] = nearby;
    } else {
        sb_mistake("there is no %s here; name a recipe that uses the plugin: sabir check %s RECIPE", nearby,
                   name);
    }
    setvbuf(stdout, NULL, _IOLBF, 0); // so that a crash follows the last check that passed
    sb_verify_plugin(sb_make_plan(recipe_of(&rest)), name, stdout);
    printf("%s is sound.\n", name);
    return SB_DONE;
}

sb_status check_command(const arguments *args) {
    if (names_plugin(args->arena, args->operands[0]))
        return check_plugin(args);
    const bool is_sweep = sb_has_sweep(args->arena, args->operands[0]);
    sb_experiment *experiment =
        sb_experiment_new(sb_make_plan(is_sweep ? check_sweep(args) : recipe_of(args)));
    sb_check_beginnings(experiment, 0);
    g_autoptr(GHashTable) sources = g_hash_table_new(g_str_hash, g_str_equal);
    for (const sb_stage *stage = experiment->stages;
         stage < experiment->stages + experiment->plan->stage_count; stage++) {
        for (int i = 0; i < stage->graph_count; i++)
            print_sources(args->arena, stage->graphs[i], sources);
        printf("stage %s: %d steps\n", stage->plan->name, stage->plan->settings.steps);
        for (int i = 0; i < stage->turn_count; i++) {
            printf(stage->turn_count > 1 ? "  training, turn %d: " : "  training: ", i + 1);
            print_graph(args->arena, stage->turns[i], NULL);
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
