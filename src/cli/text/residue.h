/* Decimals modulo a large prime. Sums of these are equal whenever the true sums are, with no
 * rounding at any length or scale, and take one word. Unequal sums agree once in 2^62. */
#pragma once

#include "cli/text/number.h"

typedef uint64_t tsum_residue;

/* A prime under 2^63, far from any round number, and its inverse modulo 2^64. */
#define TSUM_PRIME UINT64_C(0x5bd1e9955bd1e9ad)
#define TSUM_PRIME_INVERSE UINT64_C(0xa3e7a2c0ca96225)
static_assert(TSUM_PRIME * TSUM_PRIME_INVERSE == 1, "not the inverse");

typedef struct {
    tsum_residue residue; /* 0 until the power is first needed */
    double size;
} tsum_power_of_ten;

extern tsum_power_of_ten tsum_powers_of_ten[2 * TSUM_MAX_PLACE + 1];
void tsum_work_out_power(int exponent);

static inline const tsum_power_of_ten *tsum_power(int exponent) {
    const tsum_power_of_ten *power = &tsum_powers_of_ten[exponent + TSUM_MAX_PLACE];
    if (!power->residue) tsum_work_out_power(exponent);
    return power;
}

static inline tsum_residue tsum_residue_minus(tsum_residue a, tsum_residue b) {
    /* A branch here would be mispredicted half the time. */
    return a - b + (TSUM_PRIME & (uint64_t)((int64_t)(a - b) >> 63));
}

static inline tsum_residue tsum_residue_plus(tsum_residue a, tsum_residue b) {
    return tsum_residue_minus(a, TSUM_PRIME - b);
}

tsum_residue tsum_residue_of_digits(const char *digits);

/* Montgomery's reduction needs no division. It scales every residue by 2^-64, as the powers do by
 * 10^TSUM_MAX_PLACE, and a common factor changes no equality. */
static inline tsum_residue tsum_residue_of(const tsum_addend *term) {
    uint64_t magnitude = term->digits ? tsum_residue_of_digits(term->digits) : term->magnitude;
    tsum_u128 product = (tsum_u128)magnitude * tsum_power(term->exponent)->residue;
    tsum_u128 multiple = (tsum_u128)((uint64_t)product * TSUM_PRIME_INVERSE) * TSUM_PRIME;
    uint64_t a = (uint64_t)(product >> 64);
    uint64_t b = (uint64_t)(multiple >> 64);
    uint64_t swap = (a ^ b) & -(uint64_t)term->negative;
    return tsum_residue_minus(a ^ swap, b ^ swap);
}
