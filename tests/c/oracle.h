/* An exact total as one long two's-complement integer. It shares no code with the library, and it
 * does not round: it checks that a result lies between the midpoints to its two neighbours. */
#ifndef TESTS_ORACLE_H
#define TESTS_ORACLE_H

#include <math.h>
#include <stdbool.h>

#include "check.h"

__extension__ typedef unsigned __int128 u128;

enum { ORACLE_LIMBS = 72, ORACLE_POINT = 2240 };

typedef struct {
    uint64_t limbs[ORACLE_LIMBS]; /* in units of 2^-ORACLE_POINT */
    int64_t count;
    int64_t squares;
    double special; /* the IEEE sum of the terms that are not finite */
} oracle;

/* +-digits * 2^exponent if `value`, its nearest double, is finite. */
typedef struct {
    u128 digits;
    int exponent;
    bool negative;
    double value;
} number;

static const struct {
    int size;
    int fraction_bits; /* of a float, or else 0 */
    bool is_signed;
} TYPES[] = {
    [TRUESUM_BOOL] = {1, 0, false},  [TRUESUM_I8] = {1, 0, true},
    [TRUESUM_U8] = {1, 0, false},    [TRUESUM_I16] = {2, 0, true},
    [TRUESUM_U16] = {2, 0, false},   [TRUESUM_I32] = {4, 0, true},
    [TRUESUM_U32] = {4, 0, false},   [TRUESUM_I64] = {8, 0, true},
    [TRUESUM_U64] = {8, 0, false},   [TRUESUM_F16] = {2, 10, true},
    [TRUESUM_BF16] = {2, 7, true},   [TRUESUM_F32] = {4, 23, true},
    [TRUESUM_F64] = {8, 52, true},   [TRUESUM_C64] = {8, 23, true},
    [TRUESUM_C128] = {16, 52, true}, [TRUESUM_ACC] = {sizeof(truesum_acc), 0, true},
};

/* NOLINTNEXTLINE(*UndefinedBinaryOperatorResult): the analyser cannot see into TYPES */
static inline uint64_t sign_of(truesum_type type) { return 1ULL << (8 * TYPES[type].size - 1); }

/* The exponent field of infinity. Half of it is the bias. */
static inline int top_field(truesum_type type) {
    return (int)((sign_of(type) - 1) >> TYPES[type].fraction_bits);
}

static inline uint64_t float_bits(truesum_type type, bool negative, int field, uint64_t fraction) {
    int shift = TYPES[type].fraction_bits;
    return (negative ? sign_of(type) : 0) | (uint64_t)field << shift |
           (fraction & ((1ULL << shift) - 1));
}

static inline number number_from_bits(uint64_t bits, truesum_type type) {
    int shift = TYPES[type].fraction_bits;
    number n = {bits, 0, TYPES[type].is_signed && (bits & sign_of(type)), 0};
    if (type == TRUESUM_BOOL) n.digits = bits != 0;
    if (!shift && n.negative) n.digits = (u128)sign_of(type) * 2 - bits;
    int field = (int)((bits & ~sign_of(type)) >> shift);
    if (shift) {
        n.digits = bits % (1ULL << shift) + (field ? 1ULL << shift : 0);
        n.exponent = field + !field - top_field(type) / 2 - shift;
    }
    n.value = ldexp((double)(uint64_t)n.digits, n.exponent);
    if (shift && field == top_field(type)) n.value = n.digits == 1ULL << shift ? INFINITY : NAN;
    if (n.negative) n.value = -n.value;
    return n;
}

static inline number number_at(const void *at, truesum_type type, uint32_t flags) {
    uint64_t bits = 0;
    int size = TYPES[type].size;
    for (int i = 0; i < size; i++)
        bits = bits << 8 | ((const uint8_t *)at)[flags & TRUESUM_BYTE_SWAPPED ? i : size - 1 - i];
    number n = number_from_bits(bits, type);
    if (flags & TRUESUM_NEGATED) n = (number){n.digits, n.exponent, !n.negative, -n.value};
    return n;
}

static inline void oracle_shift_in(oracle *total, u128 digits, int exponent, bool negative) {
    int first = (exponent + ORACLE_POINT) / 64;
    int shift = (exponent + ORACLE_POINT) % 64;
    uint64_t pieces[] = {(uint64_t)(digits << shift), (uint64_t)(digits << shift >> 64),
                         shift ? (uint64_t)(digits >> (128 - shift)) : 0};
    u128 carry = 0;
    for (int i = first; i < ORACLE_LIMBS && (carry || i < first + 3); i++) {
        u128 change = carry + (i < first + 3 ? pieces[i - first] : 0);
        u128 limb = negative ? total->limbs[i] - change : total->limbs[i] + change;
        total->limbs[i] = (uint64_t)limb;
        carry = limb >> 64 != 0;
    }
}

static inline void oracle_add_product(oracle *total, number x, number y) {
    total->count++;
    if (isfinite(x.value) && isfinite(y.value))
        oracle_shift_in(total, x.digits * y.digits, x.exponent + y.exponent,
                        x.negative != y.negative);
    else
        total->special += x.value * y.value;
}

static inline void oracle_add(oracle *total, number x) {
    oracle_add_product(total, x, (number){1, 0, false, 1});
}

/* The layout that docs/format.md gives. */
enum { ACC_DIGITS = 136, ACC_UNIT = -2166, ACC_NAN = 138, ACC_PLUS_INF, ACC_MINUS_INF };

static inline void oracle_add_acc(oracle *total, const truesum_acc *acc, bool negate) {
    for (int i = 0; i < ACC_DIGITS; i++) {
        number word = number_from_bits((uint64_t)acc->words[i], TRUESUM_I64);
        if (word.digits)
            oracle_shift_in(total, word.digits, ACC_UNIT + 32 * i, word.negative != negate);
    }
    total->count += acc->words[TRUESUM_ACC_COUNT];
    total->squares += acc->words[TRUESUM_ACC_SQUARES];
    if (acc->words[ACC_NAN]) total->special = NAN;
    if (acc->words[ACC_PLUS_INF]) total->special += INFINITY;
    if (acc->words[ACC_MINUS_INF]) total->special -= INFINITY;
}

/* The total of n equal elements, or of their squares. */
static inline oracle repeated(uint64_t bits, truesum_type type, truesum_op op, int64_t n) {
    oracle total = {.count = n, .squares = op == TRUESUM_SUM_SQUARES ? n : 0};
    number x = number_from_bits(bits, type);
    number y = op == TRUESUM_SUM_SQUARES ? x : (number){1, 0, false, 1};
    if (!isfinite(x.value)) total.special = x.value * y.value;
    for (int bit = 0; isfinite(x.value) && bit < 63; bit++)
        if (n >> bit & 1)
            oracle_shift_in(&total, x.digits * y.digits, x.exponent + y.exponent + bit,
                            x.negative != y.negative);
    return total;
}

static inline int oracle_sign(const oracle *total) {
    if (total->limbs[ORACLE_LIMBS - 1] >> 63) return -1;
    for (int i = 0; i < ORACLE_LIMBS; i++)
        if (total->limbs[i]) return 1;
    return 0;
}

/* The sign of |the exact result| - (the midpoint between the floats `bits` and `bits` + 1). */
static inline int compare_to_midpoint(oracle total, truesum_op op, uint64_t bits,
                                      truesum_type type) {
    number below = number_from_bits(bits, type);
    u128 digits = 2 * below.digits + 1;
    int exponent = below.exponent - 1;
    int sign = oracle_sign(&total);
    if (op == TRUESUM_MEAN) digits *= (uint64_t)total.count;
    if (op == TRUESUM_NORM) {
        digits *= digits;
        exponent *= 2;
    }
    oracle_shift_in(&total, digits, exponent, sign > 0);
    return sign * oracle_sign(&total);
}

static inline bool oracle_rounds_to(const oracle *total, truesum_op op, uint64_t bits,
                                    truesum_type type) {
    uint64_t infinity = float_bits(type, false, top_field(type), 0);
    bool finite = isfinite(total->special);
    int sign = finite ? oracle_sign(total) : total->special < 0 ? -1 : 1;
    if (isnan(total->special) || (op == TRUESUM_MEAN && !total->count) ||
        (op == TRUESUM_NORM && sign < 0))
        return bits == (infinity | 1ULL << (TYPES[type].fraction_bits - 1));
    if (sign == 0) return bits == 0;
    if (sign < 0) bits ^= sign_of(type);
    if (!finite || bits > infinity) return bits == infinity;
    int odd = (int)(bits & 1);
    return (bits == 0 || compare_to_midpoint(*total, op, bits - 1, type) >= odd) &&
           (bits == infinity || compare_to_midpoint(*total, op, bits, type) <= -odd);
}

static inline bool oracle_equals_acc(const oracle *total, const truesum_acc *acc) {
    oracle difference = {.count = 0};
    if (isfinite(total->special)) memcpy(difference.limbs, total->limbs, sizeof total->limbs);
    oracle_add_acc(&difference, acc, true);
    for (int i = 0; i < TRUESUM_ACC_WORDS; i++) {
        if (i < ACC_DIGITS && acc->words[i] != (int32_t)acc->words[i]) return false;
        if (i > ACC_MINUS_INF && acc->words[i] != 0) return false;
    }
    return oracle_sign(&difference) == 0 && acc->words[TRUESUM_ACC_COUNT] == total->count &&
           acc->words[TRUESUM_ACC_SQUARES] == total->squares &&
           acc->words[ACC_NAN] == (isnan(total->special) != 0) &&
           acc->words[ACC_PLUS_INF] == (total->special == INFINITY) &&
           acc->words[ACC_MINUS_INF] == (total->special == -INFINITY);
}

/* Whether `out` holds the one right result. */
static inline bool oracle_accepts(const oracle *total, truesum_op op, const void *out,
                                  truesum_type type) {
    if (type == TRUESUM_ACC) return oracle_equals_acc(total, out);
    size_t size = (size_t)TYPES[type].size;
    if (!TYPES[type].fraction_bits) return !memcmp(out, &total->limbs[ORACLE_POINT / 64], size);
    uint64_t bits = 0;
    memcpy(&bits, out, size);
    return oracle_rounds_to(total, op, bits, type);
}

#endif
