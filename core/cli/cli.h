// The commands, and what they share.
#pragma once

#include "runtime/run.h"

// A command line, parsed.
typedef struct {
    sb_arena *arena;
    char **operands; // the recipe, the folder or the plugin; then any KEY=VALUE
    int operand_count;
    const char *out; // or NULL
    int steps;       // or -1
    int threads;     // or 0
    bool json;
} arguments;

sb_status run_command(const arguments *args);
sb_status eval_command(const arguments *args);
sb_status resume_command(const arguments *args);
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

// The recipe of the run in the folder that the first operand names.
sb_recipe recipe_of_run(const arguments *args);

// Frees the experiment, writes the report, and tells the user how the run ended.
sb_status conclude(sb_experiment *experiment, sb_outcome outcome);

// Installs the handlers of fatal signals.
void explain_crashes(void);
