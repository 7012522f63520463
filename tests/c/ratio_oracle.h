/* Checks a variance or a quotient of the oracle's totals. It never divides: it multiplies the
 * midpoints to a result's two neighbours by the denominator. */
#ifndef TESTS_RATIO_ORACLE_H
#define TESTS_RATIO_ORACLE_H

#include "oracle.h"

enum { NATURAL_LIMBS = 3 * ORACLE_LIMBS };

typedef struct {
    uint64_t limbs[NATURAL_LIMBS];
} natural;

static inline natural natural_from(u128 value, int shift) {
    natural n = {{0}};
    for (int bit = 0; bit < 128; bit++)
        n.limbs[(bit + shift) / 64] |= (uint64_t)(value >> bit & 1) << (bit + shift) % 64;
    return n;
}

static inline natural difference(natural a, const natural *b) {
    for (int i = 0, borrow = 0; i < NATURAL_LIMBS; i++) {
        u128 limb = (u128)a.limbs[i] - b->limbs[i] - (unsigned)borrow;
        a.limbs[i] = (uint64_t)limb;
        borrow = limb >> 64 != 0;
    }
    return a;
}

static inline natural magnitude_of(const oracle *total) {
    natural n = {{0}};
    memcpy(n.limbs, total->limbs, sizeof total->limbs);
    return oracle_sign(total) < 0 ? difference(natural_from(1, 64 * ORACLE_LIMBS), &n) : n;
}

/* Fastest if `a` has few limbs that are not 0. */
static inline natural product(natural a, const natural *b) {
    natural n = {{0}};
    for (int i = 0; i < NATURAL_LIMBS; i++) {
        u128 carry = 0;
        for (int j = 0; a.limbs[i] && i + j < NATURAL_LIMBS; j++, carry >>= 64) {
            carry += (u128)a.limbs[i] * b->limbs[j] + n.limbs[i + j];
            n.limbs[i + j] = (uint64_t)carry;
        }
    }
    return n;
}

static inline int compare(const natural *a, const natural *b) {
    for (int i = NATURAL_LIMBS - 1; i >= 0; i--)
        if (a->limbs[i] != b->limbs[i]) return a->limbs[i] < b->limbs[i] ? -1 : 1;
    return 0;
}

/* The result is above / below, to the power of 1 / `root`. */
typedef struct {
    natural above;
    natural below;
    int root;
} fraction;

static inline int fraction_to_midpoint(const fraction *f, uint64_t bits, truesum_type type) {
    number lower = number_from_bits(bits, type);
    u128 digits = 2 * lower.digits + 1;
    int exponent = f->root * (lower.exponent - 1);
    natural left = product(natural_from(1, exponent < 0 ? -exponent : 0), &f->above);
    natural right =
        product(natural_from(f->root == 2 ? digits * digits : digits, exponent > 0 ? exponent : 0),
                &f->below);
    return compare(&left, &right);
}

static inline bool fraction_rounds_to(const fraction *f, uint64_t bits, truesum_type type) {
    uint64_t infinity = float_bits(type, false, top_field(type), 0);
    int odd = (int)(bits & 1);
    return bits <= infinity && (bits == 0 || fraction_to_midpoint(f, bits - 1, type) >= odd) &&
           (bits == infinity || fraction_to_midpoint(f, bits, type) <= -odd);
}

/* `second` is the total of the squares, or for AVERAGE the denominator. */
static inline bool oracle_accepts_ratio(const oracle *first, const oracle *second, truesum_op op,
                                        int64_t correction, const void *out, truesum_type type) {
    const int64_t n = first->count;
    uint64_t bits = 0;
    memcpy(&bits, out, (size_t)TYPES[type].size);
    fraction f = {magnitude_of(first), magnitude_of(second), op == TRUESUM_STD ? 2 : 1};
    oracle special = {.special = NAN};
    if (op != TRUESUM_AVERAGE) {
        if (n <= correction || !isfinite(first->special))
            return oracle_rounds_to(&special, TRUESUM_SUM, bits, type);
        natural square = product(f.above, &f.above);
        f.above = difference(product(natural_from((u128)n, ORACLE_POINT), &f.below), &square);
        f.below = natural_from((u128)n * (u128)(n - correction), 2 * ORACLE_POINT);
        return fraction_rounds_to(&f, bits, type);
    }
    int sign = isfinite(second->special) ? oracle_sign(second) : 0;
    if (sign) special.special = first->special * sign;
    if (!isfinite(special.special)) return oracle_rounds_to(&special, TRUESUM_SUM, bits, type);
    if (!oracle_sign(first)) return bits == 0;
    return fraction_rounds_to(&f, sign == oracle_sign(first) ? bits : bits ^ sign_of(type), type);
}

#endif
