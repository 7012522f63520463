/* Rounds a total, and writes it as text. */
#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/message.h"
#include "cli/output/output.h"

/* Where a rounded number takes an exponent, as in Python. */
enum { MIN_PLAIN_PLACE = -4, MAX_PLAIN_PLACE = 15 };

enum { FLOAT_TEXT_BYTES = DBL_DECIMAL_DIG + sizeof ".e-324" };

static int leading_place(tsum_digits number) { return number.exponent + number.count - 1; }

static void write_plain(tsum_buffer *out, tsum_digits number) {
    int top = leading_place(number);
    if (number.negative) tsum_append_byte(out, '-');
    for (int place = top > 0 ? top : 0; place >= 0 || place >= number.exponent; place--) {
        if (place == -1) tsum_append_byte(out, '.');
        bool written = place <= top && place >= number.exponent;
        tsum_append_byte(out, written ? number.digits[top - place] : '0');
    }
}

/* 1e+22 is written out with zeros only if they are its true digits, and not mere filler. */
static void write_rounded(tsum_buffer *out, tsum_digits number, bool zeros_are_true) {
    int top = leading_place(number);
    if (top >= MIN_PLAIN_PLACE &&
        (number.exponent <= 0 || (zeros_are_true && top <= MAX_PLAIN_PLACE))) {
        write_plain(out, number);
        return;
    }
    number.exponent -= top;
    write_plain(out, number);
    tsum_append_format(out, "e%+03d", top);
}

/* |value| to `count` digits, in `text`. */
static tsum_digits nearby_digits(double value, int count, int rounding,
                                 char text[FLOAT_TEXT_BYTES]) {
    (void)fesetround(rounding);
    (void)snprintf(text, FLOAT_TEXT_BYTES, "%#.*e", count - 1, fabs(value));
    (void)fesetround(FE_TONEAREST);
    int top = (int)strtol(text + count + 2, NULL, 10);
    text[1] = text[0]; /* over the point */
    return (tsum_digits){text + 1, count, top - count + 1, signbit(value) != 0};
}

/* Whether some `count` digits read back as the value. At a power of two the gap to the next float
 * up is twice the gap down, so digits rounded up may read back when the nearest do not. */
static bool find_digits(double value, truesum_type type, int count, char text[FLOAT_TEXT_BYTES],
                        tsum_digits *number) {
    *number = nearby_digits(value, count, FE_TONEAREST, text);
    if (tsum_digits_to_float(*number, type) == value) return true;
    *number = nearby_digits(value, count, FE_UPWARD, text);
    return tsum_digits_to_float(*number, type) == value;
}

/* If some digits read back then so do more, so the fewest can be found by halving. */
static void write_shortest(tsum_buffer *out, double value, truesum_type type) {
    char text[FLOAT_TEXT_BYTES];
    tsum_digits number;
    int enough = DBL_DECIMAL_DIG;
    for (int too_few = 0; enough - too_few > 1;) {
        int count = (too_few + enough) / 2;
        *(find_digits(value, type, count, text, &number) ? &enough : &too_few) = count;
    }
    (void)find_digits(value, type, enough, text, &number);
    write_rounded(out, number, tsum_digits_to_float(number, TRUESUM_F64) == value);
}

static void write_float(tsum_buffer *out, double value, truesum_type type, bool hex) {
    if (isnan(value))
        tsum_append_text(out, "nan");
    else if (isinf(value))
        tsum_append_text(out, value < 0 ? "-inf" : "inf");
    else if (hex)
        tsum_append_format(out, "%a", value);
    else
        write_shortest(out, value, type);
}

/* n Σx² − (Σx)² */
static tsum_exact spread_of(const tsum_subtotal *total) {
    tsum_exact sum = tsum_exact_part(total, 0);
    tsum_exact square = tsum_exact_product(&sum, &sum);
    tsum_exact spread = tsum_exact_part(total, 1);
    tsum_exact_multiply(&spread, (uint64_t)total->count);
    tsum_exact_subtract(&spread, &square);
    free(sum.limbs);
    return spread;
}

/* A finite result, ready for its one rounding: to decimal digits, or else to a float. */
static tsum_wide evaluate(const tsum_subtotal *total, int part, const tsum_settings *settings,
                          bool decimal) {
    bool is_spread = tsum_is_spread(settings);
    tsum_exact top = is_spread ? spread_of(total) : tsum_exact_part(total, part);
    int64_t count = is_spread || settings->op == TSUM_OP_MEAN ? total->count : 1;
    int64_t freedom = is_spread ? count - settings->correction : 1;
    tsum_wide value = {0};
    if (top.count) value = tsum_exact_quotient(&top, (uint64_t)count, (uint64_t)freedom, decimal);
    free(top.limbs);
    return settings->op == TSUM_OP_NORM || settings->op == TSUM_OP_STD ? tsum_root(value) : value;
}

/* The result if it is NaN or infinite, or else 0. */
static double special_result(const tsum_subtotal *total, int part, const tsum_settings *settings) {
    unsigned special = tsum_deciding_special(total->specials[part]);
    bool is_spread = tsum_is_spread(settings);
    bool divides = is_spread || settings->op == TSUM_OP_MEAN;
    if (special == TSUM_NAN || (special && is_spread) ||
        (divides && total->count <= settings->correction))
        return NAN;
    return !special ? 0 : special == TSUM_PLUS_INF ? INFINITY : -INFINITY;
}

static double float_result(const tsum_subtotal *total, int part, const tsum_settings *settings,
                           truesum_type type) {
    double result = special_result(total, part, settings);
    tsum_wide value = result == 0 ? evaluate(total, part, settings, false) : (tsum_wide){0};
    if (value.magnitude) result = tsum_widen(tsum_encode(value, tsum_format_of(type)), type);
    /* Only a saved sum can claim that its squares add up to less than zero. */
    return settings->op == TSUM_OP_NORM && signbit(result) ? NAN : result;
}

static void write_decimal(tsum_buffer *out, const tsum_subtotal *total,
                          const tsum_settings *settings) {
    double special = special_result(total, 0, settings);
    if (special != 0) {
        write_float(out, special, TRUESUM_F64, false);
    } else if (settings->op == TSUM_OP_SUM) {
        tsum_digits number = tsum_bins_digits(total->parts, true);
        write_plain(out, number);
        free(number.digits);
    } else {
        char room[DBL_DECIMAL_DIG + 2];
        write_rounded(out, tsum_round_to_digits(evaluate(total, 0, settings, true), room), true);
    }
}

static void write_complex(tsum_buffer *out, const tsum_subtotal *total,
                          const tsum_settings *settings, truesum_type type) {
    for (int part = 0; part < 2; part++) {
        double value = float_result(total, part, settings, tsum_part_type(type));
        if (part == 1 && (isnan(value) || !signbit(value))) tsum_append_byte(out, '+');
        write_float(out, value, tsum_part_type(type), settings->hex);
    }
    tsum_append_byte(out, 'j');
}

/* The sum of under 2^63 integers of 64 bits has under 128. */
static tsum_i128 integer_sum(const tsum_subtotal *total) {
    tsum_exact sum = tsum_exact_part(total, 0);
    (void)tsum_exact_rescale(&sum, 0, 0);
    tsum_i128 size = (tsum_i128)tsum_exact_low_bits(&sum);
    free(sum.limbs);
    return sum.negative ? -size : size;
}

static tsum_i128 wrap(tsum_i128 sum, truesum_type type) {
    int spare = 128 - 8 * tsum_type_size(type);
    tsum_u128 top = (tsum_u128)sum << spare;
    return tsum_is_signed_integer(type) ? (tsum_i128)top >> spare : (tsum_i128)(top >> spare);
}

static void write_integer(tsum_buffer *out, tsum_i128 value) {
    tsum_append_format(out, "%s%" PRIu64, value < 0 ? "-" : "",
                       (uint64_t)(value < 0 ? -value : value));
}

/* 0 means a decimal. */
static truesum_type result_type(const tsum_subtotal *total, const tsum_settings *settings) {
    truesum_type type = total->type;
    if (settings->op == TSUM_OP_NORM) type = tsum_part_type(type);
    if (tsum_is_complex(type) && settings->dtype == TRUESUM_F32) return TRUESUM_C64;
    if (tsum_is_complex(type) && settings->dtype == TRUESUM_F64) return TRUESUM_C128;
    if (settings->dtype) return settings->dtype;
    if (type && !tsum_is_integer(type)) return type;
    if (settings->hex || (type && settings->op != TSUM_OP_SUM)) return TRUESUM_F64;
    if (!type) return type;
    return tsum_is_signed_integer(type) || type == TRUESUM_BOOL ? TRUESUM_I64 : TRUESUM_U64;
}

bool tsum_check_result(const tsum_subtotal *total, const tsum_settings *settings) {
    if (!total->type && !total->count) return true; /* zero has every type */
    truesum_type type = result_type(total, settings);
    bool is_complex = tsum_is_complex(total->type) && settings->op != TSUM_OP_NORM;
    if (is_complex != tsum_is_complex(type) ||
        (tsum_is_integer(type) && !tsum_is_integer(total->type)))
        return TSUM_MISUSE("this result of %s input cannot be given as --dtype %s",
                           total->type ? tsum_type_name(total->type) : "text",
                           tsum_type_name(type));
    /* The sum wraps, as the library's does, but not in silence. */
    if (tsum_is_integer(type) && wrap(integer_sum(total), type) != integer_sum(total))
        TSUM_NOTE("the sum wrapped around in %s; --dtype f64 gives %.17g", tsum_type_name(type),
                  float_result(total, 0, settings, TRUESUM_F64));
    return true;
}

const char *tsum_result_type_name(const tsum_subtotal *total, const tsum_settings *settings) {
    truesum_type type = result_type(total, settings);
    return type ? tsum_type_name(type) : "decimal";
}

void tsum_write_result(tsum_buffer *out, const tsum_subtotal *total,
                       const tsum_settings *settings) {
    truesum_type type = result_type(total, settings);
    if (!type)
        write_decimal(out, total, settings);
    else if (tsum_is_complex(type))
        write_complex(out, total, settings, type);
    else if (tsum_is_integer(type))
        write_integer(out, wrap(integer_sum(total), type));
    else
        write_float(out, float_result(total, 0, settings, type), type, settings->hex);
}
