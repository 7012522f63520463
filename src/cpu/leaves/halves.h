/* The pass of levels.h for 16-bit floats of a modest span, in two levels of float32, which has
 * twice the lanes. */
#pragma once

#include "cpu/leaves/span.h"

enum {
    FLOAT_LEVELS = 2,
    FLOAT_LANES = 2 * LANES,
    FLOAT_CHAINS = STEP / FLOAT_LANES,
    FLOAT_FRACTION_BITS = FLT_MANT_DIG - 1,
    FLOAT_ADDS_PER_LANE = 2 * TSUM_BLOCK / STEP,
    FLOAT_TERM_BITS = FLOAT_FRACTION_BITS - 1 - (TSUM_BLOCK_BITS - 2 - LANE_BITS),
    FLOAT_LEVEL_BITS = FLOAT_TERM_BITS + 1,
    MAX_FLOAT_UNIT = FLT_MAX_EXP - 1 - FLT_MANT_DIG
};
static_assert(FLOAT_ADDS_PER_LANE << FLOAT_TERM_BITS <= 1 << (FLOAT_FRACTION_BITS - 1),
              "a lane could leave its anchor's binade");
static_assert(STEP < 1 << (31 - (FLOAT_FRACTION_BITS - 1)), "the lanes' total could overflow");

/* One vector's worth of a step's elements, in no particular order. */
SPECIALISED vf32 load_halves(const char *x, int index, truesum_type type) {
    if (type == TRUESUM_F16) return load_f16_as_f32(x + index * FLOAT_LANES * 2);
    vu32 pairs = (vu32)load(x + index / 2 * VECTOR_BYTES);
    return (vf32)(index % 2 ? pairs & ~(uint32_t)UINT16_MAX : pairs << 16);
}

SPECIALISED void add_float_step(vf32 sums[][FLOAT_CHAINS], const char *x, truesum_type type) {
    UNROLLED for (int chain = 0; chain < FLOAT_CHAINS; chain++) {
        vf32 term = load_halves(x, chain, type);
        vf32 before = sums[1][chain];
        sums[1][chain] += term;
        sums[0][chain] += minus_f32(term, minus_f32(sums[1][chain], before));
    }
}

SPECIALISED vf32 float_anchor_for(int unit) {
    return (float)(1.5 * power_of_two(unit + FLOAT_FRACTION_BITS)) + (vf32){0};
}

SPECIALISED tsum_span sum_in_float_levels(const block *terms, truesum_type type, int low,
                                          int64_t *units) {
    const vf32 anchors[] = {float_anchor_for(low), float_anchor_for(low + FLOAT_LEVEL_BITS)};
    extremes seen = no_extremes();
    vf32 sums[FLOAT_LEVELS][FLOAT_CHAINS];
    UNROLLED for (int chain = 0; chain < FLOAT_CHAINS; chain++) {
        sums[0][chain] = anchors[0];
        sums[1][chain] = anchors[1];
    }
    for (int step = 0; step < terms->steps; step++) {
        const char *x = begin_step(terms, step, 2);
        track_extremes(&seen, x, 2);
        add_float_step(sums, x, type);
    }
    UNROLLED for (int level = 0; level < FLOAT_LEVELS; level++) {
        vu32 moved = {0};
        uint32_t wrapped = 0;
        UNROLLED for (int chain = 0; chain < FLOAT_CHAINS; chain++) {
            moved += (vu32)sums[level][chain] - (vu32)anchors[level];
        }
        for (int i = 0; i < FLOAT_LANES; i++) wrapped += moved[i];
        units[level] = (int32_t)wrapped;
    }
    return span_of(seen, type);
}
