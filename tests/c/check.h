/* Assertions for the C tests. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "truesum.h"

enum { SKIPPED = 77 };

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: failed: %s (last error: %s)\n", __FILE__, __LINE__,      \
                          #condition, truesum_last_error());                                       \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#define CHECK_OK(call) CHECK((call) == TRUESUM_OK)

/* The call fails with `status`, and its message holds `words`. */
#define CHECK_FAILS(call, status, words)                                                           \
    CHECK((call) == (status) && strstr(truesum_last_error(), words))

#endif
