#include "cli/cli.h"
#include "sweep/queue.h"

sb_status resume_run(sb_arena *arena, const char *folder) {
    sb_experiment *experiment = sb_experiment_new(sb_make_plan(recipe_of_run(arena, folder)));
    return conclude(experiment, sb_resume(experiment, folder));
}

sb_status resume_command(const arguments *args) {
    const char *folder = args->operands[0];
    if (sb_is_sweep_folder(folder))
        return resume_sweep(args);
    if (args->jobs || args->slurm || args->only)
        sb_mistake("--jobs, --slurm and --only are for sweeps, and %s has no " SB_SWEEP_FILE, folder);
    return resume_run(args->arena, folder);
}
