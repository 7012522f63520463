/* The one rounding, in integers, so that no floating-point mode can touch it.
 * Compiles as C and as CUDA. */
#pragma once

#include "exact/digits.h"

typedef enum {
    TSUM_ROUND,
    TSUM_DIVIDE,    /* by the count, then round */
    TSUM_ROOT,      /* then round */
    TSUM_WRAP,      /* to an integer type */
    TSUM_STORE_ACC, /* unrounded */
    TSUM_ADD_TO_ACC
} tsum_finish_kind;

/* What becomes of a total. */
typedef struct {
    tsum_finish_kind kind;
    truesum_type type; /* of the output */
    bool negate;       /* the total, before anything else */
} tsum_finish;

TSUM_INLINE bool tsum_finish_is_acc(tsum_finish finish) {
    return finish.kind == TSUM_STORE_ACC || finish.kind == TSUM_ADD_TO_ACC;
}

TSUM_INLINE bool tsum_finish_rounds(tsum_finish finish) {
    return finish.kind == TSUM_ROUND || finish.kind == TSUM_DIVIDE || finish.kind == TSUM_ROOT;
}

/* +-(magnitude + f) * 2^exponent, where 0 <= f < 1, and f > 0 exactly when `sticky`. */
typedef struct {
    tsum_u128 magnitude;
    int exponent;
    bool negative;
    bool sticky;
} tsum_wide;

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
TSUM_INLINE tsum_wide tsum_scan_end(tsum_scan *scan) {
    while (scan->carry) tsum_scan_push(scan, 0);
    const tsum_window *leading = &scan->leading;
    tsum_wide total = {0, tsum_digit_exponent(leading->end - TSUM_LEADING_DIGITS),
                       leading->digits[TSUM_LEADING_DIGITS - 1] < 0, leading->below != 0};
    int64_t sign = total.negative ? -1 : 1;
    int64_t borrow = sign * leading->below < 0 ? -1 : 0;
    for (int i = 0; i < TSUM_LEADING_DIGITS - 1; i++) {
        int64_t digit = sign * leading->digits[i] + borrow;
        total.magnitude |= (tsum_u128)(uint32_t)digit << (i * TSUM_DIGIT_BITS);
        borrow = digit >> TSUM_DIGIT_BITS;
    }
    uint64_t top = (uint64_t)(sign * leading->digits[TSUM_LEADING_DIGITS - 1] + borrow);
    if (top) {
        int excess = 64 - tsum_leading_zeros(top);
        total.sticky |= (uint64_t)total.magnitude << (64 - excess) != 0;
        total.magnitude = total.magnitude >> excess | (tsum_u128)(top << (64 - excess)) << 64;
        total.exponent += excess;
    }
    return total;
}

/* The total of `count` words, carried or not, of which the first is digit `first_index`. */
TSUM_INLINE tsum_wide tsum_leading_bits(const int64_t *words, int first_index, int count) {
    int begin = 0;
    while (count > 0 && words[count - 1] == 0) count--;
    while (begin < count && words[begin] == 0) begin++;
    tsum_scan scan = tsum_scan_start(first_index + begin);
    for (int i = begin; i < count; i++) tsum_scan_push(&scan, words[i]);
    return tsum_scan_end(&scan);
}

TSUM_INLINE tsum_wide tsum_divide(tsum_wide total, uint64_t count) {
    tsum_u128 quotient = total.magnitude / count;
    total.sticky |= quotient * count != total.magnitude;
    total.magnitude = quotient;
    return total;
}

TSUM_INLINE tsum_wide tsum_root(tsum_wide total) {
    if (total.exponent & 1) {
        total.sticky |= (total.magnitude & 1) != 0;
        total.magnitude >>= 1;
        total.exponent++;
    }
    uint64_t root = 0;
    uint64_t step = (uint64_t)1 << 63;
#ifdef __CUDA_ARCH__
    /* A GPU thread is slow at this search, and a double's root is within 2^(64 - 52) of the end. */
    step = (uint64_t)1 << 12;
    root = __double2ull_rz(sqrt((double)(uint64_t)(total.magnitude >> 64)) * 0x1p32) - step;
#endif
    for (; step; step >>= 1) {
        uint64_t trial = root + step;
        root = trial > root && (tsum_u128)trial * trial <= total.magnitude ? trial : root;
    }
    total.sticky |= (tsum_u128)root * root != total.magnitude;
    total.magnitude = root;
    total.exponent /= 2;
    return total;
}

/* To nearest, ties to even. The magnitude is not 0, and if sticky has at least 55 bits. */
TSUM_INLINE uint64_t tsum_encode(tsum_wide value, tsum_format format) {
    uint64_t high = (uint64_t)(value.magnitude >> 64);
    int zeros =
        high ? tsum_leading_zeros(high) : 64 + tsum_leading_zeros((uint64_t)value.magnitude);
    tsum_u128 aligned = value.magnitude << zeros;
    uint64_t top = (uint64_t)(aligned >> 64) | (value.sticky || (uint64_t)aligned != 0);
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

/* The output's bits, for a finish that rounds. */
TSUM_INLINE uint64_t tsum_round(tsum_wide total, tsum_tally tally, tsum_finish finish) {
    tsum_format format = tsum_format_of(finish.type);
    unsigned special = tsum_deciding_special(tally.specials);
    bool negative = (special ? special == TSUM_MINUS_INF : total.negative) != finish.negate;
    if (special == TSUM_NAN || (finish.kind == TSUM_DIVIDE && tally.count <= 0))
        return tsum_nan_bits(format);
    if (!special && total.magnitude == 0) return 0;
    if (finish.kind == TSUM_ROOT && negative) return tsum_nan_bits(format);
    if (special) return tsum_infinity_bits(format) | (negative ? tsum_sign_bit(format) : 0);

    total.negative = negative;
    if (finish.kind == TSUM_DIVIDE) total = tsum_divide(total, (uint64_t)tally.count);
    if (finish.kind == TSUM_ROOT) total = tsum_root(total);
    return tsum_encode(total, format);
}
