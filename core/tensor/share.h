#pragma once

#include <sabir/threads.h>

// sb_parallel, for work whose result is the same however it is cut. What the caller keeps, it does in one
// piece.
void sb_share(int count, size_t cost, sb_task *task, void *context);
