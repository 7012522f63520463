/* Totals that need more than two doubles. Each level takes the exact errors of the one before it,
 * so a total is the sum of its levels if the last made none. All of it rounds to nearest. */
#pragma once

#include "cpu/leaves/certify.h"

static void add_to_cascade(tsum_cascade *cascade, int first_level, const double *terms,
                           const tsum_tile *tile) {
    const int width = tile->width;
    const int levels = cascade->count;
    for (int group = 0; group < tile->groups; group++) {
        for (int run = 0; run < tile->runs; run++, terms += width) {
            for (int column = 0; column < width; column += LANES) {
                const int lane = group * width + column;
                vf64 term =
                    load_floats((const char *)(terms + column), width - column, TRUESUM_F64);
                for (int k = first_level; k < levels; k++) {
                    exact_sum sum = add_exactly(load(cascade->levels[k] + lane), term);
                    store(cascade->levels[k] + lane, sum.rounded);
                    term = sum.error;
                }
                store(cascade->lost + lane, load(cascade->lost + lane) + magnitude(term));
            }
        }
    }
}

static tsum_expanded expand_cascade(uint64_t *results, tsum_cascade *cascade, int width,
                                    bool negate, bool may_overflow) {
    tsum_expanded outcome = {1, 0};
    vi64 uncertain = {0};
    for (int first = 0; first < width; first += LANES) {
        vi64 is_exact = load(cascade->lost + first) == 0;
        vi64 unsettled = ~is_exact;
        if (!may_overflow) unsettled &= is_finite(load(cascade->levels[0] + first));
        store(results + first, (vf64)((vi64)load(results + first) | unsettled));
        uncertain -= unsettled;
        for (int k = 0; k < cascade->count; k++) {
            vf64 part = load(cascade->levels[k] + first);
            if (k) part = choose(is_exact, part, splat(0));
            if (k >= outcome.parts && any(part != 0)) outcome.parts = k + 1;
            store(cascade->levels[k] + first, negate ? -part : part);
        }
    }
    for (int i = 0; i < LANES; i++) outcome.uncertain += (int)uncertain[i];
    return outcome;
}
