#include "core/watch.h"

#include <time.h>
#include <unistd.h>

#include "core/error.h"

bool tsum_watch_check_clock(tsum_watch *watch) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now_ns = (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
    watch->bytes = 0;
    if (!watch->due_ns) watch->due_ns = now_ns + TSUM_WATCH_INTERVAL_NS;
    return now_ns >= watch->due_ns;
}

truesum_status tsum_watch_ask(tsum_watch *watch) {
    pid_t process = getpid();
    watch->due_ns = 0;
    if (watch->options->cancel(watch->options->cancel_context))
        return tsum_fail(TRUESUM_ERROR_CANCELLED, "the call was cancelled");
    /* The child has lost whatever the other threads were summing. */
    if (getpid() != process)
        return tsum_fail(TRUESUM_ERROR_CANCELLED, "a forked child cannot finish its parent's call");
    return TRUESUM_OK;
}
