// The fast tier: a sum in doubles that knows how wrong it can be.
#pragma once

#include "cuda/device/term.cuh"

namespace tsum {

TSUM_DEVICE double add_down(double a, double b) { return __dadd_rd(a, b); }
TSUM_DEVICE double add_up(double a, double b) { return __dadd_ru(a, b); }
TSUM_DEVICE double fma_down(double a, double b, double c) { return __fma_rd(a, b, c); }
TSUM_DEVICE double fma_up(double a, double b, double c) { return __fma_ru(a, b, c); }
TSUM_DEVICE float add_down(float a, float b) { return __fadd_rd(a, b); }
TSUM_DEVICE float add_up(float a, float b) { return __fadd_ru(a, b); }
TSUM_DEVICE float fma_down(float a, float b, float c) { return __fmaf_rd(a, b, c); }
TSUM_DEVICE float fma_up(float a, float b, float c) { return __fmaf_ru(a, b, c); }

// sum += addend, and returns the rounding error: exact, or NaN after an overflow.
template <class Real> TSUM_DEVICE Real two_sum(Real &sum, Real addend) {
    Real rounded = sum + addend;
    Real taken = rounded - sum;
    Real error = (sum - (rounded - taken)) + (addend - taken);
    sum = rounded;
    return error;
}

// The true sum lies between leads + low and leads + high. Each lead takes what it can of a term
// without error and passes the rest down; what reaches the end is added rounding down, and up.
template <int LEADS, class Real = double> struct Interval {
    static constexpr int LEAD_COUNT = LEADS;

    Real lead[LEADS ? LEADS : 1] = {};
    Real low = 0;
    Real high = 0;

    template <int FIRST_LEAD = 0> TSUM_DEVICE void add_value(Real value) {
#pragma unroll
        for (int h = FIRST_LEAD; h < LEADS; h++) value = two_sum(lead[h], value);
        low = add_down(low, value);
        high = add_up(high, value);
    }

    template <class T> TSUM_DEVICE void add(Factors<T> factors) {
        Real x = T::template value<Real>(factors.x);
        Real y = T::template value<Real>(factors.y);
        if constexpr (T::KIND == TSUM_VALUE) {
            add_value(x);
        } else if constexpr (LEADS == 0) {
            low = fma_down(x, y, low);
            high = fma_up(x, y, high);
        } else {
            Real product = x * y;
            add_value(product);
            if constexpr (T::IS_F64 || sizeof(Real) == sizeof(float))
                add_residue(fma_down(x, y, -product), fma_up(x, y, -product));
        }
    }

    TSUM_DEVICE void merge(const Interval &other) {
        static_assert(LEADS <= 1, "only one lead is merged");
        if constexpr (LEADS == 1) add_value(other.lead[0]);
        low = add_down(low, other.low);
        high = add_up(high, other.high);
    }

    // That of the lane at this distance. The whole warp calls it.
    TSUM_DEVICE Interval of_lane(int distance) const {
        return {{LEADS ? exchange(lead[0], distance) : 0},
                exchange(low, distance),
                exchange(high, distance)};
    }

    // Among each aligned group of `lanes` lanes, a power of two.
    TSUM_DEVICE void merge_lanes(int lanes) {
        for (int distance = 1; distance < lanes; distance *= 2) merge(of_lane(distance));
    }

    // Nothing was rounded, and all is finite: an infinity makes the difference NaN.
    TSUM_DEVICE bool is_exact() const { return high - low == 0; }

  private:
    // What a product's rounding lost. Its bounds differ only if it underflows.
    TSUM_DEVICE void add_residue(Real least, Real most) {
        if constexpr (LEADS == 1) {
            low = add_down(low, least);
            high = add_up(high, most);
        } else {
            add_value<1>(least);
            high = add_up(high, most - least);
        }
    }
};

// Tight enough, on ordinary data, to tell how a sum of such terms rounds.
template <class T> using Estimate = Interval<T::IS_F64 ? 1 : 0>;

// For cards with slow FP64, narrow terms are summed in floats, with a lead to make up the
// precision.
using FloatInterval = Interval<1, float>;

// A float can overflow where the sum does not, so what is not finite tells nothing.
TSUM_DEVICE Interval<0> widen(const FloatInterval &sum) {
    if (!isfinite(sum.lead[0] + (sum.high - sum.low))) return {{}, -INFINITY, INFINITY};
    double lead = sum.lead[0];
    return {{}, add_down(lead, double(sum.low)), add_up(lead, double(sum.high))};
}

// Wide enough, on ordinary data, to hold a thread's sum of such terms exactly.
template <class T>
using ExactInterval =
    Interval<(T::IS_F64 ? 1 : 0) + (T::KIND != TSUM_VALUE && T::SIZE > 2 ? 1 : 0)>;

} // namespace tsum
