// What several commands do alike.
#include "cli/cli.h"
#include "recipe/merge.h"
#include "report/report.h"

#include <glib.h>

sb_value *settings_of(const arguments *args) {
    return sb_parse_settings(args->arena, args->operands + 1, args->operand_count - 1);
}

sb_recipe recipe_of(const arguments *args) {
    const sb_recipe recipe = sb_load_recipe(args->arena, args->operands[0], settings_of(args));
    sb_set_steps(recipe, args->steps);
    return recipe;
}

sb_recipe recipe_of_run(sb_arena *arena, const char *folder) {
    const char *path = sb_arena_printf(arena, "%s/recipe.yaml", folder);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        sb_mistake("%s is not a run folder: there is no %s; a run or sweep that was killed before it began "
                   "is started again as it was at first",
                   folder, path);
    return sb_load_recipe(arena, path, NULL);
}

sb_status conclude(sb_experiment *experiment, sb_outcome outcome) {
    sb_experiment_free(experiment);
    sb_write_report(outcome.folder);
    if (outcome.is_done) {
        sb_print_results(outcome.folder, stdout);
        return SB_DONE;
    }
    g_autofree char *quoted = g_shell_quote(outcome.folder);
    fprintf(stderr, "Stopped and saved. Continue with: sabir resume %s\n", quoted);
    return SB_FAILURE;
}
