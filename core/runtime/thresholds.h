// A recipe's guides, as a run follows and records them.
#pragma once

#include "runtime/checkpoint.h"
#include "runtime/evaluate.h"

// After an evaluation: adds EVALUATION/steps_to_MEASURE the first time that a measure is past its threshold,
// or at the stage's end says that it never was.
void sb_note_thresholds(const sb_evaluation_plan *plan, const sb_position *at, sb_results *results);

// Before a stage's first evaluation, as an earlier stage may have had one of the same name.
void sb_forget_thresholds(const sb_stage_plan *stage, sb_position *at);

// For the report: {STAGE: {MEASURE: {LABEL: value}}}
json_t *sb_guide_levels(const sb_plan *plan);
