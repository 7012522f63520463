/* An exact total that is read after every term. Its digits are signed words, and a bit marks each
 * that is not 0. Adding and reading then touch a few digits, however wide the total is. */
#pragma once

#include "cpu/leaves.h"

enum {
    TSUM_RUNNING_BITS = 64,   /* in a digit */
    TSUM_RUNNING_DIGITS = 64, /* one for each mark */
    TSUM_RUNNING_TERMS = 64,  /* the most that the leaves add at once */
    /* Digit 0 is always 0, so that any other has one under it. */
    TSUM_RUNNING_UNIT = TSUM_UNIT_EXPONENT - TSUM_RUNNING_BITS,
    /* A total that reaches this word, as only an accumulator can, will overflow whatever follows.
     */
    TSUM_HUGE_WORD = 104
};
static_assert(TSUM_HUGE_WORD * TSUM_DIGIT_BITS + TSUM_UNIT_EXPONENT > DBL_MAX_EXP + 66,
              "2^63 doubles could cancel a huge total");
static_assert(TSUM_HUGE_WORD * TSUM_DIGIT_BITS / TSUM_RUNNING_BITS + 2 < TSUM_RUNNING_DIGITS,
              "a huge total could reach past the last digit");

struct tsum_running {
    int64_t digits[TSUM_RUNNING_DIGITS];
    uint64_t marks;
    unsigned specials;
};

/* Adds (high * 2^64 + low) times the unit of digit `at`, and returns the new marks, which a loop
 * keeps in a register. Flipping the top bit of the lower digit makes it carry as an unsigned one.
 */
static inline uint64_t tsum_add_to_digits(int64_t *digits, uint64_t marks, uint64_t at,
                                          int64_t high, uint64_t low) {
    const uint64_t top_bit = (uint64_t)1 << (TSUM_RUNNING_BITS - 1);
    uint64_t lower = ((uint64_t)digits[at] ^ top_bit) + low;
    int64_t carry = high + (lower < low);
    digits[at] = (int64_t)(lower ^ top_bit);
    bool has_wrapped = __builtin_add_overflow(digits[at + 1], carry, &digits[at + 1]);
    uint64_t used = (uint64_t)(lower != top_bit) + 2 * (uint64_t)(digits[at + 1] != 0);
    marks = (marks & ~((uint64_t)3 << at)) | used << at;
    for (at += 2; __builtin_expect(has_wrapped, 0); at++) {
        has_wrapped = __builtin_add_overflow(digits[at], carry < 0 ? -1 : 1, &digits[at]);
        marks = (marks & ~((uint64_t)1 << at)) | (uint64_t)(digits[at] != 0) << at;
    }
    return marks;
}

static inline void tsum_add_word(tsum_running *running, int64_t word, int index) {
    unsigned position = (unsigned)(tsum_digit_exponent(index) - TSUM_RUNNING_UNIT);
    tsum_u128 value = (tsum_u128)word << position % TSUM_RUNNING_BITS;
    running->marks =
        tsum_add_to_digits(running->digits, running->marks, position / TSUM_RUNNING_BITS,
                           (int64_t)(value >> TSUM_RUNNING_BITS), (uint64_t)value);
}

/* A huge total keeps only its sign. */
static inline void tsum_add_total(tsum_running *running, const tsum_total *total) {
    int64_t carry = 0;
    int64_t huge = 0;
    for (int i = total->first; i < total->end || (carry && i < TSUM_DIGITS); i++) {
        int64_t digit = tsum_carry_step(i < total->end ? total->words[i] : 0, &carry);
        if (i < TSUM_HUGE_WORD)
            tsum_add_word(running, digit, i);
        else if (digit)
            huge = digit;
    }
    tsum_add_word(running, huge, TSUM_HUGE_WORD);
    running->specials |= total->tally.specials;
}
