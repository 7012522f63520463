/* Variances and quotients of two exact totals, rounded once. */
#pragma once

#include "core/job.h"

/* `count` words, carried or not, of which the first is digit `first_index`. */
typedef struct {
    const int64_t *words;
    int first_index;
    int count;
    tsum_tally tally;
} tsum_digits;

/* The output's bits. A variance is NaN unless both totals have the same count. */
uint64_t tsum_round_ratio(tsum_ratio ratio, tsum_digits first, tsum_digits second,
                          int64_t correction, tsum_finish finish);
