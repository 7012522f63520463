/* From a lane that holds its total exactly to at most two doubles whose sum it is. */
#pragma once

#include "cpu/leaves/certify.h"

SPECIALISED tsum_expanded expand_by(uint64_t *results, tsum_lanes *lanes, int width, bool negate,
                                    bool may_overflow, tsum_arithmetic arithmetic) {
    vi64 uncertain = {0};
    vi64 has_rest = {0};
    for (int first = 0; first < width; first += LANES) {
        interval value = load_lanes(lanes, first, LANES, arithmetic);
        if (negate) value = negated(value);
        const bool has_head = arithmetic == TSUM_HEAD_AND_TAIL;
        vf64 leading = has_head ? upper_end(value) : value.above;
        vi64 is_exact = is_finite(leading) & (value.above == -value.below);
        store(lanes->head + first, leading);
        if (any(~is_exact)) {
            vi64 unsettled = ~is_exact;
            if (!may_overflow) unsettled &= is_finite(has_head ? value.head : leading);
            store(results + first, (vf64)((vi64)load(results + first) | unsettled));
            uncertain -= unsettled;
        }
        if (!has_head) continue;
        ordered_pair operands = by_magnitude(value.head, value.above);
        vf64 rest = operands.smaller - (leading - operands.larger);
        rest = choose(is_exact, rest, splat(0));
        store(lanes->above + first, rest);
        has_rest |= rest != 0;
    }
    tsum_expanded outcome = {any(has_rest) ? 2 : 1, 0};
    for (int i = 0; i < LANES; i++) outcome.uncertain += (int)uncertain[i];
    return outcome;
}

static tsum_expanded expand(uint64_t *results, tsum_lanes *lanes, int width, bool negate,
                            bool may_overflow, tsum_arithmetic arithmetic) {
    if (arithmetic == TSUM_TAIL_ALONE)
        return expand_by(results, lanes, width, negate, may_overflow, TSUM_TAIL_ALONE);
    return expand_by(results, lanes, width, negate, may_overflow, TSUM_HEAD_AND_TAIL);
}
