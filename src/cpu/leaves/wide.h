/* The exact sum of a block of doubles of any span, through integer bins. */
#pragma once

#include "cpu/leaves/span.h"

enum { WORTH_BINS = 512 }; /* fewer terms do not repay clearing and draining the bins */

/* A step's doubles, which vectors take apart before they are binned one by one. */
typedef struct {
    TSUM_ALIGNED int64_t bin[STEP];
    int64_t units[STEP];
} binned_terms;

SPECIALISED void take_apart(binned_terms *terms, const char *x) {
    const uint64_t hidden = (uint64_t)1 << FRACTION_BITS;
    UNROLLED for (int i = 0; i < STEP; i += LANES) {
        vu64 copy;
        for (int lane = 0; lane < LANES; lane++) copy[lane] = (i + lane) % TSUM_BIN_COPIES;
        vu64 bits = (vu64)load(x + i * sizeof(double));
        vu64 field = bits << 1 >> (FRACTION_BITS + 1);
        vu64 fraction = bits & (hidden - 1);
        /* A subnormal has no hidden bit, and the unit of field 1. */
        vu64 subnormal = (vu64)(field == 0);
        vu64 units = (fraction + ((subnormal & fraction) | (~subnormal & hidden)))
                     << field % TSUM_BIN_BINADES;
        vu64 negative = (vu64)((vi64)bits < 0);
        store(terms->units + i, (vf64)((units ^ negative) - negative));
        store(terms->bin + i, (vf64)(field / TSUM_BIN_BINADES * TSUM_BIN_COPIES + copy));
    }
}

/* Returns whether the sum wrapped. Compilers do not find x86's add to memory, which is faster. */
SPECIALISED bool add_wraps(int64_t *sum, int64_t term) {
#ifdef __x86_64__
    bool wrapped;
    __asm__("addq %2, %0" : "+m"(*sum), "=@cco"(wrapped) : "r"(term));
    return wrapped;
#else
    return __builtin_add_overflow(*sum, term, sum);
#endif
}

SPECIALISED void add_to_bins(tsum_total *total, tsum_bins *bins, const binned_terms *terms) {
    UNROLLED for (int i = 0; i < STEP; i++) {
        int64_t *bin = &bins->sums[terms->bin[i]];
        if (__builtin_expect(add_wraps(bin, terms->units[i]), 0)) {
            /* The bin wrapped by 2^64, away from the sign that it now has. */
            tsum_total_add(total, 1, tsum_bin_exponent(terms->bin[i]) + 64, *bin >= 0);
        }
    }
}

/* Returns the block's span. A special adds nonsense, to a total whose digits no longer matter. */
static tsum_span add_wide_block(tsum_total *total, tsum_bins *bins, const block *terms) {
    extremes seen = no_extremes();
    if (!bins->in_use) memset(bins->sums, 0, sizeof bins->sums);
    bins->in_use = true;
    for (int step = 0; step < terms->steps; step++) {
        const char *x = begin_step(terms, step, sizeof(double));
        binned_terms binned;
        track_extremes(&seen, x, sizeof(double));
        take_apart(&binned, x);
        add_to_bins(total, bins, &binned);
    }
    return span_of(seen, TRUESUM_F64);
}
