// What a fuzz target defines, and what the targets share.
#pragma once

#include "runtime/experiment.h"

#include <glib.h>

// ---- Defined by the target

// Runs once, before any input.
void prepare_target(void);

// Reads the input as Sabir would read a user's files. It may end in sb_mistake, and in no other failure.
void read_input(sb_arena *arena, const char *bytes, size_t size);

// ---- For the programs that drive a target

// Enters an empty working folder, which goes at exit, and prepares the target.
void start_target(void);

// ---- For targets

void save_file(const char *path, const char *bytes, size_t size);

// An input is one file, or several in the form that `head` prints: a line "==> NAME <==" starts each one
// after the first. This saves them in the working folder, the first as names[0], and removes those of `names`
// that are not there. `names` is NULL-terminated.
void save_files(const char *const *names, const char *bytes, size_t size);

// The lines of a file, which may be missing. NULL-terminated.
char **lines_of(sb_arena *arena, const char *path, int *count);

// Loads the recipe beside the target's inputs, and the plugins that it names.
void prepare_recipe(const char *target);

// That recipe's experiment. `settings` may be NULL.
sb_experiment *build_experiment(sb_arena *arena, const sb_value *settings);

// Plays the first stage's evaluations.
void evaluate_experiment(sb_experiment *experiment);

// Evaluates with the data in the file `path`, and the options of envs/table in the file `options`.
void read_table(sb_arena *arena, const char *path);
