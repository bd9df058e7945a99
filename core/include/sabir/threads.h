// The one thread pool.
#pragma once

#include <sabir/base.h>

#define SB_MAX_THREADS 256

// Sizes the pool, the calling thread included, and makes its threads flush denormals to zero.
SB_API void sb_set_threads(int count);
SB_API int sb_threads(void);

// How many cores this process may use: fewer than the machine has under taskset, Slurm or a cpuset.
SB_API int sb_cores(void);

// Does items [begin, end). `part` is below sb_threads() and no two calls of one job share it, so it can
// index scratch memory. A task may not make tensors or use the tape.
typedef void sb_task(void *context, int begin, int end, int part);

// How many parts sb_parallel makes of `count` items that each cost about `cost` multiply-adds: one, if
// the work is too small to share.
SB_API int sb_parts(int count, size_t cost);

// Cuts [0, count) into sb_parts() ranges and returns when all are done. The cuts depend on the arguments
// and the thread count alone, so results repeat bit for bit. The caller does the parts in turn inside a task,
// and where small jobs follow one another, since moving their data between cores would cost more than it
// saves.
SB_API void sb_parallel(int count, size_t cost, sb_task *task, void *context);
