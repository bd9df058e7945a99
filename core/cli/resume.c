#include "cli/cli.h"
#include "sweep/queue.h"

static sb_status resume(sb_arena *arena, const char *folder, bool despite_changes) {
    sb_experiment *experiment = sb_experiment_new(sb_make_plan(recipe_of_run(arena, folder)));
    return conclude(experiment, sb_resume(experiment, folder, despite_changes));
}

sb_status resume_run(sb_arena *arena, const char *folder) {
    return resume(arena, folder, false);
}

sb_status resume_changed_run(sb_arena *arena, const char *folder) {
    return resume(arena, folder, true);
}

sb_status resume_command(const arguments *args) {
    const char *folder = args->operands[0];
    if (sb_is_sweep_folder(folder))
        return resume_sweep(args);
    if (args->jobs || args->slurm || args->only)
        sb_mistake("--jobs, --slurm and --only are for sweeps, and %s has no " SB_SWEEP_FILE, folder);
    return resume(args->arena, folder, args->despite_changes);
}
