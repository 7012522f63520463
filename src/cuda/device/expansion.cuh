// The exact sum of a few values, in registers: far cheaper than setting up bins for them.
//
// TwoSum turns the values into as many doubles of the same total, in rising order, whose bits do
// not overlap (Shewchuk, 1997). Adding those from the top, the first inexact step decides the
// result.
#pragma once

#include "cuda/device/certify.cuh"
#include "cuda/device/tiling.h"

namespace tsum {

// The total is `nearest` + `error` + a rest with the sign of `rest`, below the error's lowest bit.
struct Leading {
    double nearest = 0, error = 0, rest = 0;

    TSUM_DEVICE void take_next_lower(double part) {
        if (error == 0)
            error = two_sum(nearest, part);
        else if (rest == 0)
            rest = part;
    }

    // The rest matters only where the error is exactly half a unit.
    TSUM_DEVICE double to_nearest() const {
        double further = nearest + 2 * error;
        bool is_past_tie = rest != 0 && (rest > 0) == (error > 0) && further - nearest == 2 * error;
        return is_past_tie ? further : nearest;
    }

    // Of the two doubles around the total, the odd one rounds to a narrower type as the total does.
    TSUM_DEVICE double to_odd() const {
        double below = __dadd_rd(nearest, error);
        return __double_as_longlong(below) & 1 ? below : __dadd_ru(nearest, error);
    }
};

// For a plain sum that is not negated. Stores it and returns true, unless the total is not finite.
template <class T>
__device__ __noinline__ bool sum_few_exactly(const char *x, int64_t stride, int terms,
                                             truesum_type type, char *out) {
    double parts[TSUM_FEW_TERMS] = {};
#pragma unroll
    for (int t = 0; t < TSUM_FEW_TERMS; t++) {
        if (t >= terms) break;
        parts[t] = T::value(T::load(x + t * stride));
#pragma unroll
        for (int lower = 0; lower < t; lower++) parts[lower] = two_sum(parts[t], parts[lower]);
    }
    Leading total;
#pragma unroll
    for (int t = TSUM_FEW_TERMS - 1; t >= 0; t--)
        if (t < terms) total.take_next_lower(parts[t]);
    // Near the largest double, TwoSum or a step past a tie could overflow.
    if (!(fabs(total.nearest) < 0x1p1023) || isnan(total.rest)) return false;
    double value = type == TRUESUM_F64 ? total.to_nearest() : total.to_odd();
    return store_verdict(out, round_ends({value, value}, type), type);
}

} // namespace tsum
