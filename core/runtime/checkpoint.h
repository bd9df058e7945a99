// A checkpoint: every lasting tensor, and how far the run has come. It holds no clock time, so equal runs
// give equal bytes.
#pragma once

#include "runtime/experiment.h"
#include "runtime/safetensors.h"

#define SB_CHECKPOINT "checkpoint.safetensors"
#define SB_FORMAT_VERSION 1

typedef struct {
    int stage, step; // past the last stage when the run is done
    int reported;    // the step up to which means and evaluations have been written; -1 for none
    int64_t rows;    // of metrics.csv; not its bytes, which vary with the times in it
    int threads;
    json_t *metrics, *undefined; // the latest value of each metric, and why some are null
    sb_means means;              // of training, since they were last written
} sb_position;

SB_API void sb_save_checkpoint(const char *path, const sb_experiment *experiment,
                               const sb_position *position);

// `position` must be as at the start of a run.
SB_API void sb_restore_checkpoint(const char *path, sb_experiment *experiment, sb_position *position);

// The index of the stage that a checkpoint is in.
SB_API int sb_checkpoint_stage(const char *path);

// An experiment's `splits` as the file has them; empty if it is not Sabir's.
json_t *sb_splits_of(const sb_safetensors *file);
