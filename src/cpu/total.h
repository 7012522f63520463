/* One output's exact total. It tracks the digits in use, so that a short sum costs little. */
#pragma once

#include "exact/round.h"

/* Far more often than the words need: it costs nothing, and ordinary tests then reach it. */
enum { TSUM_TOTAL_ADDS = 1 << 12 };
static_assert(TSUM_TOTAL_ADDS <= TSUM_ADDS_PER_CARRY / 2, "merging two totals could overflow");

typedef struct {
    int64_t words[TSUM_DIGITS]; /* only [first, end) hold values; the rest count as 0 */
    int first;
    int end;
    int adds; /* since the last carry */
    tsum_tally tally;
} tsum_total;

static inline void tsum_total_clear(tsum_total *total) {
    total->first = total->end = total->adds = 0;
    total->tally = (tsum_tally){0};
}

/* Adds +-magnitude * 2^exponent. */
void tsum_total_add(tsum_total *total, uint64_t magnitude, int exponent, bool negative);

static inline void tsum_total_add_signed(tsum_total *total, int64_t value, int exponent) {
    tsum_total_add(total, value < 0 ? -(uint64_t)value : (uint64_t)value, exponent, value < 0);
}

/* Adds a term, finite or not, without counting it. */
void tsum_total_add_term(tsum_total *total, tsum_term term);

/* Adds x's elements, or their products with y's, one at a time and without counting them. Only
 * integers can be made absolute. */
void tsum_total_add_each(tsum_total *total, const char *x, const char *y,
                         const truesum_type types[2], int count, bool is_absolute);

static inline void tsum_total_add_doubles(tsum_total *total, const char *x, int count) {
    tsum_total_add_each(total, x, NULL, (truesum_type[2]){TRUESUM_F64}, count, false);
}

/* Adds words, carried or not, from digit `first` on. What the last would carry is dropped. */
void tsum_total_add_words(tsum_total *total, const int64_t *words, int first, int count);

void tsum_total_add_acc(tsum_total *total, const truesum_acc *acc);
void tsum_total_merge(tsum_total *total, const tsum_total *other);

void tsum_total_finish(const tsum_total *total, tsum_finish finish, void *out);
