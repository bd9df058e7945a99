#include "report/report.h"
#include "cli/cli.h"
#include "report/comparison.h"
#include "runtime/run_folder.h"
#include "sweep/queue.h"

static bool is_run_folder(const char *path) {
    g_autofree char *summary = g_build_filename(path, "summary.json", NULL);
    return g_file_test(summary, G_FILE_TEST_EXISTS);
}

void compare_runs(char *const *folders, int count, const char *out) {
    sb_comparison *comparison = sb_compare_runs(folders, count);
    sb_arena *arena = sb_arena_new();
    sb_publish_comparison(comparison, sb_make_folder(arena, out, "report"), stdout);
    sb_arena_free(arena);
    sb_comparison_free(comparison);
}

// The page of a lone run or sweep belongs in its own folder.
sb_status report_command(const arguments *args) {
    const char *lone = args->operand_count == 1 && !args->out ? args->operands[0] : NULL;
    if (args->out && is_run_folder(args->out))
        sb_mistake("%s holds a run, whose report would be overwritten; choose another --out", args->out);
    if (lone && is_run_folder(lone)) {
        sb_write_report(lone);
        sb_print_results(lone, stdout);
    } else {
        compare_runs(args->operands, args->operand_count,
                     lone && sb_is_sweep_folder(lone) ? lone : args->out);
    }
    return SB_DONE;
}
