// The fast tier: a sum in doubles that knows how wrong it can be.
#pragma once

#include "cuda/device/term.cuh"

namespace tsum {

// sum += addend, and returns the rounding error: exact, or NaN after an overflow.
TSUM_DEVICE double two_sum(double &sum, double addend) {
    double rounded = sum + addend;
    double taken = rounded - sum;
    double error = (sum - (rounded - taken)) + (addend - taken);
    sum = rounded;
    return error;
}

// The true sum lies between leads + low and leads + high. Each lead takes what it can of a term
// without error and passes the rest down; what reaches the end is added rounding down, and up.
template <int LEADS> struct Interval {
    static constexpr int LEAD_COUNT = LEADS;

    double lead[LEADS ? LEADS : 1] = {};
    double low = 0;
    double high = 0;

    template <int FIRST_LEAD = 0> TSUM_DEVICE void add_double(double value) {
#pragma unroll
        for (int h = FIRST_LEAD; h < LEADS; h++) value = two_sum(lead[h], value);
        low = __dadd_rd(low, value);
        high = __dadd_ru(high, value);
    }

    template <class T> TSUM_DEVICE void add(Factors<T> factors) {
        double x = T::value(factors.x);
        double y = T::value(factors.y);
        if constexpr (T::KIND == TSUM_VALUE) {
            add_double(x);
        } else if constexpr (LEADS == 0) {
            low = __fma_rd(x, y, low);
            high = __fma_ru(x, y, high);
        } else {
            double product = x * y;
            add_double(product);
            if constexpr (T::IS_F64)
                add_residue(__fma_rd(x, y, -product), __fma_ru(x, y, -product));
        }
    }

    TSUM_DEVICE void merge(const Interval &other) {
        static_assert(LEADS <= 1, "only one lead is merged");
        if constexpr (LEADS == 1) add_double(other.lead[0]);
        low = __dadd_rd(low, other.low);
        high = __dadd_ru(high, other.high);
    }

    // Among each aligned group of `lanes` lanes, a power of two. The whole warp calls it.
    TSUM_DEVICE void merge_lanes(int lanes) {
        for (int distance = 1; distance < lanes; distance *= 2) {
            Interval other;
            if constexpr (LEADS == 1) other.lead[0] = exchange(lead[0], distance);
            other.low = exchange(low, distance);
            other.high = exchange(high, distance);
            merge(other);
        }
    }

    // Nothing was rounded, and all is finite: an infinity makes the difference NaN.
    TSUM_DEVICE bool is_exact() const { return high - low == 0; }

  private:
    // What a float64 product's rounding lost. Its bounds differ only if it underflows.
    TSUM_DEVICE void add_residue(double least, double most) {
        if constexpr (LEADS == 1) {
            low = __dadd_rd(low, least);
            high = __dadd_ru(high, most);
        } else {
            add_double<1>(least);
            high = __dadd_ru(high, most - least);
        }
    }
};

// Tight enough, on ordinary data, to tell how a sum of such terms rounds.
template <class T> using Estimate = Interval<T::IS_F64 ? 1 : 0>;

// Wide enough, on ordinary data, to hold a thread's sum of such terms exactly.
template <class T>
using ExactInterval =
    Interval<(T::IS_F64 ? 1 : 0) + (T::KIND != TSUM_VALUE && T::SIZE > 2 ? 1 : 0)>;

} // namespace tsum
