// An evaluation is an ordinary run of a derived recipe: one stage that loads the checkpoint and takes no
// steps.
#include "cli/cli.h"
#include "recipe/merge.h"
#include "recipe/vars.h"
#include "runtime/checkpoint.h"

#include <glib.h>
#include <string.h>

// The stage that the checkpoint is in, or the last.
static sb_value *stage_to_test(const arguments *args, const sb_value *stages) {
    const int reached =
        sb_checkpoint_stage(sb_arena_printf(args->arena, "%s/" SB_CHECKPOINT, args->operands[0]));
    if (!*sb_items(stages))
        sb_mistake("%s/recipe.yaml has no stages", args->operands[0]);
    return stages->items[SB_MAX(0, SB_MIN(reached, stages->count - 1))];
}

static sb_value *make_testing_stage(const arguments *args, sb_value *root) {
    sb_arena *arena = args->arena;
    const sb_place place = {args->operands[0], 0};
    sb_value *stage = stage_to_test(args, sb_as_map(sb_get(root, "stages")));
    sb_value *only = sb_put(arena, root, "stages", sb_value_new(arena, SB_MAP, place));
    sb_value *tests = sb_submap(arena, only, stage->key, stage->place);
    sb_put(arena, tests, "steps", sb_text_new(arena, "0", place));
    sb_value *load = sb_submap(arena, sb_submap(arena, tests, "load", place), "run", place);
    sb_put(arena, load, "from", sb_text_new(arena, sb_literal(arena, args->operands[0]), place));
    sb_put(arena, load, "unfinished", sb_text_new(arena, "true", place));
    if (sb_get(stage, "set"))
        sb_put(arena, tests, "set", sb_get(stage, "set"));
    if (sb_get(stage, "evaluate"))
        sb_put(arena, tests, "evaluate", sb_get(stage, "evaluate"));
    return tests;
}

// A new seed gives new episodes; what the run derived from its seed, such as its split, stays.
static void pin_vars_to_seed(sb_arena *arena, sb_value *root) {
    SB_EACH (var, sb_get(root, "vars"))
        if (var->kind == SB_STRING && !strcmp(var->text, "$seed"))
            var->text = sb_as_text(sb_expand(arena, root, var));
}

// What the user asks of a var or a node is the whole point of the command, so here it also ends each
// evaluation's `set`, and so beats what that says.
static void outrank_sets(sb_arena *arena, const sb_value *root, sb_value *stage, const sb_value *settings) {
    SB_EACH (setting, settings) {
        if (setting->kind == SB_NULL ||
            (!g_str_has_prefix(setting->key, "nodes.") && !sb_get(sb_get(root, "vars"), setting->key)))
            continue;
        SB_EACH (evaluation, sb_as_map(sb_get(stage, "evaluate"))) {
            sb_value *set = sb_submap(arena, sb_as_map(evaluation), "set", evaluation->place);
            sb_remove(set, setting->key);
            sb_put(arena, set, setting->key, sb_value_copy(arena, setting));
        }
    }
}

sb_status eval_command(const arguments *args) {
    sb_recipe recipe = recipe_of_run(args->arena, args->operands[0]);
    sb_value *stage = make_testing_stage(args, recipe.root), *settings = settings_of(args);
    pin_vars_to_seed(args->arena, recipe.root);
    outrank_sets(args->arena, recipe.root, stage, settings);
    sb_override(&recipe, settings);
    if (!*sb_items(sb_get(stage, "evaluate")))
        sb_mistake(
            "stage '%s' of %s has no evaluations; add one, as in stages.%s.evaluate.test.metrics=[NODE]",
            stage->key, args->operands[0], stage->key);
    sb_experiment *experiment = sb_experiment_new(sb_make_plan(recipe));
    return conclude(experiment, sb_run(experiment, args->out, args->threads));
}
