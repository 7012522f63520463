/* Decides when a long call on the host asks options.cancel whether to stop. A watch belongs to the
 * calling thread. */
#pragma once

#include "exact/types.h"

enum {
    TSUM_WATCH_INTERVAL_NS = 20 * 1000 * 1000,
    TSUM_WATCH_BYTES = 1 << 19, /* the clock is read only after this much work */
    TSUM_STEP_BYTES = 256       /* the work that an output or an array costs beyond its terms */
};

typedef struct {
    const truesum_options *options;
    int64_t bytes;  /* since the clock was read */
    int64_t due_ns; /* 0 until the clock is first read */
} tsum_watch;

bool tsum_watch_check_clock(tsum_watch *watch);

/* Records work that takes about as long as reading `bytes`, and says whether it is time to ask. */
static inline bool tsum_watch_is_due(tsum_watch *watch, int64_t bytes) {
    if (!watch->options->cancel) return false;
    watch->bytes += bytes;
    return watch->bytes >= TSUM_WATCH_BYTES && tsum_watch_check_clock(watch);
}

/* Gives TRUESUM_ERROR_CANCELLED if the call must stop. */
truesum_status tsum_watch_ask(tsum_watch *watch);

static inline truesum_status tsum_watch_poll(tsum_watch *watch, int64_t bytes) {
    return tsum_watch_is_due(watch, bytes) ? tsum_watch_ask(watch) : TRUESUM_OK;
}
