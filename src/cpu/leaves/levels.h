/* One pass over a block of floats, which adds them to levels of anchored doubles while it finds
 * their span. docs/cpu.md has the proof. */
#pragma once

#include "cpu/leaves/span.h"

/* A level's lanes start at 1.5 * 2^52 units, and count in units while they move by at most 2^51.
 * A level leaves at most half a unit, so the next one's unit is TERM_BITS + 1 bits lower. */
enum {
    MIN_CHAINS = 2, /* of independent vectors in a level */
    MAX_CHAINS = 4,
    ADDS_PER_LANE = TSUM_BLOCK / (MIN_CHAINS * LANES),
    TERM_BITS = FRACTION_BITS - 1 - (TSUM_BLOCK_BITS - 1 - LANE_BITS),
    LEVEL_BITS = TERM_BITS + 1,
    MAX_LEVELS = 7,
    MAX_UNIT = DBL_MAX_EXP - 1 - DBL_MANT_DIG /* so that 2^53 units are finite */
};
static_assert((int64_t)ADDS_PER_LANE << TERM_BITS <= (int64_t)1 << (FRACTION_BITS - 1),
              "a lane could leave its anchor's binade");
static_assert(MAX_CHAINS * LANES < 1 << (63 - (FRACTION_BITS - 1)), "a total could overflow");
static_assert(MAX_LEVELS * (LEVEL_BITS - 1) > FLT_MAX_EXP - (FLT_MIN_EXP - FLT_MANT_DIG),
              "only float64 may be too wide for the levels");

SPECIALISED int level_bits(truesum_type type) { return LEVEL_BITS - block_doublings(type); }
SPECIALISED int chains_for(int levels) { return levels <= 2 ? MAX_CHAINS : MIN_CHAINS; }

/* Goes level by level, as a term's own path through the levels is one long chain. */
SPECIALISED void add_step(vf64 sums[][MAX_CHAINS], int levels, const char *x, truesum_type type) {
    enum { TOGETHER = LANES == 8 ? 8 : 4 }; /* as many as the registers hold */
    UNROLLED for (int first = 0; first < STEP_VECTORS; first += TOGETHER) {
        vf64 rest[TOGETHER];
        UNROLLED for (int v = 0; v < TOGETHER; v++) {
            rest[v] = load_floats(x + (first + v) * LANES * tsum_type_size(type), LANES, type);
        }
        UNROLLED for (int level = levels - 1; level > 0; level--) {
            UNROLLED for (int v = 0; v < TOGETHER; v++) {
                vf64 *sum = &sums[level][v % chains_for(levels)];
                vf64 before = *sum;
                *sum += rest[v];
                vf64 taken = minus(*sum, before);
                rest[v] = v % 4 == 3 ? rest[v] - taken : minus(rest[v], taken);
            }
        }
        UNROLLED for (int v = 0; v < TOGETHER; v++) {
            vf64 *sum = &sums[0][v % chains_for(levels)];
            /* Conversions keep the adders busy. */
            *sum = levels == 1 && type != TRUESUM_F64 ? plus(*sum, rest[v]) : *sum + rest[v];
        }
    }
}

/* Gives each level's total in its units, which are right only if the levels cover the span. */
SPECIALISED tsum_span sum_in_levels(const block *terms, truesum_type type, int levels, int low,
                                    int64_t *units) {
    int size = tsum_type_size(type);
    extremes seen = no_extremes();
    vf64 sums[MAX_LEVELS][MAX_CHAINS];
    UNROLLED for (int level = 0; level < levels; level++) {
        UNROLLED for (int chain = 0; chain < chains_for(levels); chain++) {
            sums[level][chain] = anchor_for(low + level * level_bits(type));
        }
    }
    for (int step = 0; step < terms->steps; step++) {
        const char *x = begin_step(terms, step, size);
        track_extremes(&seen, x, size);
        if (levels) add_step(sums, levels, x, type);
    }
    UNROLLED for (int level = 0; level < levels; level++) {
        vu64 moved = {0};
        uint64_t wrapped = 0;
        UNROLLED for (int chain = 0; chain < chains_for(levels); chain++) {
            moved += (vu64)sums[level][chain] - (vu64)anchor_for(low + level * level_bits(type));
        }
        for (int i = 0; i < LANES; i++) wrapped += moved[i];
        units[level] = (int64_t)wrapped;
    }
    return span_of(seen, type);
}
