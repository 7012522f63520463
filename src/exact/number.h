/* Arithmetic on whole totals, for variances and quotients. Compiles as C and as CUDA. */
#pragma once

#include "exact/round.h"

__extension__ typedef __int128 tsum_i128;

/* The caller's memory for digits, since a GPU thread's stack must stay small. Threads interleave
 * theirs, so that each keeps to one bank. */
typedef struct {
    uint32_t *first;
    int spacing;
} tsum_room;

TSUM_INLINE uint32_t *tsum_in_room(tsum_room room, int index) {
    return room.first + (ptrdiff_t)(index * room.spacing);
}

TSUM_INLINE tsum_room tsum_room_after(tsum_room room, int digits) {
    tsum_room rest = {tsum_in_room(room, digits), room.spacing};
    return rest;
}

/* +-(the sum of digits[i] * 2^(32 i + exponent)). The lowest and highest digits are not 0. */
typedef struct {
    tsum_room digits;
    int count;
    int exponent;
    bool negative;
    tsum_i128 carry; /* while it is being built */
} tsum_number;

/* Of a total of so many words. One that is not carried reaches a digit higher, and the sign takes
 * another. */
#define TSUM_NUMBER_DIGITS(words) ((words) + 3)

/* Of the square of such a total, and of what is added to it. */
#define TSUM_SPREAD_DIGITS(words) (2 * TSUM_NUMBER_DIGITS(words) + 4)

TSUM_INLINE tsum_number tsum_number_start(tsum_room room, int exponent) {
    tsum_number n = {room, 0, exponent, false, 0};
    return n;
}

/* Zeros at the bottom only raise the exponent. */
TSUM_INLINE void tsum_number_push(tsum_number *n, tsum_i128 column) {
    n->carry += column;
    if (n->count || (uint32_t)n->carry)
        *tsum_in_room(n->digits, n->count++) = (uint32_t)n->carry;
    else
        n->exponent += TSUM_DIGIT_BITS;
    n->carry >>= TSUM_DIGIT_BITS;
}

/* From two's complement to a sign and a magnitude. */
TSUM_INLINE void tsum_number_settle(tsum_number *n) {
    while (n->carry != 0 && n->carry != -1) tsum_number_push(n, 0);
    n->negative = n->carry < 0;
    if (n->negative) tsum_number_push(n, 0);
    const uint32_t sign = n->negative ? UINT32_MAX : 0;
    while (n->count > n->negative && *tsum_in_room(n->digits, n->count - 1) == sign) n->count--;
    /* The lowest digit is not 0, so negating carries nothing out of it. */
    for (int i = 0; n->negative && i < n->count; i++)
        *tsum_in_room(n->digits, i) = ~*tsum_in_room(n->digits, i) + (i == 0);
}

/* The total of `count` words, carried or not, of which the first is digit `first_index`. */
TSUM_INLINE tsum_number tsum_number_of_words(tsum_room room, const int64_t *words, int first_index,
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
    return (unsigned)index < (unsigned)n->count ? *tsum_in_room(n->digits, index) : 0;
}

/* count * squares - sum^2. A column is below 2^(32 + 63 + 31) + 2^(64 + 8), so it fits. */
TSUM_INLINE tsum_number tsum_spread(tsum_room room, tsum_number sum, tsum_number squares,
                                    int64_t count) {
    if (!sum.count) sum.exponent = squares.exponent / 2;
    if (!squares.count) squares.exponent = 2 * sum.exponent;
    int gap = squares.exponent - 2 * sum.exponent;
    int sum_at = gap < 0 ? (TSUM_DIGIT_BITS - 1 - gap) / TSUM_DIGIT_BITS : 0;
    gap += sum_at * TSUM_DIGIT_BITS;
    int squares_at = gap / TSUM_DIGIT_BITS;
    tsum_i128 factor = ((tsum_i128)count << gap % TSUM_DIGIT_BITS) * (squares.negative ? -1 : 1);
    tsum_number spread = tsum_number_start(room, 2 * sum.exponent - sum_at * TSUM_DIGIT_BITS);
    for (int k = 0; k < squares_at + squares.count || k < sum_at + 2 * sum.count; k++) {
        tsum_i128 column = factor * tsum_digit_at(&squares, k - squares_at);
        for (int i = 0; i < sum.count; i++)
            column -= (uint64_t)*tsum_in_room(sum.digits, i) * tsum_digit_at(&sum, k - sum_at - i);
        tsum_number_push(&spread, column);
    }
    tsum_number_settle(&spread);
    return spread;
}
