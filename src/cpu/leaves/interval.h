/* Totals that are known to lie in an interval. All of it needs rounding upward: each operation then
 * gives an upper bound, and one on a negated value gives a lower bound. docs/cpu.md has the proof.
 */
#pragma once

#include "cpu/leaves/vector.h"

/* A total from head - below to head + above. One that wraps is an integer, in the bits of head. */
typedef struct {
    vf64 head;
    vf64 above;
    vf64 below;
} interval;

SPECIALISED interval zero_interval(void) { return (interval){{0}, {0}, {0}}; }

/* Dekker's Fast2Sum. Taking the larger operand from the rounded sum is exact in any rounding mode,
 * so the sum's error is exactly `smaller - taken`, and the tail takes both bounds of that. */
SPECIALISED void add_to_head(interval *total, vf64 term) {
    ordered_pair operands = by_magnitude(total->head, term);
    total->head += term;
    vf64 taken = minus(total->head, operands.larger);
    total->above += minus(operands.smaller, taken);
    total->below += minus(taken, operands.smaller);
}

SPECIALISED void add_value(interval *total, vf64 x, tsum_arithmetic arithmetic) {
    if (arithmetic == TSUM_MODULAR) {
        total->head = (vf64)((vu64)total->head + (vu64)x);
    } else if (arithmetic == TSUM_HEAD_AND_TAIL) {
        add_to_head(total, x);
    } else {
        total->above = plus(total->above, x);
        total->below = minus(total->below, x);
    }
}

static_assert(2 * FLT_MANT_DIG <= DBL_MANT_DIG, "a product of floats must be one double");

SPECIALISED void add_product(interval *total, vf64 x, vf64 y, truesum_type type,
                             tsum_arithmetic arithmetic) {
    if (arithmetic == TSUM_MODULAR) {
        add_value(total, (vf64)((vu64)x * (vu64)y), arithmetic);
    } else if (arithmetic == TSUM_TAIL_ALONE) {
        total->above = multiply_subtract(x, y, -total->above);
        total->below = multiply_subtract(-x, y, -total->below);
    } else {
        vf64 product = x * y;
        add_to_head(total, product);
        if (type != TRUESUM_F64) return;
        total->above += product_excess(x, y, product);
        total->below += product_excess(-x, y, -product);
    }
}

SPECIALISED interval merged(interval a, interval b, tsum_arithmetic arithmetic) {
    if (arithmetic != TSUM_TAIL_ALONE) add_value(&a, b.head, arithmetic);
    return (interval){a.head, a.above + b.above, a.below + b.below};
}

/* Reads `count` lanes, at most a vector, and pads them with zeros. */
SPECIALISED interval load_lanes(const tsum_lanes *lanes, int first, int count,
                                tsum_arithmetic arithmetic) {
    interval total = zero_interval();
    if (arithmetic == TSUM_MODULAR) {
        total.head = load_floats((const char *)(lanes->whole + first), count, TRUESUM_F64);
        return total;
    }
    if (arithmetic == TSUM_HEAD_AND_TAIL)
        total.head = load_floats((const char *)(lanes->head + first), count, TRUESUM_F64);
    total.above = load_floats((const char *)(lanes->above + first), count, TRUESUM_F64);
    total.below = load_floats((const char *)(lanes->below + first), count, TRUESUM_F64);
    return total;
}

SPECIALISED void store_lanes(tsum_lanes *lanes, int first, interval total,
                             tsum_arithmetic arithmetic) {
    if (arithmetic == TSUM_MODULAR) {
        store(lanes->whole + first, total.head);
        return;
    }
    if (arithmetic == TSUM_HEAD_AND_TAIL) store(lanes->head + first, total.head);
    store(lanes->above + first, total.above);
    store(lanes->below + first, total.below);
}

SPECIALISED void add_to_lanes(tsum_lanes *lanes, int first, interval total,
                              tsum_arithmetic arithmetic, bool fresh) {
    if (!fresh) total = merged(load_lanes(lanes, first, LANES, arithmetic), total, arithmetic);
    store_lanes(lanes, first, total, arithmetic);
}
