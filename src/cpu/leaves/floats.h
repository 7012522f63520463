/* The exact sum of floats. Each block is summed in levels that would have covered the one before,
 * and summed again, from the cache, if they turn out not to cover it. */
#pragma once

#include "cpu/leaves/halves.h"
#include "cpu/leaves/levels.h"
#include "cpu/leaves/wide.h"

/* `count` levels, `bits` apart, from a unit of 2^low. They take terms below 2^high. */
typedef struct {
    int count; /* 0 if no levels will do */
    int bits;
    int low;
    int high;
} ladder;

/* Most of the slack goes below the span, as the least of a block's terms varies the most. */
SPECIALISED ladder place_levels(tsum_span span, int count, int bits, int min_unit, int max_unit) {
    int reach = count * bits - 1;
    int slack = reach - (span.high - span.low);
    int low = (int)tsum_max(span.low - slack + (slack + 3) / 4, min_unit);
    bool fits = slack >= 0 && low + (count - 1) * bits <= max_unit;
    return (ladder){fits ? count : 0, bits, low, low + reach};
}

SPECIALISED ladder ladder_for(tsum_span span, truesum_type type) {
    if (is_empty(span)) return (ladder){0};
    if (tsum_type_size(type) == 2) {
        ladder floats = place_levels(span, FLOAT_LEVELS, FLOAT_LEVEL_BITS,
                                     FLT_MIN_EXP - FLT_MANT_DIG, MAX_FLOAT_UNIT);
        if (floats.count) return floats;
    }
    int bits = level_bits(type);
    int count = (int)tsum_min((span.high - span.low) / bits + 1, MAX_LEVELS);
    return place_levels(span, count, bits, DBL_MIN_EXP - DBL_MANT_DIG, MAX_UNIT);
}

SPECIALISED tsum_span sum_block(const block *terms, truesum_type type, ladder levels,
                                int64_t *units) {
    if (tsum_type_size(type) == 2 && levels.bits == FLOAT_LEVEL_BITS)
        return sum_in_float_levels(terms, type, levels.low, units);
    static_assert(TERM_BITS - 1 >= 16 + 24, "float16, from 2^-24 to 2^16, must fit one level");
    switch (type == TRUESUM_F16 ? levels.count != 0 : levels.count) {
    case 0: return sum_in_levels(terms, type, 0, levels.low, units);
    case 1: return sum_in_levels(terms, type, 1, levels.low, units);
    case 2: return sum_in_levels(terms, type, 2, levels.low, units);
    case 3: return sum_in_levels(terms, type, 3, levels.low, units);
    case 4: return sum_in_levels(terms, type, 4, levels.low, units);
    case 5: return sum_in_levels(terms, type, 5, levels.low, units);
    case 6: return sum_in_levels(terms, type, 6, levels.low, units);
    default: return sum_in_levels(terms, type, MAX_LEVELS, levels.low, units);
    }
}

/* Only float64 can be too wide for the levels. */
static void add_wide_block(tsum_total *total, tsum_bins *bins, const block *terms, int count,
                           tsum_span span) {
    if (count < WORTH_BINS)
        tsum_total_add_doubles(total, terms->x, count);
    else
        add_in_bins(total, bins, terms, NULL, span);
}

SPECIALISED void add_block(tsum_total *total, const tsum_float_context *context, const char *x,
                           int count, truesum_type type, uintptr_t ahead) {
    block terms;
    cut_into_steps(&terms, x, count, tsum_type_size(type));
    terms.ahead = ahead;
    ladder levels = ladder_for(total->tally.specials ? (tsum_span){0, 0} : *context->guess, type);
    int64_t units[MAX_LEVELS] = {0};
    for (;;) {
        tsum_span span = sum_block(&terms, type, levels, units);
        if (has_specials(span, type)) total->tally.specials |= find_specials(&terms, type);
        if (total->tally.specials || is_empty(span)) return;
        *context->guess = span;
        if (levels.count && levels.low <= span.low && span.high <= levels.high) break;
        levels = ladder_for(span, type);
        if (levels.count) continue;
        add_wide_block(total, context->bins, &terms, count, span);
        return;
    }
    for (int level = 0; level < levels.count; level++)
        tsum_total_add_signed(total, units[level], levels.low + level * levels.bits);
}

static bool is_wide(tsum_span span) {
    return !is_empty(span) && !ladder_for(span, TRUESUM_F64).count;
}

/* Bins blocks for as long as they stay wide, and drains them together. Returns how many terms. */
static int add_wide_blocks(tsum_total *total, const tsum_float_context *context, const char *x,
                           int count, uintptr_t ahead) {
    const tsum_span all = {DBL_MIN_EXP - DBL_MANT_DIG, DBL_MAX_EXP};
    bin_range range = clear_bins(context->bins, all, 1, count);
    tsum_span seen = {all.high, all.low};
    int done = 0;
    for (int i = 0; i < BLOCKS_PER_DRAIN && done < count && is_wide(*context->guess); i++) {
        const int length = (int)tsum_min(count - done, TSUM_BLOCK);
        block terms;
        cut_into_steps(&terms, x + done * sizeof(double), length, sizeof(double));
        terms.ahead = ahead + done * sizeof(double);
        done += length;
        tsum_span span = *context->guess = bin_block(range, &terms, NULL, 1, 0);
        if (has_specials(span, TRUESUM_F64)) {
            total->tally.specials |= find_specials(&terms, TRUESUM_F64);
            return done;
        }
        seen = (tsum_span){(int)tsum_min(seen.low, span.low), (int)tsum_max(seen.high, span.high)};
    }
    cover(&range, seen, 1);
    if (!is_empty(seen)) drain_bins(total, range, 1);
    return done;
}

SPECIALISED void add_blocks(tsum_total *total, const tsum_float_context *context, const char *x,
                            int count, truesum_type type) {
    const int limit = TSUM_BLOCK << block_doublings(type);
    for (int first = 0, taken; first < count; first += taken) {
        if (tsum_deciding_special(total->tally.specials) == TSUM_NAN) return;
        size_t offset = (size_t)first * (size_t)tsum_type_size(type);
        taken = (int)tsum_min(count - first, limit);
        if (type == TRUESUM_F64 && taken == limit && !total->tally.specials &&
            is_wide(*context->guess))
            taken =
                add_wide_blocks(total, context, x + offset, count - first, context->ahead + offset);
        else
            add_block(total, context, x + offset, taken, type, context->ahead + offset);
    }
}

static void add_floats(tsum_total *total, const tsum_float_context *context, const char *x,
                       int count, truesum_type type) {
    WITH_FLOAT_TYPE(type, known, add_blocks(total, context, x, count, known))
}

/* A pass with no levels finds a factor's span. */
static void add_wide_products(tsum_total *total, const tsum_float_context *context, const char *x,
                              const char *y, int count) {
    block factors[2];
    tsum_span spans[2];
    for (int k = 0; k < 2; k++) {
        cut_into_steps(&factors[k], k ? y : x, count, sizeof(double));
        factors[k].ahead = k ? (uintptr_t)y + TSUM_PREFETCH_DISTANCE : context->ahead;
        spans[k] = k && x == y ? spans[0] : sum_in_levels(&factors[k], TRUESUM_F64, 0, 0, NULL);
    }
    tsum_span span = {spans[0].low + spans[1].low, spans[0].high + spans[1].high};
    *context->guess = span;
    if (count < WORTH_BINS || has_specials(spans[0], TRUESUM_F64) ||
        has_specials(spans[1], TRUESUM_F64))
        tsum_total_add_each(total, x, y, (truesum_type[2]){TRUESUM_F64, TRUESUM_F64}, count, false);
    else if (!is_empty(spans[0]) && !is_empty(spans[1]))
        add_in_bins(total, context->bins, &factors[0], &factors[1], span);
}
