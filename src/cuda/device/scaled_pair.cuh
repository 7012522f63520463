// The sums of a float64 variance, whose squares can leave a double's range. A thread that finds
// that they did goes through its terms again, multiplied by a power of two.
#pragma once

#include "cuda/device/pair.cuh"

namespace tsum {

template <class T> struct ScaledPair : Pair<T> {
    using Pair<T>::first, Pair<T>::second;

    int64_t level = 0; // -1, 0 or 1: the terms have been divided by STEP^level

    static TSUM_DEVICE double factor(int level) {
        return level > 0 ? 1 / STEP : level < 0 ? STEP : 1;
    }

    // For the terms that made these unscaled sums. At level -1 their deviations are tiny but not
    // all 0, so they are small themselves, and cannot overflow.
    TSUM_DEVICE int fitting_level() const {
        double squares = second.lead[0];
        return squares > MAX_SQUARES ? 1 : squares < MIN_SQUARES && !is_zero() ? -1 : 0;
    }

    // Records that the terms were scaled. One that underflowed moved its deviation by at most
    // 2^-1074, and there are under 2^31 deviations, each under 2^1025 / STEP.
    TSUM_DEVICE void set_level(int scaled) {
        level = scaled;
        if (level <= 0) return;
        constexpr double SUM_ERROR = 0x1p31 * 0x1p-1074;
        first.merge({{}, -SUM_ERROR, SUM_ERROR});
        constexpr double SQUARES_ERROR = 0x1p1023 / STEP * 16 * SUM_ERROR;
        second.merge({{}, -SQUARES_ERROR, SQUARES_ERROR});
    }

    TSUM_DEVICE void merge(ScaledPair other) {
        if (__builtin_expect(level != other.level, 0)) {
            rise_to(other);
            other.rise_to(*this);
        }
        Pair<T>::merge(other);
    }

    TSUM_DEVICE ScaledPair of_lane(int distance) const {
        return {Pair<T>::of_lane(distance), exchange(int(level), distance)};
    }

    TSUM_DEVICE bool certify(uint32_t count, const tsum_tiled_params &params, char *out) const {
        return this->certify_ratio(count, params, out, [&](const Interval<1> &variance) {
            return __builtin_expect(level == 0, 1)
                       ? certify_any(variance, count, params.finish, out)
                       : certify_scaled(variance, int(level), params.finish, out);
        });
    }

  private:
    static constexpr double STEP = 0x1p700;
    // These leave room for the factors of the count above, and for an interval's tail below.
    static constexpr double MAX_SQUARES = 0x1p880;
    static constexpr double MIN_SQUARES = 0x1p-800;

    TSUM_DEVICE bool is_zero() const { return second.lead[0] == 0 && second.high == 0; }

    static TSUM_DEVICE void shrink(Interval<1> &sum) {
        double least = __dmul_rd(sum.lead[0], 1 / STEP);
        double most = __dmul_ru(sum.lead[0], 1 / STEP);
        sum = {{least}, __dmul_rd(sum.low, 1 / STEP), fma_up(sum.high, 1 / STEP, most - least)};
    }

    // Zeros suit any level, and so raise no other.
    TSUM_DEVICE void rise_to(const ScaledPair &other) {
        if (is_zero()) level = other.level;
#pragma unroll 1
        for (; level < other.level && !other.is_zero(); level++)
            shrink(first), shrink(second), shrink(second);
    }

    // The ends are rounded to doubles first. Scaling them back is then exact, or overflows as it
    // should, or gives subnormals, for which they are widened into bounds again. A result of these
    // levels is far outside the range of any narrower type, so even the loosest ends give it
    // rightly.
    static __device__ __noinline__ bool certify_scaled(Interval<1> variance, int level,
                                                       tsum_finish finish, char *out) {
        auto unscaled = [&](double end) {
            return end * factor(-level) * (finish.kind == TSUM_ROOT ? 1 : factor(-level));
        };
        Ends ends = apply_finish(variance.lead[0], variance.low, variance.high, 1, finish.kind,
                                 TRUESUM_F64);
        if (unscaled(ends.low) <= DBL_MIN)
            ends = {__dmul_rd(ends.low, 1 - DBL_EPSILON), __dmul_ru(ends.high, 1 + DBL_EPSILON)};
        ends = {unscaled(ends.low), unscaled(ends.high)};
        return store_verdict(out, round_ends(ends, finish.type), finish.type);
    }
};

template <class T, class Use> TSUM_DEVICE void for_each_field(ScaledPair<T> &pair, Use use) {
    for_each_field(static_cast<Pair<T> &>(pair), use);
    use(pair.level);
}

} // namespace tsum
