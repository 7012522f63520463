#include "cli/sums/subtotal.h"

#include <stdlib.h>

#include "cli/message.h"

static truesum_type common_type(truesum_type a, truesum_type b) {
    if (!a || !b || a == b) return a ? a : b;
    if (tsum_is_complex(a) || tsum_is_complex(b)) return TRUESUM_C128;
    if (!tsum_is_integer(a) || !tsum_is_integer(b)) return TRUESUM_F64;
    return tsum_is_signed_integer(a) || tsum_is_signed_integer(b) ? TRUESUM_I64 : TRUESUM_U64;
}

static bool has_decimals(const tsum_subtotal *total) { return !total->type && total->count; }

bool tsum_subtotal_merge(tsum_subtotal *total, const tsum_subtotal *other) {
    if ((has_decimals(other) && total->type) || (has_decimals(total) && other->type))
        return TSUM_MISUSE("decimal text and binary numbers have no common type; add --parse f64 "
                           "to round the text's cells first");
    if (total->count && other->count && total->has_squares != other->has_squares)
        return TSUM_REFUSE(
            "cannot mix saved squares with plain sums; give --norm to every run or to none");
    if (__builtin_add_overflow(total->count, other->count, &total->count))
        return TSUM_REFUSE("the count would pass 2^63 - 1 terms");
    for (int part = 0; part < 2; part++) {
        tsum_bins_merge(&total->parts[part], &other->parts[part]);
        total->specials[part] |= other->specials[part];
    }
    if (other->count) total->has_squares = other->has_squares;
    total->skipped += other->skipped;
    total->type = common_type(total->type, other->type);
    return true;
}

void tsum_subtotal_free(tsum_subtotal *total) {
    for (int part = 0; part < 2; part++) tsum_bins_free(&total->parts[part]);
}

void tsum_subtotal_add_acc(tsum_subtotal *total, int part, const truesum_acc *acc) {
    for (int i = 0; i < TSUM_DIGITS; i++) {
        int64_t word = acc->words[i];
        tsum_term term = {word < 0 ? -(uint64_t)word : (uint64_t)word, tsum_digit_exponent(i),
                          word < 0, 0};
        tsum_bins_add_term(&total->parts[part], term);
    }
    total->specials[part] |= tsum_read_tally(acc->words).specials;
}

truesum_acc tsum_subtotal_to_acc(const tsum_subtotal *total) {
    tsum_exact sum = tsum_exact_part(total, 0);
    (void)tsum_exact_rescale(&sum, TSUM_UNIT_EXPONENT, 0);
    truesum_acc acc = {{0}};
    for (int i = 0; i < TSUM_DIGITS && i / 2 < sum.count; i++) {
        int64_t digit = (uint32_t)(sum.limbs[i / 2] >> i % 2 * TSUM_DIGIT_BITS);
        acc.words[i] = sum.negative ? -digit : digit;
    }
    free(sum.limbs);
    tsum_tally tally = {total->count, total->has_squares ? total->count : 0, total->specials[0]};
    for (int i = TSUM_DIGITS; i < TRUESUM_ACC_WORDS; i++) acc.words[i] = tsum_tally_word(tally, i);
    return acc;
}
