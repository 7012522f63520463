#include "cli/decimal.h"

#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/message.h"

enum {
    I128_DIGITS = 39,
    /* A tie between two floats is a multiple of 2^-1075, so its decimals end by the 1075th place,
     * and no later digit can change how a number rounds. */
    LAST_DECIDING_PLACE = DBL_MIN_EXP - DBL_MANT_DIG - 1,
    MAX_POWER_OF_FIVE = 27 /* under 2^63 */
};

tsum_decimal *tsum_decimal_new(void) {
    tsum_decimal *sum = tsum_allocate(1, sizeof *sum);
    sum->lowest = sum->highest = TSUM_MAX_PLACE;
    return sum;
}

void tsum_decimal_add_digits(tsum_decimal *sum, tsum_digits number) {
    for (int first = 0; first < number.count; first += TSUM_U64_DIGITS) {
        int end = (int)tsum_min(first + TSUM_U64_DIGITS, number.count);
        uint64_t part = 0;
        for (int i = first; i < end; i++) part = part * 10 + (uint64_t)(number.digits[i] - '0');
        tsum_decimal_add(sum, part, number.exponent + number.count - end, number.negative);
    }
}

void tsum_decimal_merge(tsum_decimal *sum, const tsum_decimal *other) {
    for (int i = other->lowest; i <= other->highest; i++) sum->bins[i] += other->bins[i];
    if (other->lowest < sum->lowest) sum->lowest = other->lowest;
    if (other->highest > sum->highest) sum->highest = other->highest;
}

static void trim_zeros(tsum_digits *number) {
    int leading = 0;
    while (leading < number->count && number->digits[leading] == '0') leading++;
    number->count -= leading;
    memmove(number->digits, number->digits + leading, (size_t)number->count);
    for (; number->count && number->digits[number->count - 1] == '0'; number->count--)
        number->exponent++;
    if (number->count == 0) *number = (tsum_digits){.digits = number->digits};
}

/* Carries from bin to bin, to write the digits of the sum, or of its negative if out->negative.
 * Returns false if that number is below zero, and so the sign was the wrong guess. */
static bool carry_bins(const tsum_decimal *sum, const tsum_digits *out) {
    tsum_i128 carry = 0;
    for (int i = 0; i < out->count; i++) {
        int bin = sum->lowest + i;
        if (bin <= sum->highest) carry += out->negative ? -sum->bins[bin] : sum->bins[bin];
        int digit = (int)(carry % 10 + 10) % 10;
        out->digits[out->count - 1 - i] = (char)('0' + digit);
        carry = (carry - digit) / 10;
    }
    return carry == 0;
}

tsum_digits tsum_decimal_total(const tsum_decimal *sum) {
    int count = sum->highest - sum->lowest + 1 + I128_DIGITS;
    tsum_digits total = {tsum_allocate((size_t)count, 1), count, sum->lowest - TSUM_MAX_PLACE,
                         false};
    if (!carry_bins(sum, &total)) {
        total.negative = true;
        (void)carry_bins(sum, &total);
    }
    trim_zeros(&total);
    return total;
}

tsum_digits tsum_digits_divide(tsum_digits total, int64_t divisor) {
    int extra =
        (int)tsum_max(total.exponent - LAST_DECIDING_PLACE, TSUM_U64_DIGITS + DBL_DECIMAL_DIG + 1);
    int count = total.count + extra + 1;
    tsum_digits quotient = {tsum_allocate((size_t)count, 1), count, total.exponent - extra - 1,
                            total.negative};
    tsum_i128 remainder = 0;
    for (int i = 0; i < count - 1; i++) {
        remainder = remainder * 10 + (i < total.count ? total.digits[i] - '0' : 0);
        quotient.digits[i] = (char)('0' + remainder / divisor);
        remainder %= divisor;
    }
    /* A last digit of 1 records that the division did not end, so that this is not taken for a tie.
     */
    quotient.digits[count - 1] = remainder ? '1' : '0';
    trim_zeros(&quotient);
    return quotient;
}

void tsum_digits_round(tsum_digits *number, int significant) {
    trim_zeros(number);
    if (number->count <= significant) return;
    char *digits = number->digits;
    bool tie = digits[significant] == '5' && number->count == significant + 1;
    bool up = tie ? (digits[significant - 1] - '0') % 2 == 1 : digits[significant] >= '5';
    number->exponent += number->count - significant;
    number->count = significant;
    for (int i = significant - 1; up && i >= 0; i--) {
        up = digits[i] == '9';
        digits[i] = (char)(up ? '0' : digits[i] + 1);
    }
    if (up) {
        digits[0] = '1';
        number->exponent++;
    }
    trim_zeros(number);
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

static uint64_t power_of_five(int exponent) {
    static uint64_t powers[MAX_POWER_OF_FIVE + 1];
    if (!powers[0]) {
        powers[0] = 1;
        for (int i = 1; i <= MAX_POWER_OF_FIVE; i++) powers[i] = 5 * powers[i - 1];
    }
    return powers[exponent];
}

double tsum_decimal_to_float(uint64_t magnitude, int exponent, bool negative, truesum_type type) {
    if (magnitude == 0) return 0;
    if (abs(exponent) > MAX_POWER_OF_FIVE) {
        char text[sizeof "18446744073709551615e-2147483648"];
        (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", magnitude, exponent);
        return read_float(text, negative, type);
    }
    /* When both operands are exact, as for prices, one division is the one rounding. */
    uint64_t five = power_of_five(abs(exponent));
    tsum_format format = tsum_format_of(type);
    if (exponent <= 0 && (magnitude | five) >> format.precision == 0) {
        double top = (double)(int64_t)magnitude * (negative ? -1 : 1);
        double bottom = (double)(int64_t)five * (double)(1 << -exponent);
        return type == TRUESUM_F64 ? top / bottom : (float)top / (float)bottom;
    }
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
    return tsum_widen(tsum_encode(value, format), type);
}
