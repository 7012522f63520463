/* The exact sum of a block of floats. One pass finds the bits that the block spans, and a second
 * adds it to as few levels of anchored doubles as cover them. docs/cpu.md has the proof. */
#ifndef TSUM_CPU_LEAVES_FLOATS_H
#define TSUM_CPU_LEAVES_FLOATS_H

#include <math.h>

#include "cpu/leaves/wide.h"

/* A level's lanes start at 1.5 * 2^52 units, and count in units while they move by at most 2^51.
 * A level leaves at most half a unit, so the next one's unit is TERM_BITS + 1 bits lower. */
enum {
    LEAST_CHAINS = 2, /* of independent vectors in a level */
    MOST_CHAINS = 4,
    STEP = MOST_CHAINS * LANES,
    ADDS_PER_LANE = TSUM_BLOCK / (LEAST_CHAINS * LANES),
    TERM_BITS = FRACTION_BITS - 1 - (TSUM_BLOCK_BITS - 1 - LANE_BITS),
    LEVEL_BITS = TERM_BITS + 1,
    MOST_LEVELS = 7,
    GREATEST_UNIT = DBL_MAX_EXP - 1 - DBL_MANT_DIG /* so that 2^53 units are finite */
};
static_assert((int64_t)ADDS_PER_LANE << TERM_BITS <= (int64_t)1 << (FRACTION_BITS - 1),
              "a lane could leave its anchor's binade");
static_assert(TSUM_BLOCK % STEP == 0, "padding could add to a full lane");
static_assert(STEP < 1 << (63 - (FRACTION_BITS - 1)), "the lanes' total could overflow");
static_assert(MOST_LEVELS * LEVEL_BITS > FLT_MAX_EXP - (FLT_MIN_EXP - FLT_MANT_DIG),
              "only float64 may be too wide for the levels");

/* Whole steps of elements; the last is padded with zeros if `steps` leaves a rest. */
typedef struct {
    const char *x;
    int steps;
    bool has_rest;
    TSUM_ALIGNED char rest[STEP * sizeof(double)];
} block;

/* Every element is a multiple of 2^low, and less than 2^high in magnitude. */
typedef struct {
    int low;
    int high;
    bool finite;
    bool all_zero;
} bit_span;

/* The extremes of the elements' bits, doubled to drop the sign. `least` is of those bits minus 1,
 * which sends zeros to the far end. Of a double, only the upper 32 bits are meaningful. */
typedef struct {
    vu32 greatest;
    vu32 least;
} extremes;

SPECIALISED void note_extremes(extremes *seen, const char *x, int size) {
    UNROLLED for (int at = 0; at < STEP * size; at += VECTOR_BYTES) {
        vf64 bits = load(x + at);
        if (size == 2) {
            vu16 doubled = (vu16)bits + (vu16)bits;
            seen->greatest = (vu32)max_u16((vu16)seen->greatest, doubled);
            seen->least = (vu32)min_u16((vu16)seen->least, doubled - 1);
        } else {
            vu32 doubled = size == 4 ? (vu32)bits + (vu32)bits : (vu32)((vu64)bits + (vu64)bits);
            seen->greatest = max_u32(seen->greatest, doubled);
            seen->least = min_u32(seen->least, size == 4 ? doubled - 1 : (vu32)((vu64)doubled - 1));
        }
    }
}

SPECIALISED bit_span span_of(extremes seen, truesum_type type) {
    tsum_format format = tsum_format_of(type);
    if (format.width == 16) {
        seen.greatest = max_u32(seen.greatest, seen.greatest << 16);
        seen.least = min_u32(seen.least, seen.least << 16) | UINT16_MAX;
    } else if (format.width == 64) {
        seen.greatest = (vu32)((vu64)seen.greatest >> 32);
        seen.least = (vu32)((vu64)seen.least | UINT32_MAX);
    }
    uint32_t greatest = 0;
    uint32_t least = UINT32_MAX;
    for (int i = 0; i < 2 * LANES; i++) {
        greatest = seen.greatest[i] > greatest ? seen.greatest[i] : greatest;
        least = seen.least[i] < least ? seen.least[i] : least;
    }
    int shift = 32 - (format.width - format.precision);
    int top_field = (int)(greatest >> shift);
    int bottom_field = (int)tsum_max(least >> shift, 1);
    return (bit_span){.low = bottom_field - tsum_bias(format) - (format.precision - 1),
                      .high = top_field - tsum_bias(format) + 1,
                      .finite = top_field <= 2 * tsum_bias(format),
                      .all_zero = least == UINT32_MAX};
}

/* Each of the two passes fetches half of the next block, so that memory is never idle. */
SPECIALISED void prefetch_half_step(uintptr_t ahead, int step, int size) {
    int bytes = STEP * size / 2;
    UNROLLED for (int at = 0; at < bytes; at += TSUM_CACHE_LINE)
        prefetch(ahead + (uintptr_t)(step * bytes + at));
}

SPECIALISED bit_span find_span(const block *terms, truesum_type type, uintptr_t ahead) {
    int size = tsum_type_size(type);
    extremes seen = {{0}, ~(vu32){0}};
    for (int step = 0; step < terms->steps; step++) {
        prefetch_half_step(ahead, step, size);
        note_extremes(&seen, terms->x + (ptrdiff_t)step * STEP * size, size);
    }
    if (terms->has_rest) note_extremes(&seen, terms->rest, size);
    return span_of(seen, type);
}

SPECIALISED unsigned find_specials(const char *x, int count, truesum_type type) {
    ptrdiff_t size = tsum_type_size(type);
    vi64 ordered = ~(vi64){0};
    vi64 plus = {0};
    vi64 negative = {0};
    for (int i = 0; i < count; i += LANES) {
        vf64 value = count - i >= LANES ? load_floats(x + i * size, type)
                                        : load_some_floats(x + i * size, count - i, type);
        ordered &= value <= INFINITY;
        plus |= value == INFINITY;
        negative |= value == -INFINITY;
    }
    return (any(~ordered) ? TSUM_NAN : 0) | (any(plus) ? TSUM_PLUS_INF : 0) |
           (any(negative) ? TSUM_MINUS_INF : 0);
}

SPECIALISED int chains_for(int levels) { return levels <= 2 ? MOST_CHAINS : LEAST_CHAINS; }

SPECIALISED void add_step(vf64 sums[][MOST_CHAINS], int levels, const char *x, truesum_type type) {
    UNROLLED for (int v = 0; v < MOST_CHAINS; v++) {
        int chain = v % chains_for(levels);
        vf64 rest = load_floats(x + (ptrdiff_t)v * LANES * tsum_type_size(type), type);
        UNROLLED for (int level = levels - 1; level > 0; level--) {
            vf64 sum = sums[level][chain] + rest;
            vf64 taken = minus(sum, sums[level][chain]);
            rest = level % 2 ? rest - taken : minus(rest, taken);
            sums[level][chain] = sum;
        }
        sums[0][chain] += rest;
    }
}

SPECIALISED vf64 anchor_for(int unit) { return splat(1.5 * power_of_two(unit + FRACTION_BITS)); }

SPECIALISED void add_in_levels(tsum_total *total, const block *terms, truesum_type type, int levels,
                               int low, uintptr_t ahead) {
    int size = tsum_type_size(type);
    vf64 sums[MOST_LEVELS][MOST_CHAINS];
    UNROLLED for (int level = 0; level < levels; level++) {
        UNROLLED for (int chain = 0; chain < chains_for(levels); chain++) sums[level][chain] =
            anchor_for(low + level * LEVEL_BITS);
    }
    for (int step = 0; step < terms->steps; step++) {
        prefetch_half_step(ahead, step, size);
        add_step(sums, levels, terms->x + (ptrdiff_t)step * STEP * size, type);
    }
    if (terms->has_rest) add_step(sums, levels, terms->rest, type);

    int64_t units[MOST_LEVELS] = {0};
    UNROLLED for (int level = 0; level < levels; level++) {
        vi64 moved = {0};
        UNROLLED for (int chain = 0; chain < chains_for(levels); chain++) moved +=
            (vi64)sums[level][chain] - (vi64)anchor_for(low + level * LEVEL_BITS);
        for (int i = 0; i < LANES; i++) units[level] += moved[i];
    }
    for (int level = 0; level < levels; level++)
        tsum_total_add_signed(total, units[level], low + level * LEVEL_BITS);
}

SPECIALISED void add_block(tsum_total *total, tsum_bins *bins, const char *x, int count,
                           truesum_type type, uintptr_t ahead) {
    size_t size = (size_t)tsum_type_size(type);
    block terms;
    terms.x = x;
    terms.steps = count / STEP;
    terms.has_rest = count % STEP != 0;
    if (terms.has_rest) {
        memset(terms.rest, 0, STEP * size);
        memcpy(terms.rest, x + (size_t)terms.steps * STEP * size, (size_t)(count % STEP) * size);
    }
    bit_span span = find_span(&terms, type, ahead);
    if (!span.finite) total->tally.specials |= find_specials(x, count, type);
    if (total->tally.specials || span.all_zero) return;

    ahead += (size_t)count * size / 2;
    int levels = (span.high - span.low) / LEVEL_BITS + 1;
    if (type == TRUESUM_F64 &&
        (levels > MOST_LEVELS || span.low + (levels - 1) * LEVEL_BITS > GREATEST_UNIT)) {
        add_wide_doubles(total, bins, x, count, ahead);
        return;
    }
    switch (type == TRUESUM_F16 ? 1 : levels) {
    case 1: add_in_levels(total, &terms, type, 1, span.low, ahead); break;
    case 2: add_in_levels(total, &terms, type, 2, span.low, ahead); break;
    case 3: add_in_levels(total, &terms, type, 3, span.low, ahead); break;
    case 4: add_in_levels(total, &terms, type, 4, span.low, ahead); break;
    case 5: add_in_levels(total, &terms, type, 5, span.low, ahead); break;
    case 6: add_in_levels(total, &terms, type, 6, span.low, ahead); break;
    default: add_in_levels(total, &terms, type, MOST_LEVELS, span.low, ahead);
    }
}
static_assert(TERM_BITS >= 16 + 24, "float16, from 2^-24 to 2^16, must fit one level");

static void add_floats(tsum_total *total, tsum_bins *bins, const char *x, int count,
                       truesum_type type, uintptr_t ahead) {
    if (tsum_deciding_special(total->tally.specials) == TSUM_NAN) return;
    WITH_FLOAT_TYPE(type, known, add_block(total, bins, x, count, known, ahead))
}

#endif
