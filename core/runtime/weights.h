// What a stage does to weights before its first step: reset some, and load some from elsewhere.
#pragma once

#include "runtime/experiment.h"

// Refuses whatever would stop the stages from `first` on from beginning, and changes nothing.
SB_API void sb_check_beginnings(sb_experiment *experiment, int first);

SB_API void sb_begin_stage(sb_experiment *experiment, const sb_stage *stage);
