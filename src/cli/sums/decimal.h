/* Decimal numbers, and their rounding to fewer digits or to floats. */
#pragma once

#include "api/private.h"

enum {
    TSUM_MAX_NUMBER_BYTES = 4096, /* any double, written in full, takes under 1100 */
    TSUM_MAX_EXPONENT = 9999,     /* binary128 reaches 4966 */
    TSUM_MAX_PLACE = TSUM_MAX_EXPONENT + TSUM_MAX_NUMBER_BYTES,
    TSUM_U64_DIGITS = 19,
    TSUM_MAX_POWER_OF_FIVE = 27 /* under 2^63 */
};

#define TSUM_U64_POWER_OF_TEN UINT64_C(10000000000000000000)

uint64_t tsum_power_of_five(int exponent);

/* +-digits * 10^exponent. The digits have no leading zero, so zero has none. */
typedef struct {
    char *digits;
    int count;
    int exponent;
    bool negative;
} tsum_digits;

/* Drops the trailing zeros. */
void tsum_digits_trim(tsum_digits *number);

/* The magnitude has more than DBL_DECIMAL_DIG digits, and the exponent is of ten. It rounds to that
 * many, to nearest with ties to even, and writes them in `room`. */
tsum_digits tsum_round_to_digits(tsum_wide value, char room[DBL_DECIMAL_DIG + 2]);

/* The nearest value of a float type, which a double always holds. */
double tsum_digits_to_float(tsum_digits number, truesum_type type);

/* The same, for float32 and float64 only. */
double tsum_round_decimal(uint64_t magnitude, int exponent, bool negative, truesum_type type);

/* When both operands are exact, as for prices, one division is the one rounding. A power of ten is
 * exact if its power of five fits the significand. */
static inline double tsum_decimal_to_float(uint64_t magnitude, int exponent, bool negative,
                                           truesum_type type) {
    enum { F32_PLACES = 10, F64_PLACES = 22 };
    static const double powers[F64_PLACES + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    bool is_double = type == TRUESUM_F64;
    if (magnitude >> (is_double ? DBL_MANT_DIG : FLT_MANT_DIG) ||
        (unsigned)-exponent > (is_double ? F64_PLACES : F32_PLACES))
        return tsum_round_decimal(magnitude, exponent, negative, type);
    double top = (double)(negative ? -(int64_t)magnitude : (int64_t)magnitude);
    return is_double ? top / powers[-exponent] : (float)top / (float)powers[-exponent];
}

/* The value of a float's bits. */
double tsum_widen(uint64_t bits, truesum_type type);
