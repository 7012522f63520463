// As quick.cuh, for variances, weighted means and products of two types.
#pragma once

#include "cuda/device/quick.cuh"
#include "cuda/device/scaled_pair.cuh"

namespace tsum {

// Its inverse is well within a float's range.
TSUM_DEVICE bool is_usual_divisor(double divisor) {
    return divisor > 0x1p-100 && divisor < 0x1p100;
}

// As bound_ratio. With b = lead (1 + d) and |d| <= 1/2, the inverse of 1 + d is within 2 |d| of 1.
TSUM_DEVICE Interval<1> bound_ratio_quickly(const Interval<1> &a, const Interval<1> &b) {
    double inverse = above_inverse(float(b.lead[0]));
    double q = a.lead[0] * inverse;
    q = fma(fma(-q, b.lead[0], a.lead[0]), inverse, q);
    Interval<1> rest = bound_remainder(a, b, q);
    double slack = __dmul_ru(2 * fmax(-b.low, b.high), inverse);
    Ends ends = bound_quotient(Interval<0>{{},
                                           fma_down(-fabs(rest.low), slack, rest.low),
                                           fma_up(fabs(rest.high), slack, rest.high)},
                               b.lead[0]);
    return {{is_usual_divisor(b.lead[0]) && slack <= 1 ? q + 0.0 : NAN}, ends.low, ends.high};
}

TSUM_DEVICE Interval<0> bound_ratio_quickly(const Interval<0> &a, const Interval<0> &b) {
    Ends ends = bound_quotient(a, b.low);
    return {{}, b.is_exact() && is_usual_divisor(b.low) ? ends.low : NAN, ends.high};
}

TSUM_DEVICE Ends ends_of(const Interval<0> &sum) { return {sum.low, sum.high}; }
TSUM_DEVICE Ends ends_of(const Interval<1> &sum) {
    return join(sum.lead[0], sum.low, sum.high, TRUESUM_F64);
}

template <class Sums>
TSUM_DEVICE Ends bound_variance(const Sums &sums, double count, const tsum_tiled_params &params) {
    bool is_root = params.finish.kind == TSUM_ROOT;
    Interval<Sums::LEADS> divisor;
    divisor.add_product(count, count - double(params.formula.correction));
    if constexpr (Sums::LEADS == 0) {
        Interval<0> ratio = bound_ratio_quickly(sums.rough_spread(count), divisor);
        return is_root ? bound_root(ratio) : ends_of(ratio);
    } else {
        if (sums.level != 0) return {NAN, NAN};
        Interval<1> ratio =
            bound_ratio_quickly(bound_spread(sums.first, sums.second, count), divisor);
        return is_root ? bound_root(normalised(ratio)) : ends_of(ratio);
    }
}

template <class Sums>
TSUM_DEVICE Ends bound_weighted(const Sums &sums, const tsum_formula &formula) {
    return ends_of(formula.ratio ? bound_ratio_quickly(sums.first, sums.second) : sums.first);
}

template <class Result, class T, int OUTPUTS>
TSUM_DEVICE unsigned round_pairs_quickly(const Partial<T> (&partials)[OUTPUTS], uint32_t terms,
                                         const tsum_tiled_params &params,
                                         typename Result::Bits (&bits)[OUTPUTS]) {
    Ends ends[OUTPUTS];
#pragma unroll
    for (int o = 0; o < OUTPUTS; o++) {
        if constexpr (PAIRING<T> == TSUM_DEVIATIONS)
            ends[o] = bound_variance(partials[o].sum, terms - partials[o].skipped, params);
        else
            ends[o] = bound_weighted(partials[o].sum, params.formula);
    }
    return round_each<Result>(ends, bits);
}

} // namespace tsum
