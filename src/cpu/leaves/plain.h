/* A plain, inexact sum: the floor that benchmarks measure against. */
#pragma once

#include "cpu/leaves/vector.h"

SPECIALISED double plain_sum_of(const char *x, int64_t count, truesum_type type) {
    enum { CHAINS = 8 };
    const ptrdiff_t size = tsum_type_size(type);
    const ptrdiff_t per_vector = type == TRUESUM_F32 ? 2 * LANES : LANES;
    vf32 floats[CHAINS] = {{0}};
    vf64 doubles[CHAINS] = {{0}};
    for (; count >= CHAINS * per_vector; count -= CHAINS * per_vector) {
        UNROLLED for (int chain = 0; chain < CHAINS; chain++, x += per_vector * size) {
            if (chain * per_vector * size % TSUM_CACHE_LINE == 0)
                prefetch((uintptr_t)x + TSUM_PREFETCH_DISTANCE);
            if (type == TRUESUM_F32)
                floats[chain] += (vf32)load(x);
            else
                doubles[chain] += load_floats(x, LANES, type);
        }
    }
    for (; count > 0; count -= LANES) {
        doubles[0] += load_floats(x, (int)tsum_min(count, LANES), type);
        x += tsum_min(count, LANES) * size;
    }
    UNROLLED for (int chain = 1; chain < CHAINS; chain++) {
        floats[0] += floats[chain];
        doubles[0] += doubles[chain];
    }
    double sum = 0;
    for (int i = 0; i < LANES; i++) sum += doubles[0][i] + floats[0][i] + floats[0][LANES + i];
    return sum;
}

static double plain_sum(const char *x, int64_t count, truesum_type type) {
    WITH_FLOAT_TYPE(type, known, return plain_sum_of(x, count, known))
}
