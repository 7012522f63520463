// A sum in doubles that knows how wrong it can be. Rounding is monotonic, so if both its ends round
// alike, the true value between them does too.
#pragma once

#include "instructions.cuh"

namespace truesum::detail {

// sum += addend, and returns the rounding error: exact, or NaN after an overflow.
template <class Real> TSUM_DEVICE Real two_sum(Real &sum, Real addend) {
    Real rounded = add_nearest(sum, addend);
    Real taken = add_nearest(rounded, -sum);
    Real error = add_nearest(add_nearest(sum, -(rounded - taken)), add_nearest(addend, -taken));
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

    // ROUNDS says that a Real may not hold the product.
    template <bool ROUNDS = true> TSUM_DEVICE void add_product(Real x, Real y) {
        if constexpr (LEADS == 0) {
            low = fma_down(x, y, low);
            high = fma_up(x, y, high);
        } else {
            Real product = multiply_nearest(x, y);
            add_value(product);
            if constexpr (ROUNDS) add_residue(fma_down(x, y, -product), fma_up(x, y, -product));
        }
    }

    // Each kind of term has an add_term in its own namespace.
    template <class Term> TSUM_DEVICE void add(Term term) { add_term(*this, term); }

    // Subtracting from 0 makes no -0.
    TSUM_DEVICE Interval negated() const {
        static_assert(LEADS <= 1, "only one lead is negated");
        return {{0 - lead[0]}, 0 - high, 0 - low};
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

constexpr uint64_t UNCERTAIN = ~uint64_t(0); // a negative NaN in every type, which no result is

// For a float64 output, the ends already rounded to nearest. For others, bounds on the value.
struct Ends {
    double low, high;

    // The bits that `nearest` gives for both, or UNCERTAIN. Comparing bits keeps the sign of an
    // underflow. Adding 0 undoes the -0 that x - x rounds down to.
    template <class Nearest> TSUM_DEVICE uint64_t round(Nearest nearest) const {
        uint64_t least = nearest(add_nearest(low, 0.0));
        uint64_t most = nearest(high);
        return (low <= high) & (least == most) ? least : UNCERTAIN;
    }
};

TSUM_DEVICE Ends join_lead(double lead, double low, double high, bool for_float64) {
    if (for_float64) return {add_nearest(lead, low), add_nearest(lead, high)};
    return {add_down(lead, low), add_up(lead, high)};
}

} // namespace truesum::detail
