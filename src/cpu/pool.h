/* The thread pool. It starts its workers when they are first needed. */
#pragma once

#include "cpu/walk.h"

/* The walker is the running thread's own, and calls on no others. */
typedef void tsum_task(const tsum_walker *walker, void *context, int64_t begin, int64_t end);

/* Cuts [0, count) into pieces, and runs them on up to `threads` threads, of which
 * the caller's is one. That one does them all if the pool is busy, or cannot start a worker. */
void tsum_parallel_for(const tsum_walker *walker, int64_t count, int threads, tsum_task *task,
                       void *context);
