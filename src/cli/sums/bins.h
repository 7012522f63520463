/* An exact running sum that takes only the room it needs, since there may be one for each of
 * millions of keys. Carrying is put off until the sum is read. */
#pragma once

#include "api/private.h"

__extension__ typedef __int128 tsum_i128;
typedef tsum_i128 tsum_bin __attribute__((aligned(8)));

/* The radix is 10 for decimals, and 2^TSUM_RADIX_BITS for binary numbers. */
enum { TSUM_RADIX_LOG = 3, TSUM_RADIX_BITS = 1 << TSUM_RADIX_LOG };

/* Bin i counts units of radix^(lowest + i). An add moves it by less than 2^64, and a bin takes
 * fewer adds than the input has bytes, so it stays under 2^127. Empty when zeroed. */
typedef struct {
    union {
        tsum_bin one;
        tsum_bin *many;
    };
    int lowest;
    int count;
} tsum_bins;

static inline tsum_i128 tsum_bin_at(const tsum_bins *bins, int index) {
    return bins->count > 1 ? bins->many[index] : bins->one;
}

void tsum_bins_reach(tsum_bins *bins, int place);

static inline tsum_bin *tsum_bin_for(tsum_bins *bins, int place) {
    if ((unsigned)(place - bins->lowest) >= (unsigned)bins->count) tsum_bins_reach(bins, place);
    return bins->count > 1 ? &bins->many[place - bins->lowest] : &bins->one;
}

static inline void tsum_bins_add(tsum_bins *bins, uint64_t magnitude, int place, bool negative) {
    tsum_i128 sign = -(tsum_i128)negative;
    *tsum_bin_for(bins, place) += (magnitude ^ sign) - sign;
}

/* Adds a finite binary term. */
static inline void tsum_bins_add_term(tsum_bins *bins, tsum_term term) {
    enum { PIECE_BITS = 64 - TSUM_RADIX_BITS };
    int shift = term.exponent & (TSUM_RADIX_BITS - 1);
    int place = term.exponent >> TSUM_RADIX_LOG;
    for (; term.magnitude; term.magnitude >>= PIECE_BITS, place += PIECE_BITS / TSUM_RADIX_BITS) {
        uint64_t piece = (uint64_t)term.magnitude & ((UINT64_C(1) << PIECE_BITS) - 1);
        tsum_bins_add(bins, piece << shift, place, term.negative);
    }
}

void tsum_bins_merge(tsum_bins *bins, const tsum_bins *other);
void tsum_bins_free(tsum_bins *bins);
