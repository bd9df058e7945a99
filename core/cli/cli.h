// The commands, and what they share.
#pragma once

#include "runtime/run.h"

// A command line, parsed.
typedef struct {
    sb_arena *arena;
    char **operands; // the recipe, the folder or the plugin; then any KEY=VALUE
    int operand_count;
    const char *out;  // or NULL
    int steps;        // or -1
    int threads;      // or 0
    int jobs;         // or 0
    const char *only; // or NULL
    bool json, slurm, despite_changes;
} arguments;

sb_status run_command(const arguments *args);
sb_status eval_command(const arguments *args);
sb_status resume_command(const arguments *args);
sb_status sweep_command(const arguments *args);
sb_status report_command(const arguments *args);
sb_status check_command(const arguments *args);
sb_status analyze_command(const arguments *args);
sb_status plugins_command(const arguments *args);
sb_status reference_command(const arguments *args);
sb_status new_command(const arguments *args);

// For people: "a whole number, 1 to 8", and "reals or choice, optional".
const char *option_values(sb_arena *arena, const sb_option *option);
const char *port_traits(sb_arena *arena, const sb_port *port);

// The KEY=VALUE operands.
sb_value *settings_of(const arguments *args);

// The recipe that the first operand names, with the settings and --steps applied.
sb_recipe recipe_of(const arguments *args);

sb_recipe recipe_of_run(sb_arena *arena, const char *folder);

sb_status resume_run(sb_arena *arena, const char *folder);
sb_status resume_changed_run(sb_arena *arena, const char *folder);
sb_status resume_sweep(const arguments *args);

// Prints the sweep's size, and returns the recipe of its first job.
sb_recipe check_sweep(const arguments *args);

// Writes a comparison into `out`, or with NULL into a new folder, and prints its table.
void compare_runs(char *const *folders, int count, const char *out);

// Frees the experiment, writes the report, and tells the user how the run ended.
sb_status conclude(sb_experiment *experiment, sb_outcome outcome);

// Installs the handlers of fatal signals, and of allocations that fail in libraries.
void explain_crashes(void);
