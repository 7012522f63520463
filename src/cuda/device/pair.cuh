// The two intervals of a variance or a weighted mean, and the way from them to a result.
#pragma once

#include "cuda/device/partial.cuh"

namespace tsum {

// The same bounds, with as much of the value in the lead as it holds.
template <int LEADS> TSUM_DEVICE Interval<1> normalised(const Interval<LEADS> &sum) {
    double lead = sum.lead[0];
    double error = two_sum(lead, sum.low);
    return {{lead}, error, add_up(error, add_up(sum.high, -sum.low))};
}

// Adds factor * t, for any t from other.low to other.high. A NaN in either stays one.
TSUM_DEVICE void add_scaled_tail(Interval<1> &sum, double factor, const Interval<1> &other) {
    sum.low = fma_down(factor, factor < 0 ? other.high : other.low, sum.low);
    sum.high = fma_up(factor, factor < 0 ? other.low : other.high, sum.high);
}

// count * squares - sum^2, where sum^2 = lead^2 + 2 lead t + t^2.
TSUM_DEVICE Interval<1> bound_spread(const Interval<1> &sum, const Interval<1> &squares,
                                     double count) {
    Interval<1> spread;
    spread.add_product(count, squares.lead[0]);
    add_scaled_tail(spread, count, squares);
    spread.add_product(-sum.lead[0], sum.lead[0]);
    add_scaled_tail(spread, -2 * sum.lead[0], sum);
    double reach = fmax(-sum.low, sum.high);
    spread.low = fma_down(-reach, reach, spread.low);
    return spread;
}

// a - q b, with no lead.
TSUM_DEVICE Interval<1> bound_remainder(const Interval<1> &a, const Interval<1> &b, double q) {
    Interval<1> rest = {{},
                        add_down(fma_down(-q, b.lead[0], a.lead[0]), a.low),
                        add_up(fma_up(-q, b.lead[0], a.lead[0]), a.high)};
    add_scaled_tail(rest, -q, b);
    return rest;
}

// a / b = q + (a - q b) / b, for any q. Where a and b are exact doubles and the quotient is a tie,
// the bounds meet. Both are normalised.
TSUM_DEVICE Interval<1> bound_ratio(Interval<1> a, Interval<1> b) {
    if (b.lead[0] < 0) a = a.negated(), b = b.negated();
    double least = add_down(b.lead[0], b.low);
    double most = add_up(b.lead[0], b.high);
    double q = a.lead[0] / b.lead[0];
    Interval<1> rest = bound_remainder(a, b, q);
    return {{least > 0 ? q + 0.0 : NAN},
            __ddiv_rd(rest.low, rest.low < 0 ? least : most),
            __ddiv_ru(rest.high, rest.high < 0 ? most : least)};
}

template <class T> struct Pair {
    static constexpr int LEADS = tsum_has_lead(T::TYPE, PAIRING<T>);

    Interval<LEADS> first;  // of the deviations, or of the products
    Interval<LEADS> second; // of the deviations' squares, or of the weights

    // A variance does not change with the origin, and one among the terms keeps it from cancelling.
    TSUM_DEVICE void add_deviation(double x, double origin) {
        if constexpr (LEADS == 0) {
            // The square is that of `least` alone, which `certify` makes up for.
            double least = add_down(x, -origin);
            first.low = add_down(first.low, least);
            first.high = add_up(first.high, add_up(x, -origin));
            second.add_product(least, least);
        } else {
            double error = two_sum(x, -origin);
            first.add_value(x);
            first.template add_value<1>(error);
            add_square(x, error);
        }
    }

    TSUM_DEVICE void merge(const Pair &other) {
        first.merge(other.first);
        second.merge(other.second);
    }

    TSUM_DEVICE Pair of_lane(int distance) const {
        return {first.of_lane(distance), second.of_lane(distance)};
    }

    // As bound_spread, for narrow terms and with no lead.
    TSUM_DEVICE Interval<0> rough_spread(double count) const {
        double most = fmax(-first.low, first.high);
        double least = fmax(fmax(first.low, -first.high), 0.0);
        Interval<0> bounded = squares();
        return {{},
                fma_down(count, bounded.low, -__dmul_ru(most, most)),
                fma_up(count, bounded.high, -__dmul_rd(least, least))};
    }

    // Stores the result and returns true, or else stores TSUM_UNCERTAIN.
    TSUM_DEVICE bool certify(uint32_t count, const tsum_tiled_params &params, char *out) const {
        if (PAIRING<T> != TSUM_DEVIATIONS && !params.formula.ratio)
            return certify_any(first, count, params.finish, out);
        return certify_ratio(count, params, out, [&](const Interval<1> &ratio) {
            return certify_any(ratio, count, params.finish, out);
        });
    }

    // Unless the ratio is NaN, certify_bounds(an interval on it) does the rest.
    template <class CertifyBounds>
    TSUM_DEVICE bool certify_ratio(uint32_t count, const tsum_tiled_params &params, char *out,
                                   CertifyBounds certify_bounds) const {
        const tsum_formula &formula = params.formula;
        Interval<1> dividend = normalised(first);
        Interval<1> divisor;
        bool is_nan;
        if constexpr (PAIRING<T> == TSUM_DEVIATIONS) {
            // The squares of finite terms cannot overflow, as wide ones are scaled.
            is_nan = count <= formula.correction || !isfinite(LEADS ? second.lead[0] : second.high);
            dividend = normalised(bound_spread(dividend, normalised(squares()), count));
            divisor.add_product(count, double(count - formula.correction));
        } else {
            divisor = normalised(second);
            is_nan = (LEADS == 0 && isnan(first.low)) ||
                     (divisor.lead[0] == 0 && divisor.low == 0 && divisor.high == 0);
        }
        truesum_type type = params.finish.type;
        if (is_nan) return store_verdict(out, tsum_nan_bits(tsum_format_of(type)), type);
        return certify_bounds(bound_ratio(dividend, divisor));
    }

  private:
    // (d + e)^2 = d^2 + 2 d e + e^2. The lead only grows, so what it took of d^2, and what it lost
    // of its old self, come out exactly as in FastTwoSum.
    TSUM_DEVICE void add_square(double d, double e) {
        double before = second.lead[0];
        double after = second.lead[0] = fma(d, d, before);
        double taken = after - before;
        second.template add_value<1>(before - (after - taken));
        second.low = add_down(second.low, fma_down(2 * d, e, fma_down(d, d, -taken)));
        second.high = add_up(second.high, fma_up(e, e, fma_up(2 * d, e, fma_up(d, d, -taken))));
    }

    // A narrow deviation was rounded only if `first` is inexact, and then by 2^-52 of it at most.
    TSUM_DEVICE Interval<LEADS> squares() const {
        constexpr double MARGIN = 0x1p-50;
        if (LEADS || first.is_exact()) return second;
        return {{}, __dmul_rd(second.low, 1 - MARGIN), __dmul_ru(second.high, 1 + MARGIN)};
    }
};

template <class T, class Use> TSUM_DEVICE void for_each_field(Pair<T> &pair, Use use) {
    for_each_field(pair.first, use);
    for_each_field(pair.second, use);
}

} // namespace tsum
