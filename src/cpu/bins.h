/* Integer bins by exponent, for doubles that span too much for the anchors. */
#pragma once

#include "cpu/total.h"

/* Neighbouring terms go to different copies of a bin, so that equal exponents do not queue. */
enum {
    TSUM_BIN_BINADES = 4,
    TSUM_BIN_COPIES = 8,
    TSUM_BINS = 2 * DBL_MAX_EXP / TSUM_BIN_BINADES * TSUM_BIN_COPIES
};
static_assert(DBL_MANT_DIG + TSUM_BIN_BINADES - 1 < 64, "a term must fit its bin");

typedef struct {
    bool in_use; /* otherwise the sums hold no values */
    int64_t sums[TSUM_BINS];
} tsum_bins;

/* The exponent of a bin's unit: that of the last bit of a double in its lowest binade. */
static inline int tsum_bin_exponent(int64_t bin) {
    return (int)(bin / TSUM_BIN_COPIES) * TSUM_BIN_BINADES + DBL_MIN_EXP - DBL_MANT_DIG - 1;
}

static inline void tsum_bins_drain(tsum_bins *bins, tsum_total *total) {
    if (!bins->in_use) return;
    for (int bin = 0; bin < TSUM_BINS; bin += TSUM_BIN_COPIES) {
        __extension__ __int128 sum = 0;
        for (int copy = 0; copy < TSUM_BIN_COPIES; copy++) sum += bins->sums[bin + copy];
        if (sum)
            tsum_total_add_term(
                total, (tsum_term){sum < 0 ? -sum : sum, tsum_bin_exponent(bin), sum < 0, 0});
    }
    bins->in_use = false;
}
