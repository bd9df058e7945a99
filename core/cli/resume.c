#include "cli/cli.h"

sb_status resume_command(const arguments *args) {
    sb_experiment *experiment = sb_experiment_new(sb_make_plan(recipe_of_run(args)));
    return conclude(experiment, sb_resume(experiment, args->operands[0]));
}
