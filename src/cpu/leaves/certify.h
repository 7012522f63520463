/* From the interval of a total to that of its result, and then to the result's bits where both ends
 * round alike. docs/cpu.md has the proof. */
#pragma once

#include "cpu/leaves/interval.h"

SPECIALISED vi64 is_finite(vf64 a) { return magnitude(a) <= DBL_MAX; }

/* A head that is not finite has spoilt the tail, and tells more than their sum would. */
SPECIALISED vf64 upper_end(interval value) {
    return choose(is_finite(value.head), value.head + value.above, value.head);
}

SPECIALISED interval without_head(interval value) {
    return (interval){{0}, upper_end(value), value.below - value.head};
}

SPECIALISED interval negated(interval value) {
    return (interval){0 - value.head, value.below, value.above};
}

/* A `count` of -1 means that the lanes have their own. */
SPECIALISED vf64 counts_of(const tsum_lanes *lanes, int first, int64_t count) {
    if (count >= 0) return splat((double)count);
    return __builtin_convertvector((vi64)load(lanes->whole + first), vf64);
}

/* Bounds value - a * b. */
SPECIALISED interval residual(interval value, vf64 a, vf64 b) {
    return (interval){{0},
                      product_excess(-a, b, -value.head) + value.above,
                      product_excess(a, b, value.head) + value.below};
}

SPECIALISED interval quotient_of(interval total, vf64 count, bool keeps_head) {
    vf64 head = {0};
    if (keeps_head) {
        head = upper_end(total) / count;
        total = residual(total, head, count);
    }
    return (interval){head, total.above / count, total.below / count};
}

/* With `most` at least the root of t, t / most is at most that root. And the root differs from
 * `most` by (t - most^2) / (most + the root). */
SPECIALISED interval root_of(interval total, bool keeps_head) {
    interval plain = keeps_head ? without_head(total) : total;
    vf64 most = square_root(plain.above);
    vf64 divisor = choose(most == 0, splat(1), most);
    vf64 minus_least = choose(plain.below < 0, plain.below, splat(0)) / divisor;
    if (!keeps_head) return (interval){{0}, most, minus_least};
    interval rest = residual(total, most, most);
    return (interval){most, rest.above / (2 * divisor), rest.below / -(minus_least - divisor)};
}

/* A result narrower than float64 needs no head, and is left without one. */
static void bound_results(tsum_lanes *lanes, int width, tsum_finish finish, int64_t count,
                          tsum_arithmetic arithmetic) {
    bool keeps_head = finish.type == TRUESUM_F64;
    bool has_head = arithmetic == TSUM_HEAD_AND_TAIL;
    if (finish.kind == TSUM_ROUND && !finish.negate && has_head == keeps_head) return;
    for (int first = 0; first < width; first += LANES) {
        interval value =
            load_lanes(lanes, first, LANES, has_head ? TSUM_HEAD_AND_TAIL : TSUM_TAIL_ALONE);
        if (finish.negate) value = negated(value);
        if (has_head && !keeps_head) value = without_head(value);
        if (finish.kind == TSUM_ROOT) value = root_of(value, keeps_head);
        if (finish.kind == TSUM_DIVIDE)
            value = quotient_of(value, counts_of(lanes, first, count), keeps_head);
        store_lanes(lanes, first, value, keeps_head ? TSUM_HEAD_AND_TAIL : TSUM_TAIL_ALONE);
    }
}

/* A double's bits in a 16-bit format, rounded by adding a power of two whose last place is the
 * format's. Comparing the upper halves of doubles is enough to clamp them. Not for a NaN. */
SPECIALISED vi64 narrow(vf64 value, tsum_format format) {
    vu64 least_normal = (vu64)splat(power_of_two(1 - tsum_bias(format)));
    vu64 overflow = (vu64)splat(power_of_two(1 + tsum_bias(format))) | UINT32_MAX;
    int dropped = DBL_MANT_DIG - format.precision;
    vf64 size = (vf64)min_u32((vu32)magnitude(value), (vu32)overflow);
    vu64 binade = (vu64)max_u32((vu32)size & (vu32)splat(INFINITY), (vu32)least_normal);
    vf64 shifter = (vf64)binade * power_of_two(dropped);
    vu64 significand = (vu64)(size + shifter) - (vu64)shifter;
    vu64 field = (binade - least_normal) >> dropped;
    return (vi64)((field + significand) | (vu64)value >> 63 << (format.width - 1));
}

SPECIALISED vi64 bits_in(vf64 value, truesum_type type) {
    if (type == TRUESUM_F64) return (vi64)value;
    return type == TRUESUM_F32 ? to_f32_bits(value) : narrow(value, tsum_format_of(type));
}

/* Unless something may have overflowed, a NaN or an infinity that leads a lane is the result. */
SPECIALISED int certify_as(uint64_t *results, const tsum_lanes *lanes, int width, truesum_type type,
                           bool may_overflow) {
    const vi64 nan = (vi64){0} + (int64_t)tsum_nan_bits(tsum_format_of(type));
    vi64 uncertain = {0};
    for (int first = 0; first < width; first += LANES) {
        interval value = load_lanes(lanes, first, LANES,
                                    type == TRUESUM_F64 ? TSUM_HEAD_AND_TAIL : TSUM_TAIL_ALONE);
        vf64 upper = type == TRUESUM_F64 ? upper_end(value) : value.above;
        vf64 lower = value.head - value.below;
        vi64 bits = bits_in(upper, type);
        /* Multiplying by 0 gives 0, unless an end is not finite. */
        vi64 doubt = (bits ^ bits_in(lower, type)) | (vi64)((upper - lower) * 0);
        if (any(doubt)) {
            vf64 leading = type == TRUESUM_F64 ? value.head : value.above;
            vi64 unsettled = (doubt != 0) & (may_overflow ? ~(vi64){0} : is_finite(leading));
            bits = (vi64)choose(upper <= INFINITY, (vf64)bits, (vf64)nan) | unsettled;
            uncertain -= unsettled;
        }
        store(results + first, (vf64)bits);
    }
    int count = 0;
    for (int i = 0; i < LANES; i++) count += (int)uncertain[i];
    return count;
}

static __attribute__((flatten)) int certify(uint64_t *results, const tsum_lanes *lanes, int width,
                                            tsum_finish finish, bool may_overflow) {
    if (finish.kind == TSUM_WRAP) {
        for (int i = 0; i < width; i++)
            results[i] = finish.negate ? -(uint64_t)lanes->whole[i] : (uint64_t)lanes->whole[i];
        return 0;
    }
    WITH_FLOAT_TYPE(finish.type, known,
                    return certify_as(results, lanes, width, known, may_overflow))
}
