/* The interval of a variance or a quotient, from those of two totals. All of it needs rounding
 * upward, and each step bounds its own error. */
#pragma once

#include "cpu/leaves/certify.h"

/* Moves all that it can into the head, so that products of tails are negligible. */
SPECIALISED interval centred(interval value) {
    vf64 head = upper_end(value);
    return (interval){head, (value.head - head) + value.above, (head - value.head) + value.below};
}

SPECIALISED interval choose_interval(vi64 where, interval yes, interval no) {
    return (interval){choose(where, yes.head, no.head), choose(where, yes.above, no.above),
                      choose(where, yes.below, no.below)};
}

/* Adds `factor` times the tail of `value`. */
SPECIALISED interval plus_tail(interval total, interval value, vf64 factor) {
    total.above += magnitude(factor) * choose(factor < 0, value.below, value.above);
    total.below += magnitude(factor) * choose(factor < 0, value.above, value.below);
    return total;
}

SPECIALISED interval product_of(vf64 a, vf64 b) {
    vf64 head = a * b;
    return (interval){head, product_excess(a, b, head), product_excess(-a, b, -head)};
}

SPECIALISED interval square_of(interval value) {
    interval square = plus_tail(product_of(value.head, value.head), value, 2 * value.head);
    square.above += value.above * value.above + value.below * value.below;
    return square;
}

SPECIALISED interval times(interval value, vf64 factor) {
    return plus_tail(product_of(value.head, factor), value, factor);
}

/* The spread is up to 2^53 times the squares. Where that could overflow, it is scaled down, and so
 * is the count that divides it. */
SPECIALISED interval variance_of(interval sum, interval squares, vf64 count, vf64 correction) {
    const vi64 is_huge = squares.head > power_of_two(DBL_MAX_EXP - 2 - DBL_MANT_DIG);
    vf64 weight = count;
    if (any(is_huge)) {
        vf64 root = choose(is_huge, splat(power_of_two(-(DBL_MANT_DIG + 3) / 2)), splat(1));
        sum = times(sum, root);
        weight *= root * root;
    }
    interval spread = merged(times(squares, weight), negated(square_of(sum)), TSUM_HEAD_AND_TAIL);
    interval variance = quotient_of(quotient_of(spread, weight, true), count - correction, true);
    variance.head =
        choose(is_finite(squares.head) & (count > correction), variance.head, splat(NAN));
    return variance;
}

/* The quotient differs from any q by (dividend - q * divisor) / divisor. */
SPECIALISED interval ratio_of(interval dividend, interval divisor) {
    vi64 is_negative = divisor.head < 0;
    dividend = choose_interval(is_negative, negated(dividend), dividend);
    divisor = choose_interval(is_negative, negated(divisor), divisor);
    vf64 least = -(divisor.below - divisor.head);
    vf64 most = divisor.head + divisor.above;
    vf64 head = dividend.head / divisor.head + 0; /* an exact zero must not be -0 */
    interval rest = plus_tail(residual(dividend, head, divisor.head), divisor, -head);
    interval quotient = {head, rest.above / choose(rest.above > 0, least, most),
                         rest.below / choose(rest.below > 0, least, most)};
    /* A divisor of 0 gives NaN. One of unknown sign gives ends that cannot round alike. */
    interval unknown = {choose((least == 0) & (most == 0), splat(NAN), splat(0)), splat(1),
                        splat(1)};
    return choose_interval(least > 0, quotient, unknown);
}

static void bound_ratios(tsum_lanes lanes[2], int width, const tsum_job *job, int64_t count,
                         tsum_arithmetic arithmetic) {
    vf64 correction = splat((double)tsum_min(job->formula.correction, (int64_t)1 << DBL_MANT_DIG));
    for (int first = 0; first < width; first += LANES) {
        interval a = centred(load_lanes(&lanes[0], first, LANES, arithmetic));
        interval b = centred(load_lanes(&lanes[1], first, LANES, arithmetic));
        interval value = job->formula.ratio == TSUM_QUOTIENT
                             ? ratio_of(a, b)
                             : variance_of(a, b, counts_of(lanes, first, count), correction);
        store_lanes(lanes, first, value, TSUM_HEAD_AND_TAIL);
    }
}
