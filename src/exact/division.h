/* Long division of whole totals, as far as rounding needs. Compiles as C and as CUDA. */
#pragma once

#include "exact/number.h"

/* A quotient's first digit may be 0 and its second 1, and 128 bits then take four more. */
enum { TSUM_QUOTIENT_DIGITS = 6 };

/* The 64 bits that begin `shift` places below the top of a digit. */
TSUM_INLINE uint64_t tsum_bits_from(const tsum_number *n, int index, int shift) {
    uint64_t two = (uint64_t)tsum_digit_at(n, index) << 32 | tsum_digit_at(n, index - 1);
    return two << shift | (uint64_t)tsum_digit_at(n, index - 2) << shift >> 32;
}

/* Turns each guess at a digit into a multiplication. */
typedef struct {
    int shift;        /* from the top of the divisor's highest digit to its leading 64 bits */
    uint64_t inverse; /* just under 2^126 over one more than those */
} tsum_reciprocal;

/* A step of Newton's method doubles the 30 bits of `rough`, and never overshoots. */
TSUM_INLINE tsum_reciprocal tsum_invert(const tsum_number *divisor) {
    int shift = tsum_leading_zeros(tsum_digit_at(divisor, divisor->count - 1)) - TSUM_DIGIT_BITS;
    uint64_t leading = tsum_bits_from(divisor, divisor->count - 1, shift);
    uint32_t rough = (uint32_t)(((uint64_t)1 << 63) / ((leading >> 32) + 1));
    tsum_u128 lack = ((tsum_u128)1 << 95) - rough * ((tsum_u128)leading + 1);
    tsum_reciprocal reciprocal = {shift, ((uint64_t)rough << 31) + (uint64_t)(rough * lack >> 64)};
    return reciprocal;
}

/* In these, `rest` has one digit more than the divisor. */
TSUM_INLINE bool tsum_reaches(const tsum_number *rest, const tsum_number *divisor) {
    int i = divisor->count;
    while (i > 0 && *tsum_in_room(rest->digits, i) == tsum_digit_at(divisor, i)) i--;
    return *tsum_in_room(rest->digits, i) >= tsum_digit_at(divisor, i);
}

TSUM_INLINE void tsum_take_away(const tsum_number *rest, const tsum_number *divisor,
                                uint32_t times) {
    uint64_t owed = 0;
    for (int i = 0; i < rest->count; i++) {
        uint32_t *digit = tsum_in_room(rest->digits, i);
        owed += (uint64_t)times * tsum_digit_at(divisor, i);
        bool borrows = *digit < (uint32_t)owed;
        *digit -= (uint32_t)owed;
        owed = (owed >> TSUM_DIGIT_BITS) + borrows;
    }
}

/* The guess is never too large, and seldom too small. */
TSUM_INLINE uint32_t tsum_next_digit(const tsum_number *rest, const tsum_number *divisor,
                                     tsum_reciprocal reciprocal) {
    tsum_u128 leading = tsum_bits_from(rest, divisor->count, reciprocal.shift);
    uint32_t digit = (uint32_t)(leading * reciprocal.inverse >> (126 - TSUM_DIGIT_BITS));
    tsum_take_away(rest, divisor, digit);
    for (; tsum_reaches(rest, divisor); digit++) tsum_take_away(rest, divisor, 1);
    return digit;
}

/* 0, or a magnitude of at least `bits` bits, which may be up to 128. The room is for
 * TSUM_QUOTIENT_DIGITS more digits than the divisor has. */
TSUM_INLINE tsum_wide tsum_number_divide(tsum_room room, const tsum_number *dividend,
                                         const tsum_number *divisor, int bits) {
    int left = TSUM_QUOTIENT_DIGITS;
    int dropped = dividend->count - (divisor->count + left - 1); /* or, if negative, padded */
    tsum_wide quotient = {
        0, dividend->exponent - divisor->exponent + (dropped + left) * TSUM_DIGIT_BITS,
        dividend->negative != divisor->negative, dropped > 0};
    if (!dividend->count) return quotient;
    for (int i = 0; i < divisor->count + left; i++)
        *tsum_in_room(room, i) = tsum_digit_at(dividend, dropped + i);

    const tsum_reciprocal reciprocal = tsum_invert(divisor);
    while (!(quotient.magnitude >> (bits - 1))) {
        tsum_number rest = {tsum_room_after(room, --left), divisor->count + 1, 0, false, 0};
        int taken = (int)tsum_min(tsum_leading_zeros((uint64_t)(quotient.magnitude >> 64) | 1),
                                  TSUM_DIGIT_BITS);
        uint64_t digit = (uint64_t)tsum_next_digit(&rest, divisor, reciprocal) << taken;
        quotient.magnitude = quotient.magnitude << taken | digit >> TSUM_DIGIT_BITS;
        quotient.exponent -= taken;
        quotient.sticky |= (uint32_t)digit != 0;
    }
    for (int i = 0; i < divisor->count + left; i++) quotient.sticky |= *tsum_in_room(room, i) != 0;
    return quotient;
}
