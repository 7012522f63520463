/* How many threads a piece of work gets. */
#pragma once

#include "exact/types.h"

/* For `count` items of `bytes` each: at least 1, and at most `limit`, or the default if that is 0.
 */
int tsum_threads_for(int64_t count, int64_t bytes, int limit);

/* When `threads` share such items in stretches, segments or groups, the length from which a
 * stretch is left for all of them to split. */
int64_t tsum_heavy_length(int64_t count, int64_t bytes, int threads);

/* The elements that a box may have. It is `wanted`, unless a test has made threads' shares tiny. */
int64_t tsum_box_limit(int64_t wanted);
