/* Timing work on a GPU, for the tuner and for `truesum bench`. */
#pragma once

#include "cuda/runtime/context.h"
#include "cuda/tools/samples.h"

enum { TSUM_FLUSH_BYTES = 256 << 20, TSUM_FLOOR_VARIANTS = 7, TSUM_MAX_CANDIDATES = 96 };

typedef struct {
    tsum_call call; /* on a stream of the timer's own */
    cu_event events[2];
    cu_memory flush;
    cu_memory out; /* room for one result */
} tsum_timer;

/* The device's context is current until the close, which returns `status` or else its own failure.
 */
truesum_status tsum_timer_open(int device, tsum_timer *timer);
truesum_status tsum_timer_close(tsum_timer *timer, truesum_status status);

/* Ways to do one piece of work. */
typedef struct tsum_contest {
    const tsum_timer *timer;
    const float *x; /* on the device */
    int64_t n;
    tsum_cache_state cache;
    truesum_status (*queue)(const struct tsum_contest *match, int candidate);
    int candidates;
} tsum_contest;

/* Runs a candidate once, and gives its time on the device. A first run also loads its kernel. */
truesum_status tsum_time(const tsum_contest *match, int candidate, double *us);

/* Finds the candidate that looks fastest, or the first of several. */
truesum_status tsum_screen(const tsum_contest *match, int *best);

/* Queues a kernel that only loads x. The fastest variant is the read floor. */
truesum_status tsum_read_floor(const tsum_contest *match, int variant);

/* Queues a fill with positive floats that are spread over 1 to 64 binades. */
truesum_status tsum_fill_floats(const tsum_timer *timer, const float *x, int64_t n, int binades);
