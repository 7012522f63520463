// The fast tier: intervals on each kind of term.
#pragma once

#include "cuda/device/term.cuh"
#include "truesum_detail/interval.cuh"

namespace tsum {

using truesum::detail::add_down;
using truesum::detail::add_up;
using truesum::detail::fma_down;
using truesum::detail::fma_up;
using truesum::detail::two_sum;

// This is what sum.add(factors) does.
template <int LEADS, class Real, class T>
TSUM_DEVICE void add_term(Interval<LEADS, Real> &sum, Factors<T> factors) {
    Real x = T::template value<Real>(factors.x);
    Real y = T::template value<Real>(factors.y);
    if constexpr (T::KIND == TSUM_VALUE)
        sum.add_value(x);
    else
        sum.template add_product<T::IS_F64 || sizeof(Real) == sizeof(float)>(x, y);
}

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
