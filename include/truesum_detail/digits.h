/* The integer accumulator. Compiles as C, C++ and CUDA.
 *
 * A total is the sum of words[i] * 2^(32 i + TSUM_UNIT_EXPONENT). A carried word is a balanced
 * digit, in [-2^31, 2^31). That form is unique, and the words above a total are 0 whatever its
 * sign, so a narrow total touches few of them. */
#pragma once

#include "format.h"

#ifdef __cplusplus
namespace truesum::detail {
#endif

enum {
    TSUM_DIGIT_BITS = 32,
    /* Puts 2^-150, on which the GPU's float32 bins rest, at the start of a digit. */
    TSUM_UNIT_EXPONENT = -150 - 63 * TSUM_DIGIT_BITS,
    TSUM_DIGITS = 136,
    TSUM_COUNT_WORD = TSUM_DIGITS,
    TSUM_SQUARES_WORD,
    TSUM_NAN_WORD,
    TSUM_PLUS_INF_WORD,
    TSUM_MINUS_INF_WORD
};

TSUM_CONSTEXPR int tsum_digit_exponent(int index) {
    return index * TSUM_DIGIT_BITS + TSUM_UNIT_EXPONENT;
}

TSUM_INLINE int64_t tsum_low_digit(int64_t word) { return (int32_t)(uint32_t)word; }

/* word == tsum_carry_out(word) * 2^32 + tsum_low_digit(word), with no overflow on the way. */
TSUM_INLINE int64_t tsum_carry_out(int64_t word) {
    return (word >> TSUM_DIGIT_BITS) + ((word >> (TSUM_DIGIT_BITS - 1)) & 1);
}

/* One step of a carry chain: returns the digit, and updates *carry. Any word is allowed. */
TSUM_INLINE int64_t tsum_carry_step(int64_t word, int64_t *carry) {
    int64_t low = tsum_low_digit(word) + *carry;
    *carry = tsum_carry_out(word) + tsum_carry_out(low);
    return tsum_low_digit(low);
}

#ifdef __cplusplus
} // namespace truesum::detail
#endif
