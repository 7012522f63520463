/* Numbers of any length, which hold a decimal sum and a binary one alike. */
#pragma once

#include "cli/sums/bins.h"
#include "cli/sums/decimal.h"

/* +-limbs * 2^twos * 5^fives. Its owner frees the limbs. */
typedef struct {
    uint64_t *limbs; /* lowest first; the highest is not 0, so zero has none */
    int count;
    bool negative;
    int twos;
    int fives;
} tsum_exact;

tsum_exact tsum_exact_of(const tsum_bins *bins, bool decimal);
tsum_exact tsum_exact_product(const tsum_exact *x, const tsum_exact *y);
void tsum_exact_multiply(tsum_exact *x, uint64_t factor);

/* x -= y, where neither is negative. It uses y up. */
void tsum_exact_subtract(tsum_exact *x, tsum_exact *y);

/* Counts x in another unit, towards zero. Returns whether that dropped anything. */
bool tsum_exact_rescale(tsum_exact *x, int twos, int fives);

/* The lowest 128 bits of the limbs. */
tsum_u128 tsum_exact_low_bits(const tsum_exact *x);

/* x / (a * b), with an even exponent of 10 or of 2, and digits enough that it or its root can be
 * rounded, to 17 digits or to any float. x is not zero, and only its limbs are left to free. */
tsum_wide tsum_exact_quotient(tsum_exact *x, uint64_t a, uint64_t b, bool decimal);

/* Every decimal digit of the sum. It allocates them. */
tsum_digits tsum_bins_digits(const tsum_bins *bins, bool decimal);
