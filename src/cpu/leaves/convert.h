/* Elements of any type as doubles, so that no loop is needed for each pair of types. */
#pragma once

#include "cpu/leaves/split.h"

/* The halves are doubles, and so is their sum if taking one from it leaves the other. */
SPECIALISED bool join_halves(double *restrict to, const char *restrict x, int count) {
    int64_t lost = 0;
    for (int i = 0; i < count; i++) {
        double lower = (uint32_t)bits_at(x, i, 8);
        double sum = to[i] + lower;
        int64_t is_lost = sum - to[i] != lower;
        to[i] = is_lost ? NAN : sum;
        lost |= is_lost;
    }
    return !lost;
}

static bool to_doubles(double *to, const char *x, int count, truesum_type type) {
    if (tsum_is_float(type)) {
        WITH_FLOAT_TYPE(type, known, widen_floats(to, x, count, known))
        return true;
    }
    WITH_INTEGER_TYPE(type, known, widen_of((char *)to, x, count, known, TRUESUM_F64))
    return tsum_type_size(type) < 8 || join_halves(to, x, count);
}
