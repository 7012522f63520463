#include "core/acc.h"

#include <string.h>

#include "core/error.h"
#include "core/ratio.h"
#include "core/validate.h"

static void write_tally(truesum_acc *acc, tsum_tally tally) {
    if (tally.specials) memset(acc->words, 0, TSUM_DIGITS * sizeof *acc->words);
    for (int i = TSUM_DIGITS; i < TRUESUM_ACC_WORDS; i++) acc->words[i] = tsum_tally_word(tally, i);
}

void tsum_acc_normalize(truesum_acc *acc) {
    tsum_carry(acc->words, TSUM_DIGITS);
    write_tally(acc, tsum_read_tally(acc->words));
}

static void add_words(truesum_acc *acc, const int64_t *words, int first_index, int count,
                      tsum_tally tally, bool negate) {
    int64_t own_carry = 0;
    int64_t their_carry = 0;
    for (int i = 0; i < TSUM_DIGITS; i++) {
        bool given = i >= first_index && i < first_index + count;
        int64_t theirs = tsum_carry_step(given ? words[i - first_index] : 0, &their_carry);
        own_carry += negate ? -theirs : theirs;
        acc->words[i] = tsum_carry_step(acc->words[i], &own_carry);
    }
    if (negate) tally.specials = tsum_negate_specials(tally.specials);
    write_tally(acc, tsum_merge_tallies(tsum_read_tally(acc->words), tally));
}

void tsum_acc_merge(truesum_acc *acc, const truesum_acc *other, bool negate) {
    add_words(acc, other->words, 0, TSUM_DIGITS, tsum_read_tally(other->words), negate);
}

truesum_status tsum_acc_check(const truesum_acc *acc) {
    if (!acc) return tsum_fail(TRUESUM_ERROR_VALUE, "the accumulator is a null pointer");
    tsum_tally tally = tsum_read_tally(acc->words);
    if (tally.count < 0 || tally.squares < 0 || tally.squares > tally.count)
        return tsum_fail(TRUESUM_ERROR_VALUE, "the accumulator's count is out of range: it was "
                                              "never zeroed, or would pass 2^63 - 1 terms");
    for (int i = TSUM_MINUS_INF_WORD + 1; i < TRUESUM_ACC_WORDS; i++)
        if (acc->words[i])
            return tsum_fail(TRUESUM_ERROR_VALUE,
                             "the accumulator's reserved word %d is set: it was never zeroed, or "
                             "comes from a newer release",
                             i);
    return TRUESUM_OK;
}

void tsum_store_bits(void *out, uint64_t bits, truesum_type type) {
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes must come first");
    switch (tsum_type_size(type)) {
    case 1: memcpy(out, &bits, 1); break;
    case 2: memcpy(out, &bits, 2); break;
    case 4: memcpy(out, &bits, 4); break;
    default: memcpy(out, &bits, 8);
    }
}

void tsum_finish_words(const int64_t *words, int first_index, int count, tsum_tally tally,
                       tsum_finish finish, void *out) {
    if (tsum_finish_rounds(finish)) {
        tsum_wide total = tsum_leading_bits(words, first_index, count);
        tsum_store_bits(out, tsum_round(total, tally, finish), finish.type);
    } else if (finish.kind == TSUM_WRAP) {
        uint64_t total = 0;
        for (int i = 0; i < count; i++) total += tsum_wrapped_share(words[i], first_index + i);
        tsum_store_bits(out, finish.negate ? -total : total, finish.type);
    } else {
        if (finish.kind == TSUM_STORE_ACC) memset(out, 0, sizeof(truesum_acc));
        add_words(out, words, first_index, count, tally, finish.negate);
    }
}

truesum_status truesum_acc_normalize(truesum_acc *acc) {
    TSUM_TRY(tsum_acc_check(acc));
    tsum_acc_normalize(acc);
    return TRUESUM_OK;
}

truesum_status truesum_acc_merge(truesum_acc *acc, const truesum_acc *other) {
    TSUM_TRY(tsum_acc_check(acc));
    TSUM_TRY(tsum_acc_check(other));
    truesum_acc merged = *acc;
    tsum_acc_merge(&merged, other, false);
    TSUM_TRY(tsum_acc_check(&merged));
    *acc = merged;
    return TRUESUM_OK;
}

static truesum_status check_result(truesum_type type, const void *out) {
    if (!out) return tsum_fail(TRUESUM_ERROR_VALUE, "out is a null pointer");
    if (tsum_is_float(type)) return TRUESUM_OK;
    return tsum_fail(TRUESUM_ERROR_TYPE, "an accumulator rounds to a float type, not to %s",
                     tsum_type_name(type));
}

truesum_status truesum_acc_round(const truesum_acc *acc, truesum_op op, truesum_type type,
                                 void *out) {
    TSUM_TRY(tsum_acc_check(acc));
    const tsum_operation *operation = tsum_describe_operation(op);
    if (!operation || !operation->takes_accumulators || operation->ratio)
        return tsum_fail(TRUESUM_ERROR_VALUE, "an accumulator gives its sum, mean or norm");
    TSUM_TRY(check_result(type, out));
    tsum_finish finish = {operation->finish, type, false};
    tsum_finish_words(acc->words, 0, TSUM_DIGITS, tsum_read_tally(acc->words), finish, out);
    return TRUESUM_OK;
}

static tsum_digits digits_of(const truesum_acc *acc) {
    return (tsum_digits){acc->words, 0, TSUM_DIGITS, tsum_read_tally(acc->words)};
}

static truesum_status check_moments(tsum_tally values, tsum_tally squares) {
    if (values.squares || squares.squares != squares.count)
        return tsum_fail(TRUESUM_ERROR_VALUE, "a variance takes an accumulator of values and then "
                                              "one of nothing but their squares");
    if (values.count != squares.count)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "there are %lld values but %lld squares; add the same terms to both",
                         (long long)values.count, (long long)squares.count);
    return TRUESUM_OK;
}

truesum_status truesum_acc_round_pair(const truesum_acc *first, const truesum_acc *second,
                                      truesum_op op, int64_t correction, truesum_type type,
                                      void *out) {
    TSUM_TRY(tsum_acc_check(first));
    TSUM_TRY(tsum_acc_check(second));
    const tsum_operation *operation = tsum_describe_operation(op);
    if (!operation || !operation->ratio)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "two accumulators give a variance, a standard deviation or a quotient");
    TSUM_TRY(tsum_check_correction(operation, correction));
    TSUM_TRY(check_result(type, out));
    tsum_digits a = digits_of(first);
    tsum_digits b = digits_of(second);
    if (operation->ratio == TSUM_VARIANCE) TSUM_TRY(check_moments(a.tally, b.tally));
    tsum_finish finish = {operation->finish, type, false};
    tsum_ratio_room room;
    tsum_store_bits(out, tsum_round_ratio(operation->ratio, a, b, correction, finish, &room), type);
    return TRUESUM_OK;
}
