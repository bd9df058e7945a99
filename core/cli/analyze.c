// An analysis is the evaluations of a shipped recipe, played over a file, with no run folder.
#include "cli/cli.h"
#include "recipe/shipped.h"
#include "recipe/vars.h"
#include "report/report.h"
#include "runtime/evaluate.h"

#include <string.h>

static sb_recipe analysis_of(const arguments *args) {
    sb_arena *arena = args->arena;
    sb_value *settings = settings_of(args);
    const char *file = args->operands[0];
    sb_put(arena, settings, "corpus", sb_text_new(arena, sb_literal(arena, file), (sb_place){file, 0}));
    return sb_load_recipe(arena, sb_shipped(arena, "share/sabir/recipes/analysis/corpus.yaml"), settings);
}

static sb_results evaluate_all(sb_experiment *experiment) {
    static const sig_atomic_t never;
    sb_stage *stage = &experiment->stages[0];
    sb_results results = sb_results_new(NULL, stage->plan->name, true);
    sb_tape *tape = sb_tape_new();
    sb_tape_use(tape);
    sb_initialise_experiment(experiment);
    for (int i = 0; i < stage->plan->evaluation_count; i++)
        sb_evaluate(stage, i, 0, &results, &never);
    sb_tape_free(sb_tape_use(NULL));
    return results;
}

// As in summary.json: `metrics`, with null for those that have a reason under `undefined`.
static json_t *summarise(json_t *values) {
    json_t *metrics = json_object(), *reasons = json_object(), *value;
    const char *name;
    json_object_foreach (values, name, value) {
        json_object_set(metrics, name, json_is_string(value) ? json_null() : value);
        if (json_is_string(value))
            json_object_set(reasons, name, value);
    }
    return json_pack("{so so}", "metrics", metrics, "undefined", reasons);
}

// Names lose their evaluation's. The reasons go to standard error, so that every value is a number or null.
static void print_json(json_t *values) {
    json_auto_t *flat = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (values, name, value) {
        const char *own_name = strchr(name, '/') + 1;
        json_object_set(flat, own_name, json_is_string(value) ? json_null() : value);
        if (json_is_string(value))
            fprintf(stderr, "%s is null: %s\n", own_name, json_string_value(value));
    }
    json_dumpf(flat, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putchar('\n');
}

sb_status analyze_command(const arguments *args) {
    sb_experiment *experiment = sb_experiment_new(sb_make_plan(analysis_of(args)));
    sb_results results = evaluate_all(experiment);
    json_auto_t *summary = summarise(results.values);
    if (args->json)
        print_json(results.values);
    else
        sb_print_findings(summary, results.figures, stdout);
    sb_results_close(&results, false);
    sb_experiment_free(experiment);
    SB_REQUIRE(fflush(stdout) == 0, "cannot write the results: %m");
    return SB_DONE;
}
