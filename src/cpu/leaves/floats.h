/* The exact sum of floats. Each block is summed in levels that would have covered the one before,
 * and summed again, from the cache, if they turn out not to cover it. */
#ifndef TSUM_CPU_LEAVES_FLOATS_H
#define TSUM_CPU_LEAVES_FLOATS_H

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
SPECIALISED ladder place_levels(tsum_span span, int count, int bits, int least_unit,
                                int greatest_unit) {
    int reach = count * bits - 1;
    int slack = reach - (span.high - span.low);
    int low = (int)tsum_max(span.low - slack + (slack + 3) / 4, least_unit);
    bool fits = slack >= 0 && low + (count - 1) * bits <= greatest_unit;
    return (ladder){fits ? count : 0, bits, low, low + reach};
}

SPECIALISED ladder ladder_for(tsum_span span, truesum_type type) {
    if (span.low >= span.high) return (ladder){0};
    if (tsum_type_size(type) == 2) {
        ladder floats = place_levels(span, FLOAT_LEVELS, FLOAT_LEVEL_BITS,
                                     FLT_MIN_EXP - FLT_MANT_DIG, GREATEST_FLOAT_UNIT);
        if (floats.count) return floats;
    }
    int count = (int)tsum_min((span.high - span.low) / LEVEL_BITS + 1, MOST_LEVELS);
    return place_levels(span, count, LEVEL_BITS, DBL_MIN_EXP - DBL_MANT_DIG, GREATEST_UNIT);
}

SPECIALISED tsum_span sum_block(const block *terms, truesum_type type, ladder levels,
                                int64_t *units) {
    if (tsum_type_size(type) == 2 && levels.bits == FLOAT_LEVEL_BITS)
        return sum_in_float_levels(terms, type, levels.low, units);
    static_assert(TERM_BITS >= 16 + 24, "float16, from 2^-24 to 2^16, must fit one level");
    switch (type == TRUESUM_F16 ? levels.count != 0 : levels.count) {
    case 0: return sum_in_levels(terms, type, 0, levels.low, units);
    case 1: return sum_in_levels(terms, type, 1, levels.low, units);
    case 2: return sum_in_levels(terms, type, 2, levels.low, units);
    case 3: return sum_in_levels(terms, type, 3, levels.low, units);
    case 4: return sum_in_levels(terms, type, 4, levels.low, units);
    case 5: return sum_in_levels(terms, type, 5, levels.low, units);
    case 6: return sum_in_levels(terms, type, 6, levels.low, units);
    default: return sum_in_levels(terms, type, MOST_LEVELS, levels.low, units);
    }
}

SPECIALISED void add_block(tsum_total *total, const tsum_float_context *context, const char *x,
                           int count, truesum_type type, uintptr_t ahead) {
    block terms;
    int64_t units[MOST_LEVELS] = {0};
    cut_into_steps(&terms, x, count, tsum_type_size(type));
    ladder levels = total->tally.specials ? (ladder){0} : ladder_for(*context->guess, type);
    for (;;) {
        /* A pass that only finds the span is too brief to hide a fetch; the next one will. */
        terms.ahead = levels.count || total->tally.specials ? ahead : (uintptr_t)x;
        tsum_span span = sum_block(&terms, type, levels, units);
        if (span.high > tsum_bias(tsum_format_of(type)) + 1)
            total->tally.specials |= find_specials(x, count, type);
        if (total->tally.specials || span.low >= span.high) return;
        *context->guess = span;
        if (levels.count && levels.low <= span.low && span.high <= levels.high) break;
        levels = ladder_for(span, type);
        if (!levels.count) {
            add_wide_doubles(total, context->bins, x, count, ahead);
            return;
        }
    }
    for (int level = 0; level < levels.count; level++)
        tsum_total_add_signed(total, units[level], levels.low + level * levels.bits);
}

SPECIALISED void add_blocks(tsum_total *total, const tsum_float_context *context, const char *x,
                            int count, truesum_type type) {
    for (int first = 0; first < count; first += TSUM_BLOCK) {
        if (tsum_deciding_special(total->tally.specials) == TSUM_NAN) return;
        size_t offset = (size_t)first * (size_t)tsum_type_size(type);
        add_block(total, context, x + offset, (int)tsum_min(count - first, TSUM_BLOCK), type,
                  context->ahead + offset);
    }
}

static void add_floats(tsum_total *total, const tsum_float_context *context, const char *x,
                       int count, truesum_type type) {
    WITH_FLOAT_TYPE(type, known, add_blocks(total, context, x, count, known))
}

#endif
