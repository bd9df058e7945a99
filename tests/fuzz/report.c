// Other people's run folders: the page and closing text of one run, and its comparison with another.
#include "fuzz.h"

#include "report/comparison.h"
#include "report/report.h"

static FILE *nowhere;

void prepare_target(void) {
    nowhere = fopen("/dev/null", "we");
    g_mkdir_with_parents("run", 0777);
    g_mkdir_with_parents("comparison", 0777);
}

void read_input(sb_arena *arena, const char *bytes, size_t size) {
    (void)arena;
    save_files(
        (const char *[]){"run/summary.json", "run/figures.json", "run/metrics.csv", "run/recipe.yaml", NULL},
        bytes, size);
    sb_write_report("run");
    sb_print_results("run", nowhere);
    sb_comparison *comparison = sb_compare_runs((char *[]){"run", SOURCE_DIR "/tests/fixtures/format-1"}, 2);
    sb_publish_comparison(comparison, "comparison", nowhere);
    sb_comparison_free(comparison);
}
