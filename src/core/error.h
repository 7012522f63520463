/* The calling thread's error message. */
#pragma once

#include "exact/types.h"

/* Sets the message, and returns `status`. */
truesum_status tsum_fail(truesum_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#define TSUM_TRY(call)                                                                             \
    do {                                                                                           \
        truesum_status tsum_tried = (call);                                                        \
        if (tsum_tried != TRUESUM_OK) return tsum_tried;                                           \
    } while (0)
