// Trying a plugin, within a recipe that uses it, for the faults that its author is likeliest to miss.
#pragma once

#include "runtime/experiment.h"

#include <stdio.h>

// Writes a line to `out` for each check that passes. The first fault fails the process, and names the node
// that has it, which may be another plugin's.
SB_API void sb_verify_plugin(sb_plan *plan, const char *name, FILE *out);
