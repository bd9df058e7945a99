#include "cli/cli.h"

sb_status run_command(const arguments *args) {
    sb_experiment *experiment = sb_experiment_new(sb_make_plan(recipe_of(args)));
    return conclude(experiment, sb_run(experiment, args->out, args->threads));
}
