// Recipes: includes, arguments, vars, the plan and the sweep. What a run saves must load again unchanged.
#include "fuzz.h"

#include "recipe/merge.h"
#include "recipe/sweep.h"
#include "recipe/yaml_text.h"

#include <string.h>
#include <unistd.h>

// The shipped recipes are seeds, and they include ../parts/NAME.yaml.
void prepare_target(void) {
    SB_REQUIRE(!symlink(SOURCE_DIR "/recipes/parts", "parts") && !g_mkdir_with_parents("mine", 0777) &&
                   !chdir("mine"),
               "cannot lay out the working folder");
}

static void plan(sb_recipe recipe) {
    sb_make_plan(recipe);
    const char *saved = sb_yaml_text(recipe.arena, recipe.root);
    sb_value *again = sb_parse_yaml(recipe.arena, saved, strlen(saved), (sb_place){"the saved recipe", 1});
    SB_REQUIRE(!strcmp(saved, sb_yaml_text(recipe.arena, again)), "a saved recipe reads back changed");
}

void read_input(sb_arena *arena, const char *bytes, size_t size) {
    save_files((const char *[]){"main.yaml", "a.yaml", "b.yaml", "arguments", NULL}, bytes, size);
    int count;
    char **arguments = lines_of(arena, "arguments", &count);
    if (!memmem(bytes, size, "sweep", strlen("sweep"))) {
        plan(sb_load_recipe(arena, "main.yaml", sb_parse_settings(arena, arguments, count)));
        return;
    }
    const sb_sweep sweep = sb_expand_sweep(arena, "main.yaml", arguments, count);
    SB_REQUIRE(sweep.job_count > 0, "a sweep has no jobs");
    plan(sb_job_recipe(arena, &sweep, &sweep.jobs[sweep.job_count - 1], "/sweep"));
}
