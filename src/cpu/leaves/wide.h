/* The exact sum of a block of finite doubles of any span, through integer bins. */
#ifndef TSUM_CPU_LEAVES_WIDE_H
#define TSUM_CPU_LEAVES_WIDE_H

#include "cpu/leaves/vector.h"

enum {
    WIDE_BATCH = 64,  /* doubles taken apart by vectors, before they are binned one by one */
    WORTH_BINS = 256, /* fewer terms do not repay clearing and draining the bins */
};

typedef struct {
    TSUM_ALIGNED int64_t bin[WIDE_BATCH];
    int64_t units[WIDE_BATCH];
} binned_terms;

SPECIALISED void take_apart(binned_terms *terms, const char *x) {
    const uint64_t hidden = (uint64_t)1 << FRACTION_BITS;
    UNROLLED for (int i = 0; i < WIDE_BATCH; i += LANES) {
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

SPECIALISED void add_to_bins(tsum_total *total, tsum_bins *bins, const binned_terms *terms) {
    UNROLLED for (int i = 0; i < WIDE_BATCH; i++) {
        int64_t *bin = &bins->sums[terms->bin[i]];
        if (__builtin_expect(__builtin_add_overflow(*bin, terms->units[i], bin), 0)) {
            /* The bin wrapped by 2^64, away from the sign that it now has. */
            tsum_total_add(total, 1, tsum_bin_exponent(terms->bin[i]) + 64, *bin >= 0);
        }
    }
}

static void add_wide_doubles(tsum_total *total, tsum_bins *bins, const char *x, int count,
                             uintptr_t ahead) {
    enum { BATCH_BYTES = WIDE_BATCH * sizeof(double) };
    if (!bins->in_use && count >= WORTH_BINS) {
        memset(bins->sums, 0, sizeof bins->sums);
        bins->in_use = true;
    }
    for (int batch = 0; bins->in_use && count >= WIDE_BATCH; batch++) {
        binned_terms terms;
        prefetch_bytes(ahead + (uintptr_t)batch * BATCH_BYTES, BATCH_BYTES);
        take_apart(&terms, x);
        add_to_bins(total, bins, &terms);
        count -= WIDE_BATCH;
        x += BATCH_BYTES;
    }
    tsum_total_add_each(total, x, NULL, count, TRUESUM_F64);
}

#endif
