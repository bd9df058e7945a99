// A sweep's progress, on standard error: a live table on a terminal, and now and then a plain line elsewhere.
#pragma once

#include "sweep/queue.h"

typedef struct sb_board sb_board;

// `to_run` is how many of the queue's jobs this process means to run.
sb_board *sb_board_new(const sb_queue *queue, int to_run);
void sb_board_free(sb_board *board); // takes the table away

// Cheap enough to call at every event.
void sb_board_update(sb_board *board);

// The job has ended. If it went wrong, a line that stays says so.
void sb_board_note(sb_board *board, const sb_queued_job *job, const char *error);
