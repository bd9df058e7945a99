// Corpora, from JSON Lines to every language metric.
#include "fuzz.h"

#include "recipe/merge.h"

void prepare_target(void) {
    prepare_recipe("corpus");
}

void read_input(sb_arena *arena, const char *bytes, size_t size) {
    static char *const settings[] = {"corpus=input.jsonl", "end_symbol=0"};
    save_file("input.jsonl", bytes, size);
    sb_experiment *experiment = build_experiment(arena, sb_parse_settings(arena, settings, 1 + size % 2));
    evaluate_experiment(experiment);
    sb_experiment_free(experiment);
}
