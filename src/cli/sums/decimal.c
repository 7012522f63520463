#include "cli/sums/decimal.h"

#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/message.h"

void tsum_digits_trim(tsum_digits *number) {
    for (; number->count && number->digits[number->count - 1] == '0'; number->count--)
        number->exponent++;
    if (number->count == 0) *number = (tsum_digits){.digits = number->digits};
}

tsum_digits tsum_round_to_digits(tsum_wide value, char room[DBL_DECIMAL_DIG + 2]) {
    const uint64_t too_long = tsum_power_of_five(DBL_DECIMAL_DIG) << DBL_DECIMAL_DIG;
    tsum_u128 unit = 1;
    for (tsum_u128 reach = value.magnitude / too_long; unit <= reach; unit *= 10) value.exponent++;
    uint64_t kept = (uint64_t)(value.magnitude / unit);
    tsum_u128 rest = value.magnitude - kept * unit;
    kept += rest > unit / 2 || (rest == unit / 2 && (value.sticky || kept % 2));
    tsum_digits number = {room, snprintf(room, DBL_DECIMAL_DIG + 2, "%" PRIu64, kept),
                          value.exponent, value.negative};
    tsum_digits_trim(&number);
    return number;
}

double tsum_widen(uint64_t bits, truesum_type type) {
    union {
        uint64_t bits;
        double f64;
        float f32;
    } native = {bits};
    if (type == TRUESUM_F64 || type == TRUESUM_F32)
        return type == TRUESUM_F64 ? native.f64 : native.f32;
    tsum_term term = tsum_float_term(bits, tsum_format_of(type));
    if (term.special == TSUM_NAN) return NAN;
    double size = term.special ? INFINITY : ldexp((double)term.magnitude, term.exponent);
    return term.negative ? -size : size;
}

/* The C library reads only float and double, and rounding its double again could move a near tie
 * onto a true one. So read the text rounded down, and see from rounding up whether that was exact.
 */
static double read_narrow_float(const char *text, truesum_type type) {
    (void)fesetround(FE_DOWNWARD);
    double below = strtod(text, NULL);
    (void)fesetround(FE_UPWARD);
    double above = strtod(text, NULL);
    (void)fesetround(FE_TONEAREST);
    if (below == 0) return 0;
    int exponent = 0;
    uint64_t magnitude = (uint64_t)ldexp(frexp(below, &exponent), 64);
    tsum_wide value = {magnitude, exponent - 64, false, below != above};
    return tsum_widen(tsum_encode(value, tsum_format_of(type)), type);
}

/* The text has neither sign nor decimal mark. */
static double read_float(const char *text, bool negative, truesum_type type) {
    double value = type == TRUESUM_F64   ? strtod(text, NULL)
                   : type == TRUESUM_F32 ? (double)strtof(text, NULL)
                                         : read_narrow_float(text, type);
    return negative ? -value : value;
}

double tsum_digits_to_float(tsum_digits number, truesum_type type) {
    size_t room = (size_t)number.count + sizeof "0e-2147483648";
    char *text = tsum_allocate(room, 1);
    (void)snprintf(text, room, "0%.*se%d", number.count, number.digits, number.exponent);
    double value = read_float(text, number.negative, type);
    free(text);
    return value;
}

uint64_t tsum_power_of_five(int exponent) {
    static uint64_t powers[TSUM_MAX_POWER_OF_FIVE + 1];
    if (!powers[0]) {
        powers[0] = 1;
        for (int i = 1; i <= TSUM_MAX_POWER_OF_FIVE; i++) powers[i] = 5 * powers[i - 1];
    }
    return powers[exponent];
}

double tsum_round_decimal(uint64_t magnitude, int exponent, bool negative, truesum_type type) {
    if (magnitude == 0) return 0;
    if (abs(exponent) > TSUM_MAX_POWER_OF_FIVE) {
        char text[sizeof "18446744073709551615e-2147483648"];
        (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", magnitude, exponent);
        return read_float(text, negative, type);
    }
    uint64_t five = tsum_power_of_five(abs(exponent));
    /* 10^e is 5^e * 2^e. A dividend of 63 bits more than the divisor leaves a quotient of 63 or
     * 64, which is enough to round and takes one machine division. */
    tsum_wide value = {magnitude, exponent, negative, false};
    if (exponent >= 0) {
        value.magnitude *= five;
    } else {
        int shift = 63 + tsum_leading_zeros(magnitude) - tsum_leading_zeros(five);
        value.magnitude <<= shift;
        value.exponent -= shift;
        value = tsum_divide(value, five);
    }
    return tsum_widen(tsum_encode(value, tsum_format_of(type)), type);
}
