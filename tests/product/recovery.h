// What a run that was broken off must come to in the end.
#pragma once

#include "harness.h"

#define ENDURANCE SOURCE_DIR "/tests/fixtures/endurance/"

// The commands here write the folder `run`. This runs one unbroken, and keeps its folder as `whole`.
void run_unbroken(const char *const *command);

// `resume run`, or the command itself if it never got as far as making a run or a sweep.
const char *const *way_on(const char *const *command);

// The two folders hold the same files, which differ only in their times. Then `run` is removed.
void assert_as_if_unbroken(void);

// Goes on to the end, and asserts that.
void assert_recovers(const char *const *command);
