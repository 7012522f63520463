// The usual finishes with no call, division or root, which would cost a short sum more than
// its terms do. What this cannot tell, certify_any still may.
#pragma once

#include "cuda/device/partial.cuh"

namespace tsum {

// Just above 1 / divisor, as the approximate division is within 2^-22.
TSUM_DEVICE double above_inverse(float divisor) { return __fdividef(1 + 0x1p-20F, divisor); }

// sum / count = q + (sum - q * count) / count, for any q. Two refinements make q the quotient
// itself wherever that is a double, as it is at a tie.
template <class Count> TSUM_DEVICE Ends bound_quotient(const Interval<0> &sum, Count terms) {
    double count = terms;
    double inverse = above_inverse(float(terms));
    double q = sum.low * inverse;
    q = fma(fma(-q, count, sum.low), inverse, q);
    q = fma(fma(-q, count, sum.low), inverse, q);
    double below = __fma_rd(-q, count, sum.low);
    double above = __fma_ru(-q, count, sum.high);
    return {below >= 0 ? q : __fma_rd(below, inverse, q),
            above <= 0 ? q : __fma_ru(above, inverse, q)};
}

// Guesses two ends, and proves them by their squares.
TSUM_DEVICE Ends bound_root(const Interval<0> &sum) {
    constexpr double MARGIN = 0x1p-38;
    double inverse;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(sum.low));
    double root = sum.low * inverse;
    root = fma(fma(-root, root, sum.low), inverse / 2, root);
    Ends ends = {root * (1 - MARGIN), root * (1 + MARGIN)};
    bool holds = __fma_ru(ends.low, ends.low, -sum.low) <= 0 &&
                 __fma_rd(ends.high, ends.high, -sum.high) >= 0;
    return {holds ? ends.low : NAN, ends.high};
}

// For float64 terms: a rough quotient, and then that of the remainder.
TSUM_DEVICE Ends bound_quotient(const Interval<1> &sum, uint32_t terms) {
    double count = terms;
    double q = sum.lead[0] * above_inverse(float(terms));
    Interval<0> remainder = {{},
                             __dadd_rd(__fma_rd(-q, count, sum.lead[0]), sum.low),
                             __dadd_ru(__fma_ru(-q, count, sum.lead[0]), sum.high)};
    Ends rest = bound_quotient(remainder, terms);
    return join(q, rest.low, rest.high, TRUESUM_F64);
}

// With r near the root, the root is r + (sum - r * r) / (root + r), and that divisor is within
// MARGIN of 2r if the remainder is within MARGIN of r * r.
TSUM_DEVICE Ends bound_root(const Interval<1> &sum) {
    constexpr double MARGIN = 0x1p-40;
    double inverse = rsqrt(sum.lead[0]);
    double r = sum.lead[0] * inverse;
    double below = __dadd_rd(__fma_rd(-r, r, sum.lead[0]), sum.low);
    double above = __dadd_ru(__fma_ru(-r, r, sum.lead[0]), sum.high);
    bool holds = sum.lead[0] > 0x1p-900 && fmax(-below, above) <= MARGIN * sum.lead[0] &&
                 fabs(fma(r, inverse, -1.0)) <= MARGIN;
    double most = inverse * (0.5 + 2 * MARGIN);
    double least = inverse * (0.5 - 2 * MARGIN);
    return {holds ? fma(below, below < 0 ? most : least, r) : NAN,
            fma(above, above > 0 ? most : least, r)};
}

// Returns the set of the outputs that it could not tell. Their type is that of the terms.
template <class T, int OUTPUTS>
TSUM_DEVICE unsigned round_each(const Ends (&ends)[OUTPUTS], typename T::Bits (&bits)[OUTPUTS]) {
    unsigned unsure = 0;
#pragma unroll
    for (int o = 0; o < OUTPUTS; o++) {
        uint64_t verdict = round_ends(ends[o], T::TYPE);
        bits[o] = typename T::Bits(verdict);
        unsure |= unsigned(verdict == TSUM_UNCERTAIN) << o;
    }
    return unsure;
}

template <class T, int OUTPUTS>
TSUM_DEVICE unsigned round_quickly(const Partial<T> (&partials)[OUTPUTS], uint32_t terms,
                                   tsum_finish_kind kind, typename T::Bits (&bits)[OUTPUTS]) {
    Ends ends[OUTPUTS];
#pragma unroll
    for (int o = 0; o < OUTPUTS; o++) {
        const Estimate<T> &sum = partials[o].sum;
        ends[o] =
            T::IS_F64 ? join(sum.lead[0], sum.low, sum.high, T::TYPE) : Ends{sum.low, sum.high};
    }
    if (T::KIND != TSUM_PRODUCT && kind != TSUM_ROUND) {
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++)
            ends[o] = T::KIND == TSUM_SQUARE
                          ? bound_root(partials[o].sum)
                          : bound_quotient(partials[o].sum, terms - partials[o].skipped);
    }
    return round_each<T>(ends, bits);
}

} // namespace tsum
