/* An exact total that is rounded after every term. Its digits are kept carried, and a bit marks
 * each that is not 0. Adding and rounding then touch a few digits, however wide the total is. */
#pragma once

#include <string.h>

#include "cpu/total.h"

/* A loop gets its own copy, with the marks in registers and the format known. */
#define TSUM_RUNNING_INLINE static inline __attribute__((always_inline))

typedef struct {
    tsum_total *total; /* all its words hold values, whatever its `first` and `end` say */
    tsum_u128 used;
} tsum_running;

/* A total that reaches this digit, as only an accumulator can, will overflow whatever follows. */
enum { TSUM_HUGE_DIGIT = 120 };
static_assert(TSUM_HUGE_DIGIT * TSUM_DIGIT_BITS + TSUM_UNIT_EXPONENT > DBL_MAX_EXP + 66,
              "2^63 doubles could cancel a huge total");

static inline tsum_running tsum_begin_running(tsum_total *total) {
    int64_t *words = total->words;
    memset(words, 0, (size_t)total->first * sizeof *words);
    memset(words + total->end, 0, (size_t)(TSUM_DIGITS - total->end) * sizeof *words);
    if (total->end < TSUM_DIGITS) total->end++; /* for the carry */
    (void)tsum_carry(words + total->first, total->end - total->first);
    total->adds = 1;
    for (int i = TSUM_HUGE_DIGIT + 1; i < total->end; words[i++] = 0)
        if (words[i]) words[TSUM_HUGE_DIGIT] = words[i];
    tsum_running running = {total, 0};
    for (int i = total->first; i < total->end; i++)
        if (words[i]) running.used |= (tsum_u128)1 << i;
    return running;
}

/* `marks` is not 0. */
TSUM_RUNNING_INLINE int tsum_highest_mark(tsum_u128 marks) {
    int upper = (marks >> 64 != 0) * 64;
    return upper + 63 - tsum_leading_zeros((uint64_t)(marks >> upper));
}

/* Makes it an ordinary total again. */
static inline void tsum_end_running(const tsum_running *running) {
    tsum_u128 used = running->used;
    running->total->first = used ? tsum_highest_mark(used & -used) : 0;
    running->total->end = used ? tsum_highest_mark(used) + 1 : 0;
}

/* Adds the double with these bits. */
TSUM_RUNNING_INLINE void tsum_add_running(tsum_running *running, uint64_t bits) {
    tsum_term term = tsum_float_term(bits, tsum_format_of(TRUESUM_F64));
    if (term.special) {
        running->total->tally.specials |= term.special;
        return;
    }
    unsigned at = (unsigned)(term.exponent - TSUM_UNIT_EXPONENT) / TSUM_DIGIT_BITS;
    unsigned shift = (unsigned)(term.exponent - TSUM_UNIT_EXPONENT) % TSUM_DIGIT_BITS;
    int64_t value = ((int64_t)term.magnitude ^ -(int64_t)term.negative) + term.negative;
    int64_t *words = running->total->words;
    /* The term's lowest digit goes in first, and the rest of it rides on the carry. */
    int64_t carry = (uint32_t)((uint64_t)value << shift);
    unsigned marks = 0;
    _Pragma("GCC unroll 3") for (unsigned i = 0; i < TSUM_TERM_DIGITS; i++) {
        int64_t word = words[at + i] + carry;
        int64_t digit = words[at + i] = tsum_low_digit(word);
        carry = (word - digit) >> TSUM_DIGIT_BITS;
        if (i == 0) carry += value >> (TSUM_DIGIT_BITS - shift);
        marks |= (unsigned)(digit != 0) << i;
    }
    unsigned changed = ((unsigned)(running->used >> at) ^ marks) % (1 << TSUM_TERM_DIGITS);
    running->used ^= (tsum_u128)changed << at;
    for (at += TSUM_TERM_DIGITS; carry; at++) {
        bool was_used = words[at] != 0;
        words[at] = tsum_carry_step(words[at], &carry);
        running->used ^= (tsum_u128)(was_used != (words[at] != 0)) << at;
    }
}

/* The first three digits hold at least 63 bits, and all that lies below them is less than their
 * last. Its sign is that of its own first digit. */
TSUM_RUNNING_INLINE uint64_t tsum_round_running(const tsum_running *running, truesum_type type) {
    enum { DIGITS = 3 };
    const tsum_total *total = running->total;
    if (total->tally.specials)
        return tsum_round((tsum_wide){0}, total->tally, (tsum_finish){TSUM_ROUND, type, false});
    if (!running->used) return 0;
    int top = tsum_highest_mark(running->used);
    int at = (int)tsum_max(top + 1 - DIGITS, 0);
    int64_t sign = total->words[top] >> 63 | 1;
    tsum_u128 below = running->used & (((tsum_u128)1 << at) - 1);
    tsum_wide value = {0, tsum_digit_exponent(at), sign < 0, below != 0};
    _Pragma("GCC unroll 3") for (int i = DIGITS - 1; i >= 0; i--) {
        value.magnitude <<= TSUM_DIGIT_BITS;
        value.magnitude += (tsum_u128)(sign * total->words[at + i]);
    }
    value.magnitude -= value.sticky & (sign * total->words[tsum_highest_mark(below | 1)] < 0);
    return tsum_encode(value, tsum_format_of(type));
}
