/* An accumulator's tally, and adding terms to its digits. Compiles as C and as CUDA. */
#pragma once

#include "exact/term.h"
#include "truesum_detail/digits.h"

static_assert(TSUM_COUNT_WORD == TRUESUM_ACC_COUNT && TSUM_SQUARES_WORD == TRUESUM_ACC_SQUARES,
              "truesum.h lays an accumulator out otherwise");
static_assert(TSUM_UNIT_EXPONENT <= 2 * (DBL_MIN_EXP - DBL_MANT_DIG), "a product could underflow");
static_assert(TSUM_UNIT_EXPONENT + TSUM_DIGITS * TSUM_DIGIT_BITS > 2 * DBL_MAX_EXP + 64,
              "2^63 products could overflow");

/* What a sum records beside its digits. */
typedef struct {
    int64_t count;
    int64_t squares;
    unsigned specials;
} tsum_tally;

/* Carries words[0..count), and returns what spills over the top. */
TSUM_INLINE int64_t tsum_carry(int64_t *words, int count) {
    int64_t carry = 0;
    /* NOLINTNEXTLINE(*NullDereference): the analyser takes a failed check for a passed one */
    for (int i = 0; i < count; i++) words[i] = tsum_carry_step(words[i], &carry);
    return carry;
}

/* Each add below moves a word by less than 2^32, so this many fit between two carries. */
enum { TSUM_ADDS_PER_CARRY = 1 << (62 - TSUM_DIGIT_BITS) };

enum { TSUM_TERM_DIGITS = 3 }; /* that 64 bits can touch */

/* Adds +-magnitude * 2^exponent, from the word that holds 2^exponent on. */
TSUM_INLINE void tsum_add_u64(int64_t *words, uint64_t magnitude, int exponent, bool negative) {
    unsigned position = (unsigned)(exponent - TSUM_UNIT_EXPONENT);
    tsum_u128 shifted = (tsum_u128)magnitude << position % TSUM_DIGIT_BITS;
    int64_t sign = negative ? -1 : 1;
    words += position / TSUM_DIGIT_BITS;
    for (int i = 0; i < TSUM_TERM_DIGITS; i++)
        words[i] += sign * (uint32_t)(shifted >> (i * TSUM_DIGIT_BITS));
}

/* Adds a finite term. Its halves have no bit in common, so it counts as one add. */
TSUM_INLINE void tsum_add_term(int64_t *words, tsum_term term) {
    uint64_t high = (uint64_t)(term.magnitude >> 64);
    tsum_add_u64(words, (uint64_t)term.magnitude, term.exponent, term.negative);
    if (high) tsum_add_u64(words, high, term.exponent + 64, term.negative);
}

/* Word `index`'s share, modulo 2^64, of a total of integers. */
TSUM_INLINE uint64_t tsum_wrapped_share(int64_t word, int index) {
    int exponent = tsum_digit_exponent(index);
    if (exponent <= -TSUM_DIGIT_BITS || exponent >= 64) return 0;
    return exponent < 0 ? (uint64_t)(word >> -exponent) : (uint64_t)word << exponent;
}

TSUM_INLINE tsum_tally tsum_read_tally(const int64_t *acc) {
    /* NOLINTNEXTLINE(*NullDereference): the analyser takes a failed check for a passed one */
    tsum_tally tally = {acc[TRUESUM_ACC_COUNT], acc[TRUESUM_ACC_SQUARES], 0};
    if (acc[TSUM_NAN_WORD]) tally.specials |= TSUM_NAN;
    if (acc[TSUM_PLUS_INF_WORD]) tally.specials |= TSUM_PLUS_INF;
    if (acc[TSUM_MINUS_INF_WORD]) tally.specials |= TSUM_MINUS_INF;
    return tally;
}

/* Word `index`, at or above TSUM_DIGITS, of a normalised accumulator. */
TSUM_INLINE int64_t tsum_tally_word(tsum_tally tally, int index) {
    unsigned special = tsum_deciding_special(tally.specials);
    if (index == TRUESUM_ACC_COUNT) return tally.count;
    if (index == TRUESUM_ACC_SQUARES) return tally.squares;
    if (index == TSUM_NAN_WORD) return special == TSUM_NAN;
    if (index == TSUM_PLUS_INF_WORD) return special == TSUM_PLUS_INF;
    return index == TSUM_MINUS_INF_WORD && special == TSUM_MINUS_INF;
}

/* A count past 2^63 - 1 becomes -1, which the host reports as an error. A GPU cannot report one, so
 * the total becomes NaN too. */
TSUM_INLINE tsum_tally tsum_merge_tallies(tsum_tally a, tsum_tally b) {
    tsum_tally sum = {(int64_t)((uint64_t)a.count + (uint64_t)b.count),
                      (int64_t)((uint64_t)a.squares + (uint64_t)b.squares),
                      a.specials | b.specials};
    if ((a.count | b.count | sum.count) < 0) {
        sum.count = -1;
        sum.specials = TSUM_NAN;
    }
    return sum;
}
