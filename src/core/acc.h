/* Accumulators in host memory. */
#pragma once

#include "exact/round.h"

/* Carries the digits and settles the tallies. A non-finite total has no digits. */
void tsum_acc_normalize(truesum_acc *acc);

/* acc += other, or -= if `negate`. Neither need be normalised, and they may be the same. */
void tsum_acc_merge(truesum_acc *acc, const truesum_acc *other, bool negate);

/* Whether acc is a total that some terms could have: a clear error if not. */
truesum_status tsum_acc_check(const truesum_acc *acc);

/* Stores the low bytes of `bits` as one element, at any alignment. */
void tsum_store_bits(void *out, uint64_t bits, truesum_type type);

/* Applies any finish to `count` words, carried or not, of which the first is digit `first_index`.
 * Each word is less than 2^63 in magnitude, and the total fits an accumulator. */
void tsum_finish_words(const int64_t *words, int first_index, int count, tsum_tally tally,
                       tsum_finish finish, void *out);
