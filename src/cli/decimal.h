/* An exact sum of decimal numbers. */
#pragma once

#include "api/private.h"

__extension__ typedef __int128 tsum_i128;

enum {
    TSUM_MAX_NUMBER_BYTES = 4096, /* any double, written in full, takes under 1100 */
    TSUM_MAX_EXPONENT = 9999,     /* binary128 reaches 4966 */
    TSUM_MAX_PLACE = TSUM_MAX_EXPONENT + TSUM_MAX_NUMBER_BYTES,
    TSUM_U64_DIGITS = 19
};

/* bins[i] counts units of 10^(i - TSUM_MAX_PLACE). A term adds less than 10^19 to a bin, so 2^63
 * terms, with their carries, stay under 2^127. */
typedef struct {
    int lowest; /* the bins in use */
    int highest;
    tsum_i128 bins[2 * TSUM_MAX_PLACE + 1];
} tsum_decimal;

/* +-digits * 10^exponent. The digits have no leading zero, so zero has none. */
typedef struct {
    char *digits;
    int count;
    int exponent;
    bool negative;
} tsum_digits;

/* Release it with free(). */
tsum_decimal *tsum_decimal_new(void);

static inline void tsum_decimal_add(tsum_decimal *sum, uint64_t magnitude, int exponent,
                                    bool negative) {
    int bin = exponent + TSUM_MAX_PLACE;
    tsum_i128 sign = -(tsum_i128)negative;
    sum->bins[bin] += (magnitude ^ sign) - sign;
    if (bin < sum->lowest) sum->lowest = bin;
    if (bin > sum->highest) sum->highest = bin;
}

void tsum_decimal_add_digits(tsum_decimal *sum, tsum_digits number);
void tsum_decimal_merge(tsum_decimal *sum, const tsum_decimal *other);

/* These allocate the result's digits. The quotient is exact far enough that rounding it, to 17
 * digits or to any float, rounds the true one. */
tsum_digits tsum_decimal_total(const tsum_decimal *sum);
tsum_digits tsum_digits_divide(tsum_digits total, int64_t divisor);

/* To nearest, ties to even, in place. */
void tsum_digits_round(tsum_digits *number, int significant);

/* The nearest value of a float type, which a double always holds. */
double tsum_digits_to_float(tsum_digits number, truesum_type type);

/* The same, for float32 and float64 only. */
double tsum_decimal_to_float(uint64_t magnitude, int exponent, bool negative, truesum_type type);

/* The value of a float's bits. */
double tsum_widen(uint64_t bits, truesum_type type);
