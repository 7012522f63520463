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

static int leading_place(tsum_digits number) { return number.exponent + number.count - 1; }

static void write_plain(FILE *out, tsum_digits number) {
    int top = leading_place(number);
    if (number.negative) (void)fputc('-', out);
    for (int place = top > 0 ? top : 0; place >= 0 || place >= number.exponent; place--) {
        if (place == -1) (void)fputc('.', out);
        bool written = place <= top && place >= number.exponent;
        (void)fputc(written ? number.digits[top - place] : '0', out);
    }
}

/* 1e+22 is written out with zeros only if they are its true digits, and not mere filler. */
static void write_rounded(FILE *out, tsum_digits number, bool zeros_are_true) {
    int top = leading_place(number);
    if (top >= MIN_PLAIN_PLACE &&
        (number.exponent <= 0 || (zeros_are_true && top <= MAX_PLAIN_PLACE))) {
        write_plain(out, number);
        return;
    }
    number.exponent -= top;
    write_plain(out, number);
    (void)fprintf(out, "e%+03d", top);
}

/* |value| to `count` digits, in `text`. */
static tsum_digits nearby_digits(double value, int count, int rounding, char *text, size_t room) {
    (void)fesetround(rounding);
    (void)snprintf(text, room, "%#.*e", count - 1, fabs(value));
    (void)fesetround(FE_TONEAREST);
    int top = (int)strtol(text + count + 2, NULL, 10);
    text[1] = text[0]; /* over the point */
    return (tsum_digits){text + 1, count, top - count + 1, signbit(value) != 0};
}

/* Tries more and more digits until they read back as the value. At a power of two the gap to the
 * next float up is twice the gap down, so digits rounded up may read back when the nearest do not.
 */
static void write_shortest(FILE *out, double value, truesum_type type) {
    char text[DBL_DECIMAL_DIG + sizeof ".e-324"];
    for (int attempt = 0;; attempt++) {
        int rounding = attempt % 2 ? FE_UPWARD : FE_TONEAREST;
        tsum_digits number = nearby_digits(value, attempt / 2 + 1, rounding, text, sizeof text);
        if (number.count < DBL_DECIMAL_DIG && tsum_digits_to_float(number, type) != value) continue;
        write_rounded(out, number, tsum_digits_to_float(number, TRUESUM_F64) == value);
        return;
    }
}

static void write_float(FILE *out, double value, truesum_type type, bool hex) {
    if (isnan(value))
        (void)fputs("nan", out);
    else if (isinf(value))
        (void)fputs(value < 0 ? "-inf" : "inf", out);
    else if (hex)
        (void)fprintf(out, "%a", value);
    else
        write_shortest(out, value, type);
}

static double round_acc(const truesum_acc *acc, truesum_op op, truesum_type type) {
    uint64_t bits = 0;
    return truesum_acc_round(acc, op, type, &bits) == TRUESUM_OK ? tsum_widen(bits, type) : NAN;
}

static void write_decimal(FILE *out, const tsum_subtotal *total, const tsum_settings *settings,
                          truesum_type type) {
    bool mean = settings->op == TRUESUM_MEAN;
    double special =
        mean && !total->count ? NAN : round_acc(total->parts, TRUESUM_SUM, TRUESUM_F64);
    if (!isfinite(special)) {
        write_float(out, special, TRUESUM_F64, false);
        return;
    }
    tsum_digits sum = tsum_decimal_total(total->decimal);
    tsum_digits number = mean ? tsum_digits_divide(sum, total->count) : sum;
    if (type) {
        write_float(out, tsum_digits_to_float(number, type), type, settings->hex);
    } else if (mean) {
        tsum_digits_round(&number, DBL_DECIMAL_DIG);
        write_rounded(out, number, true);
    } else {
        write_plain(out, number);
    }
    if (mean) free(number.digits);
    free(sum.digits);
}

static void write_complex(FILE *out, const tsum_subtotal *total, const tsum_settings *settings,
                          truesum_type type) {
    for (int part = 0; part < 2; part++) {
        /* Real inputs among complex ones count in the mean of both parts. */
        truesum_acc acc = total->parts[part];
        acc.words[TRUESUM_ACC_COUNT] = total->count;
        double value = round_acc(&acc, settings->op, tsum_part_type(type));
        if (part == 1 && (isnan(value) || !signbit(value))) (void)fputc('+', out);
        write_float(out, value, tsum_part_type(type), settings->hex);
    }
    (void)fputc('j', out);
}

/* The sum wraps, as the library's does, but not in silence. */
static void write_integer(FILE *out, const truesum_acc *acc, truesum_type type) {
    /* The sum of under 2^63 integers of 64 bits has under 128, so these are all of its bits. */
    tsum_wide wide = tsum_leading_bits(acc->words, 0, TSUM_DIGITS);
    tsum_i128 exact = wide.magnitude ? (tsum_i128)(wide.magnitude >> -wide.exponent) : 0;
    if (wide.negative) exact = -exact;
    int spare = 128 - 8 * tsum_type_size(type);
    tsum_u128 top = (tsum_u128)exact << spare;
    tsum_i128 wrapped =
        tsum_is_signed_integer(type) ? (tsum_i128)top >> spare : (tsum_i128)(top >> spare);
    (void)fprintf(out, "%s%" PRIu64, wrapped < 0 ? "-" : "",
                  (uint64_t)(wrapped < 0 ? -wrapped : wrapped));
    if (wrapped != exact)
        TSUM_NOTE("the sum wrapped around in %s; --dtype f64 gives %.17g", tsum_type_name(type),
                  round_acc(acc, TRUESUM_SUM, TRUESUM_F64));
}

/* 0 means a decimal. */
static truesum_type result_type(const tsum_subtotal *total, const tsum_settings *settings) {
    truesum_type type = total->type;
    if (settings->op == TRUESUM_NORM) type = tsum_part_type(type);
    if (tsum_is_complex(type) && settings->dtype == TRUESUM_F32) return TRUESUM_C64;
    if (tsum_is_complex(type) && settings->dtype == TRUESUM_F64) return TRUESUM_C128;
    if (settings->dtype) return settings->dtype;
    if (type && !tsum_is_integer(type)) return type;
    if (settings->hex || (type && settings->op != TRUESUM_SUM)) return TRUESUM_F64;
    if (!type) return type;
    return tsum_is_signed_integer(type) || type == TRUESUM_BOOL ? TRUESUM_I64 : TRUESUM_U64;
}

bool tsum_make_result(const tsum_subtotal *total, const tsum_settings *settings,
                      tsum_result *result) {
    truesum_type type = result_type(total, settings);
    bool is_complex = tsum_is_complex(total->type) && settings->op != TRUESUM_NORM;
    if (is_complex != tsum_is_complex(type) ||
        (tsum_is_integer(type) && !tsum_is_integer(total->type)))
        return TSUM_MISUSE("this result of %s input cannot be given as --dtype %s",
                           total->type ? tsum_type_name(total->type) : "text",
                           tsum_type_name(type));
    *result =
        (tsum_result){NULL, type ? tsum_type_name(type) : "decimal", total->count, total->skipped};
    size_t size = 0;
    FILE *out = open_memstream(&result->value, &size);
    if (!out) return TSUM_REFUSE("out of memory");
    if (total->decimal)
        write_decimal(out, total, settings, type);
    else if (is_complex)
        write_complex(out, total, settings, type);
    else if (tsum_is_integer(type))
        write_integer(out, total->parts, type);
    else
        write_float(out, round_acc(total->parts, settings->op, type), type, settings->hex);
    return fclose(out) == 0 || TSUM_REFUSE("out of memory");
}
