/* Rounds a lane where both ends of its error interval round alike. docs/cpu.md has the proof. */
#ifndef TSUM_CPU_LEAVES_CERTIFY_H
#define TSUM_CPU_LEAVES_CERTIFY_H

#include "cpu/leaves/vector.h"

/* Relative to the value: what a pair's arithmetic can lose, and what its low part can be, each
 * with room for the roundings that form the interval. */
#define PAIR_SLACK 0x1p-98
#define LOW_PART_SLACK 0x1p-49

/* The true result is within `radius` of high + low. If `exact`, it is high + low. */
typedef struct {
    vf64 high;
    vf64 low;
    vf64 radius;
    vi64 exact;
    vi64 valid;
} estimate;

/* Far enough from both ends of the range that no step of a quotient or root leaves it. */
SPECIALISED vi64 is_moderate(vf64 a) {
    return (a == 0) | ((magnitude(a) >= 0x1p-800) & (magnitude(a) <= 0x1p800));
}

SPECIALISED estimate estimate_total(const tsum_lanes *lanes, int first, bool negate) {
    vf64 sum = load(lanes->head + first);
    vf64 tail = load(lanes->tail + first);
    vf64 lost = load(lanes->lost + first);
    exact_pair total = negate ? two_sum(0 - sum, 0 - tail) : two_sum(sum, tail);
    vi64 finite = magnitude(total.error) <= DBL_MAX;
    return (estimate){total.rounded, total.error, 4 * lost, lost == 0,
                      finite & (lost * 0x1p30 <= magnitude(total.rounded))};
}

/* a - b * c, exactly, where b * c is within a rounding of a. */
SPECIALISED vf64 residual(vf64 a, vf64 b, vf64 c) {
    exact_pair product = two_product(b, c);
    return a - product.rounded - product.error;
}

SPECIALISED estimate estimate_mean(estimate total, vf64 count) {
    vf64 quotient = total.high / count;
    vf64 rest = residual(total.high, quotient, count) + total.low;
    vi64 by_power_of_two = (vu64)count << (64 - FRACTION_BITS) == 0;
    return (estimate){quotient, rest / count, total.radius / count,
                      total.exact & ((rest == 0) | by_power_of_two),
                      total.valid & is_moderate(total.high) & is_moderate(total.low) & (count > 0)};
}

SPECIALISED estimate estimate_root(estimate total) {
    vf64 root = square_root(total.high);
    vf64 rest = residual(total.high, root, root) + total.low;
    vf64 divisor = choose(root == 0, splat(1), root);
    return (estimate){root, rest / (2 * divisor), total.radius / divisor, total.exact & (rest == 0),
                      total.valid & is_moderate(total.high) & (total.high >= 0)};
}

/* A finite double's bits in a narrower format, rounded by adding a power of two whose last place is
 * the format's. */
SPECIALISED vi64 narrow(vf64 value, tsum_format format) {
    vf64 least_normal = splat(power_of_two(1 - tsum_bias(format)));
    vf64 overflow = splat(power_of_two(1 + tsum_bias(format)));
    int dropped = DBL_MANT_DIG - format.precision;
    vf64 size = magnitude(value);
    size = choose(size < overflow, size, overflow);
    vu64 binade = (vu64)choose(size > least_normal, size, least_normal) >> FRACTION_BITS
                                                                               << FRACTION_BITS;
    vf64 shifter = (vf64)binade * power_of_two(dropped);
    vu64 significand = (vu64)(size + shifter) - (vu64)shifter;
    vu64 field = (binade - (vu64)least_normal) >> dropped;
    return (vi64)((field + significand) | (vu64)value >> 63 << (format.width - 1));
}

SPECIALISED vi64 round_if_certain(estimate value, tsum_format format) {
    vf64 size = magnitude(value.high);
    vi64 below;
    vi64 above;
    if (format.width == 64) {
        vf64 radius = choose(value.exact, splat(0), value.radius + size * PAIR_SLACK);
        below = (vi64)(value.high + (value.low - radius));
        above = (vi64)(value.high + (value.low + radius));
    } else {
        vf64 radius =
            choose(value.exact & (value.low == 0), splat(0), value.radius + size * LOW_PART_SLACK);
        below = narrow(value.high - radius, format);
        above = narrow(value.high + radius, format);
    }
    return below | ~(value.valid & (below == above));
}

static void certify(const tsum_lanes *lanes, int width, tsum_finish finish, uint64_t *bits) {
    tsum_format format = tsum_format_of(finish.type);
    for (int first = 0; first < width; first += LANES) {
        estimate value = estimate_total(lanes, first, finish.negate);
        if (finish.kind == TSUM_DIVIDE) value = estimate_mean(value, load(lanes->count + first));
        if (finish.kind == TSUM_ROOT) value = estimate_root(value);
        store(bits + first, (vf64)round_if_certain(value, format));
    }
}

#endif
