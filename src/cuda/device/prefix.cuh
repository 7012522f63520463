// From bounds on a prefix to its bits.
#pragma once

#include "cuda/device/certify.cuh"

namespace tsum {

// Or TSUM_UNCERTAIN.
TSUM_DEVICE uint64_t round_prefix(const Interval<1> &sum, truesum_type type) {
    double lead = sum.lead[0];
    if (type == TRUESUM_F64) return round_ends(join(lead, sum.low, sum.high, type), type);
    return round_ends({add_to_odd(lead, sum.low), add_to_odd(lead, sum.high)}, type);
}

// The same, in the terms' type. Narrow ones cannot overflow the lead, so a NaN is their own.
template <class T> TSUM_DEVICE uint64_t round_own_prefix(const Interval<1> &sum) {
    double lead = sum.lead[0];
    if (T::IS_F64 || isfinite(lead)) return round_prefix(sum, T::TYPE);
    return isnan(lead) ? tsum_nan_bits(tsum_format_of(T::TYPE)) : nearest_bits(lead, T::TYPE);
}

// For narrow terms. Sums of a type do not underflow in it, so a -0 at the low end is a true 0.
template <class T> TSUM_DEVICE uint32_t round_without_lead(Ends ends, bool &is_enough) {
    auto bits = uint32_t(nearest_bits(ends.high, T::TYPE));
    is_enough &= narrow_value(uint32_t(nearest_bits(ends.low, T::TYPE)), T::TYPE) ==
                 narrow_value(bits, T::TYPE);
    return bits;
}

} // namespace tsum
