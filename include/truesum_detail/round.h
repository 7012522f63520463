/* The one rounding, in integers, so that no floating-point mode can touch it.
 * Compiles as C, C++ and CUDA. */
#pragma once

#include "digits.h"

#ifdef __cplusplus
namespace truesum::detail {
#endif

/* +-(high * 2^64 + low + f) * 2^exponent, where 0 <= f < 1, and f > 0 exactly when `sticky`. */
typedef struct {
    uint64_t high;
    uint64_t low;
    int exponent;
    bool negative;
    bool sticky;
} tsum_halves;

/* Five balanced digits under a non-zero one hold at least 127 bits. A mean needs 55 + 63 of them,
 * and a root 2 * 55. */
enum { TSUM_LEADING_DIGITS = 5 };

typedef struct {
    int32_t digits[TSUM_LEADING_DIGITS]; /* lowest first */
    int32_t below; /* the highest non-zero digit under them, which has the remainder's sign */
    int end;       /* the index after the highest of them */
} tsum_window;

/* Finds a total's leading digits in one pass from its lowest word, with no memory. */
typedef struct {
    tsum_window latest;
    tsum_window leading; /* `latest` as it was at the last non-zero digit */
    int64_t carry;
} tsum_scan;

TSUM_INLINE tsum_scan tsum_scan_start(int first_index) {
    tsum_window empty = {{0}, 0, first_index};
    tsum_scan scan = {empty, empty, 0};
    return scan;
}

TSUM_INLINE void tsum_scan_push(tsum_scan *scan, int64_t word) {
    tsum_window *latest = &scan->latest;
    int32_t digit = (int32_t)tsum_carry_step(word, &scan->carry);
    if (latest->digits[0]) latest->below = latest->digits[0];
    for (int i = 1; i < TSUM_LEADING_DIGITS; i++) latest->digits[i - 1] = latest->digits[i];
    latest->digits[TSUM_LEADING_DIGITS - 1] = digit;
    latest->end++;
    if (digit) scan->leading = *latest;
}

/* The total: 0, or a magnitude of at least 2^126. */
TSUM_INLINE tsum_halves tsum_scan_halves(tsum_scan *scan) {
    while (scan->carry) tsum_scan_push(scan, 0);
    const tsum_window *leading = &scan->leading;
    tsum_halves total = {0, 0, tsum_digit_exponent(leading->end - TSUM_LEADING_DIGITS),
                         leading->digits[TSUM_LEADING_DIGITS - 1] < 0, leading->below != 0};
    int64_t sign = total.negative ? -1 : 1;
    int64_t borrow = sign * leading->below < 0 ? -1 : 0;
    for (int i = 0; i < TSUM_LEADING_DIGITS - 1; i++) {
        int64_t digit = sign * leading->digits[i] + borrow;
        total.low = total.low >> TSUM_DIGIT_BITS | total.high << TSUM_DIGIT_BITS;
        total.high = total.high >> TSUM_DIGIT_BITS | (uint64_t)digit << TSUM_DIGIT_BITS;
        borrow = digit >> TSUM_DIGIT_BITS;
    }
    uint64_t top = (uint64_t)(sign * leading->digits[TSUM_LEADING_DIGITS - 1] + borrow);
    if (top) {
        int excess = 64 - tsum_leading_zeros(top);
        total.sticky |= total.low << (64 - excess) != 0;
        total.low = total.low >> excess | total.high << (64 - excess);
        total.high = total.high >> excess | top << (64 - excess);
        total.exponent += excess;
    }
    return total;
}

/* To nearest, ties to even. The magnitude is not 0, and if sticky has two bits more than
 * the format. */
TSUM_INLINE uint64_t tsum_encode_halves(tsum_halves value, tsum_format format) {
    uint64_t first = value.high ? value.high : value.low;
    uint64_t second = value.high ? value.low : 0;
    int shift = tsum_leading_zeros(first);
    int zeros = value.high ? shift : 64 + shift;
    uint64_t top = first << shift | second >> 1 >> (63 - shift);
    top |= value.sticky || second << shift != 0;
    int field = value.exponent + 127 - zeros + tsum_bias(format);
    int dropped = 64 - format.precision + (field < 1 ? 1 - field : 0);
    uint64_t sign = value.negative ? tsum_sign_bit(format) : 0;
    if (field > 2 * tsum_bias(format)) return sign | tsum_infinity_bits(format);
    if (dropped > 64) return sign;

    uint64_t half = (uint64_t)1 << 63;
    uint64_t kept = top >> 1 >> (dropped - 1);
    uint64_t rest = top << (64 - dropped);
    kept += rest > half || (rest == half && (kept & 1));
    /* The hidden bit adds the last 1 to the field, and a carry out of it may reach infinity. */
    return sign | (((uint64_t)(field < 1 ? 0 : field - 1) << (format.precision - 1)) + kept);
}

#ifdef __cplusplus
} // namespace truesum::detail
#endif
