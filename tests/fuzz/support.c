#include "fuzz.h"

#include "recipe/merge.h"
#include "runtime/evaluate.h"
#include "runtime/loader.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *folder;
static pid_t owner;
static sb_recipe prepared;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void) {
    if (getpid() == owner)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void start_target(void) {
    folder = g_dir_make_tmp("sabir-fuzz-XXXXXX", NULL);
    SB_REQUIRE(folder && !chdir(folder), "cannot make a working folder");
    owner = getpid();
    atexit(remove_folder);
    setenv("SABIR_MEMORY_GIB", "0.125", true);
    sb_tape_use(sb_tape_new());
    prepare_target();
}

void save_file(const char *path, const char *bytes, size_t size) {
    remove(path); // a refused input may still have it mapped
    FILE *file = fopen(path, "we");
    SB_REQUIRE(file && (!size || fwrite(bytes, size, 1, file)) && !fclose(file), "cannot write %s", path);
}

// Where the next file's heading starts, or `end`.
static const char *find_heading(const char *const *names, const char *from, const char *end,
                                const char **name) {
    for (; (from = memmem(from, end - from, "\n==> ", strlen("\n==> "))); from++) {
        for (const char *const *each = names; *each; each++) {
            g_autofree char *heading = g_strdup_printf("\n==> %s <==\n", *each);
            *name = *each;
            if ((size_t)(end - from) >= strlen(heading) && !memcmp(from, heading, strlen(heading)))
                return from;
        }
    }
    *name = NULL;
    return end;
}

void save_files(const char *const *names, const char *bytes, size_t size) {
    for (const char *const *name = names + 1; *name; name++)
        remove(*name);
    const char *end = bytes + size;
    for (const char *name = names[0], *next; name; name = next) {
        const char *stop = find_heading(names, bytes, end, &next);
        save_file(name, bytes, stop - bytes);
        bytes = next ? stop + strlen("\n==>  <==\n") + strlen(next) : end;
    }
}

char **lines_of(sb_arena *arena, const char *path, int *count) {
    g_autofree char *text = NULL;
    char *rest = sb_arena_printf(arena, "%s", g_file_get_contents(path, &text, NULL, NULL) ? text : "");
    char **lines = sb_arena_zeros(arena, strlen(rest) + 1, sizeof *lines);
    *count = 0;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            lines[(*count)++] = line;
    return lines;
}

// libFuzzer follows only the libraries that are loaded before it starts.
void prepare_recipe(const char *target) {
    sb_arena *arena = sb_arena_new();
    prepared =
        sb_load_recipe(arena, sb_arena_printf(arena, SOURCE_DIR "/tests/fuzz/%s/recipe.yaml", target), NULL);
    SB_EACH (node, sb_get(prepared.root, "nodes"))
        sb_open_plugin(arena, sb_search_path(arena, (sb_texts){0}), sb_get(node, "use")->text, node->place);
}

sb_experiment *build_experiment(sb_arena *arena, const sb_value *settings) {
    sb_recipe recipe = {arena, sb_value_copy(arena, prepared.root), prepared.files, NULL};
    sb_override(&recipe, settings);
    sb_experiment *experiment = sb_experiment_new(sb_make_plan(recipe));
    sb_initialise_experiment(experiment);
    return experiment;
}

void evaluate_experiment(sb_experiment *experiment) {
    static const sig_atomic_t never;
    sb_stage *stage = experiment->stages;
    sb_results results = sb_results_new(NULL, stage->plan->name, true);
    for (int i = 0; i < stage->plan->evaluation_count; i++)
        sb_evaluate(stage, i, 0, &results, &never);
    sb_results_close(&results, false);
}

// Not those that make data up, which is slow, or that could name any file.
static bool is_about_reading(const char *option) {
    static const char *const starts[] = {
        "labels=",        "ignore=",           "numbers=",  "standardise=", "header=", "arrays=",
        "test_share=",    "validation_share=", "encoding=", "split_by=",    "split=",  "labels_path=labels.",
        "test_path=test."};
    for (int i = 0; i < SB_COUNT(starts); i++)
        if (g_str_has_prefix(option, starts[i]) && !strchr(option, '/'))
            return true;
    return false;
}

void read_table(sb_arena *arena, const char *path) {
    int count, kept = 0;
    char **options = lines_of(arena, "options", &count);
    for (int i = 0; i < count; i++)
        if (is_about_reading(options[i]))
            options[kept++] = sb_arena_printf(arena, "nodes.data.%s", options[i]);
    options[kept++] = sb_arena_printf(arena, "nodes.data.path=%s", path);
    sb_experiment *experiment = build_experiment(arena, sb_parse_settings(arena, options, kept));
    evaluate_experiment(experiment);
    sb_experiment_free(experiment);
}
