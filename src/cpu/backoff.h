/* Hard data tends to go on, so a fast method that keeps failing is tried ever less often. It is
 * never passed over more times than it has just failed. This affects only speed. */
#pragma once

#include <stdbool.h>

typedef struct {
    int failures; /* in a row */
    int rest;     /* the turns that it will still miss */
} tsum_backoff;

static inline bool tsum_is_worth_trying(tsum_backoff *method) {
    if (!method->rest) return true;
    method->rest--;
    return false;
}

static inline void tsum_record_try(tsum_backoff *method, bool has_failed) {
    enum { MAX_REST = 31 };
    method->failures = has_failed ? method->failures + (method->failures < MAX_REST) : 0;
    method->rest = method->failures;
}
