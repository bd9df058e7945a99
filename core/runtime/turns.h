// A stage's training: its learners together on one graph, or in turns, each on a graph of its own.
#pragma once

#include "runtime/experiment.h"

// Builds the stage's training graphs.
void sb_plan_turns(sb_experiment *experiment, sb_stage *stage);

// One update, or one iteration of a learner that drives. Returns the stage's step after it.
SB_API int sb_take_turn(sb_stage *stage, int step, sb_means *means);
