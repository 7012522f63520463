/* Arithmetic on whole totals, for variances and quotients. Compiles as C and as CUDA. */
#pragma once

#include "exact/round.h"

__extension__ typedef __int128 tsum_i128;

/* +-(the sum of digits[i] * 2^(32 i + exponent)). The highest digit is not 0. The digits lie in the
 * caller's room, since a GPU thread's stack must stay small. */
typedef struct {
    uint32_t *digits;
    int count;
    int exponent;
    bool negative;
    tsum_i128 carry; /* while it is being built */
} tsum_number;

enum { TSUM_QUOTIENT_DIGITS = TSUM_LEADING_DIGITS + 1 };

/* Of a total of so many words. One that is not carried reaches a digit higher, and the sign takes
 * another. */
#define TSUM_NUMBER_DIGITS(words) ((words) + 3)

/* Of the square of such a total, and of what is added to it. */
#define TSUM_SPREAD_DIGITS(words) (2 * TSUM_NUMBER_DIGITS(words) + 4)

TSUM_INLINE tsum_number tsum_number_start(uint32_t *room, int exponent) {
    tsum_number n = {room, 0, exponent, false, 0};
    return n;
}

TSUM_INLINE void tsum_number_push(tsum_number *n, tsum_i128 column) {
    n->carry += column;
    n->digits[n->count++] = (uint32_t)n->carry;
    n->carry >>= TSUM_DIGIT_BITS;
}

/* From two's complement to a sign and a magnitude. */
TSUM_INLINE void tsum_number_settle(tsum_number *n) {
    while (n->carry != 0 && n->carry != -1) tsum_number_push(n, 0);
    if (n->carry < 0) {
        tsum_number_push(n, 0);
        int count = n->count;
        *n = tsum_number_start(n->digits, n->exponent);
        while (n->count < count) tsum_number_push(n, -(tsum_i128)n->digits[n->count]);
        n->negative = true;
    }
    while (n->count && !n->digits[n->count - 1]) n->count--;
}

/* The total of `count` words, carried or not, of which the first is digit `first_index`. */
TSUM_INLINE tsum_number tsum_number_of_words(uint32_t *room, const int64_t *words, int first_index,
                                             int count) {
    int begin = 0;
    while (count > 0 && !words[count - 1]) count--;
    while (begin < count && !words[begin]) begin++;
    tsum_number n = tsum_number_start(room, tsum_digit_exponent(first_index + begin));
    for (int i = begin; i < count; i++) tsum_number_push(&n, words[i]);
    tsum_number_settle(&n);
    return n;
}

TSUM_INLINE uint32_t tsum_digit_at(const tsum_number *n, int index) {
    return index >= 0 && index < n->count ? n->digits[index] : 0;
}

/* count * squares - sum^2. A column is below 2^(32 + 63 + 31) + 2^(64 + 8), so it fits. */
TSUM_INLINE tsum_number tsum_spread(uint32_t *room, tsum_number sum, tsum_number squares,
                                    int64_t count) {
    if (!sum.count) sum.exponent = squares.exponent / 2;
    int gap = squares.exponent - 2 * sum.exponent;
    int sum_at = gap < 0 ? (TSUM_DIGIT_BITS - 1 - gap) / TSUM_DIGIT_BITS : 0;
    gap += sum_at * TSUM_DIGIT_BITS;
    int squares_at = gap / TSUM_DIGIT_BITS;
    tsum_i128 factor = ((tsum_i128)count << gap % TSUM_DIGIT_BITS) * (squares.negative ? -1 : 1);
    tsum_number spread = tsum_number_start(room, 2 * sum.exponent - sum_at * TSUM_DIGIT_BITS);
    for (int k = 0; k < squares_at + squares.count || k < sum_at + 2 * sum.count; k++) {
        tsum_i128 column = factor * tsum_digit_at(&squares, k - squares_at);
        for (int i = 0; i < sum.count; i++)
            column -= (uint64_t)sum.digits[i] * tsum_digit_at(&sum, k - sum_at - i);
        tsum_number_push(&spread, column);
    }
    tsum_number_settle(&spread);
    return spread;
}

/* `rest` has one digit more than the divisor. */
TSUM_INLINE bool tsum_reaches(const uint32_t *rest, const tsum_number *divisor) {
    int i = divisor->count;
    while (i > 0 && rest[i] == tsum_digit_at(divisor, i)) i--;
    return rest[i] >= tsum_digit_at(divisor, i);
}

TSUM_INLINE void tsum_take_away(uint32_t *rest, const tsum_number *divisor, uint32_t times) {
    tsum_i128 borrow = 0;
    for (int i = 0; i <= divisor->count; i++) {
        borrow += (tsum_i128)rest[i] - (uint64_t)times * tsum_digit_at(divisor, i);
        rest[i] = (uint32_t)borrow;
        borrow >>= TSUM_DIGIT_BITS;
    }
}

/* One step of long division. The guess from the leading digits is never too large. */
TSUM_INLINE uint32_t tsum_next_digit(uint32_t *rest, const tsum_number *divisor) {
    enum { GUESS_DIGITS = 3 };
    tsum_u128 above = 0;
    tsum_u128 below = 0;
    for (int i = divisor->count; i >= divisor->count - GUESS_DIGITS; i--) {
        above = above << TSUM_DIGIT_BITS | (i < 0 ? 0 : rest[i]);
        below = below << TSUM_DIGIT_BITS | tsum_digit_at(divisor, i);
    }
    uint32_t digit = (uint32_t)(above / (below + 1));
    tsum_take_away(rest, divisor, digit);
    for (; tsum_reaches(rest, divisor); digit++) tsum_take_away(rest, divisor, 1);
    return digit;
}

/* The dividend is cut or padded so that the quotient is above 2^128. A digit below that records
 * whether anything was left over, and lies under the bits that are kept. `rest` has room for
 * TSUM_QUOTIENT_DIGITS more digits than the divisor has. */
TSUM_INLINE tsum_wide tsum_number_divide(uint32_t *rest, const tsum_number *dividend,
                                         const tsum_number *divisor) {
    int64_t words[1 + TSUM_QUOTIENT_DIGITS] = {0};
    int length = divisor->count + TSUM_QUOTIENT_DIGITS;
    int dropped = dividend->count - (length - 1);
    for (int i = 0; i < length; i++) rest[i] = tsum_digit_at(dividend, dropped + i);
    for (int i = TSUM_QUOTIENT_DIGITS; i > 0; i--)
        words[i] = tsum_next_digit(rest + i - 1, divisor);
    for (int i = 0; i < dropped; i++) words[0] |= dividend->digits[i] != 0;
    for (int i = 0; i < divisor->count; i++) words[0] |= rest[i] != 0;

    tsum_wide quotient = tsum_leading_bits(words, 0, 1 + TSUM_QUOTIENT_DIGITS);
    quotient.exponent += dividend->exponent - divisor->exponent + (dropped - 1) * TSUM_DIGIT_BITS -
                         tsum_digit_exponent(0);
    quotient.negative = dividend->negative != divisor->negative;
    return quotient;
}
