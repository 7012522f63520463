/* What becomes of a total before it is rounded. Compiles as C and as CUDA. */
#pragma once

#include "exact/digits.h"
#include "truesum_detail/round.h"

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

/* The total: 0, or a magnitude of at least 2^126. */
TSUM_INLINE tsum_wide tsum_scan_end(tsum_scan *scan) {
    tsum_halves total = tsum_scan_halves(scan);
    tsum_wide wide = {(tsum_u128)total.high << 64 | total.low, total.exponent, total.negative,
                      total.sticky};
    return wide;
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

/* To nearest, ties to even. The magnitude is not 0, and if sticky has two bits more than
 * the format. */
TSUM_INLINE uint64_t tsum_encode(tsum_wide value, tsum_format format) {
    tsum_halves halves = {(uint64_t)(value.magnitude >> 64), (uint64_t)value.magnitude,
                          value.exponent, value.negative, value.sticky};
    return tsum_encode_halves(halves, format);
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
