/* Exact prefixes of one scan. Vectors take the terms apart and round the results, which leaves
 * little for the loop that must go term by term. */
#pragma once

#include "cpu/leaves/vector.h"
#include "cpu/scan/running.h"

/* Numbers in a running total's digits. Each is (high * 2^64 + low) times the unit of digit `at`. */
typedef struct {
    TSUM_ALIGNED uint64_t at[TSUM_RUNNING_TERMS];
    int64_t high[TSUM_RUNNING_TERMS];
    uint64_t low[TSUM_RUNNING_TERMS];
    int64_t below[TSUM_RUNNING_TERMS]; /* of a prefix, the first digit under those that is not 0 */
} digit_pairs;

SPECIALISED vu64 load_words(const void *from) { return (vu64)load(from); }
SPECIALISED vu64 is_negative_word(vu64 a) { return (vu64)((vi64)a < 0); }

/* Returns the terms that are not finite, which add nonsense. A subnormal has no hidden bit, and the
 * unit of field 1. */
SPECIALISED vi64 place_terms(digit_pairs *pairs, int first, vu64 bits) {
    vu64 sign = is_negative_word(bits);
    vu64 size = bits & INT64_MAX;
    vu64 binade = (vu64)max_u32((vu32)(size >> FRACTION_BITS), (vu32)((vu64){0} + 1)) - 1;
    vu64 whole = size - (binade << FRACTION_BITS);
    vu64 position = binade + (DBL_MIN_EXP - DBL_MANT_DIG - TSUM_RUNNING_UNIT);
    vu64 shift = position % TSUM_RUNNING_BITS;
    vu64 low = whole << shift;
    vu64 high = whole >> 1 >> (shift ^ (TSUM_RUNNING_BITS - 1));
    store(pairs->at + first, (vf64)(position / TSUM_RUNNING_BITS));
    store(pairs->low + first, (vf64)((low ^ sign) - sign));
    store(pairs->high + first, (vf64)((high ^ sign) - (sign & (vu64)(low == 0))));
    return (vi64)size >= (vi64)splat(INFINITY);
}

SPECIALISED uint64_t highest_mark(uint64_t marks) {
    return 63 ^ (unsigned)tsum_leading_zeros(marks);
}

/* Replaces each term by the leading digits of its prefix. */
SPECIALISED void run_through(digit_pairs *restrict pairs, tsum_running *restrict total, int count) {
    uint64_t marks = total->marks;
    for (int i = 0; i < count; i++) {
        marks =
            tsum_add_to_digits(total->digits, marks, pairs->at[i], pairs->high[i], pairs->low[i]);
        uint64_t at = highest_mark(marks >> 1 | 1);
        pairs->at[i] = at;
        pairs->high[i] = total->digits[at + 1];
        pairs->low[i] = (uint64_t)total->digits[at];
        pairs->below[i] = total->digits[highest_mark((marks & (((uint64_t)1 << at) - 1)) | 1)];
    }
    total->marks = marks;
}

enum { LEADING_BITS = 62 };

/* A magnitude of `leading` * 2^exponent, rounded to odd. */
typedef struct {
    vu64 leading;
    vi64 exponent;
} odd_magnitude;

/* Of a value below 2^32. */
SPECIALISED vu64 bit_length(vu64 value) {
    vf64 whole = splat(power_of_two(FRACTION_BITS));
    return ((vu64)((vf64)((value + value + 1) | (vu64)whole) - whole) >> FRACTION_BITS) -
           DOUBLE_BIAS;
}

/* A prefix's two digits are both signed, and make at least 2^63 - 1. All that lies under them is
 * less than their unit, and has the sign of `below`. Inverting the bits of a negative number that
 * is not whole gives the floor of its magnitude. */
SPECIALISED odd_magnitude magnitude_of_prefixes(const digit_pairs *pairs, int first) {
    enum { HALF = TSUM_RUNNING_BITS / 2 };
    vu64 high = load_words(pairs->high + first);
    vu64 low = load_words(pairs->low + first);
    vu64 lost = load_words(pairs->below + first);
    vu64 sign = is_negative_word(high);
    vu64 borrow = is_negative_word(lost) | (sign & (vu64)(lost == 0));
    high = (high + is_negative_word(low) + (borrow & (vu64)(low == 0))) ^ sign;
    low = (low + borrow) ^ sign;

    vu64 is_short = (vu64)(high >> HALF == 0);
    vu64 moved = ~is_short & HALF;
    lost |= ~is_short & low << HALF;
    low = low >> moved | (~is_short & high << HALF);
    high >>= moved;

    vu64 dropped = bit_length(high) + (TSUM_RUNNING_BITS - LEADING_BITS);
    vu64 kept = TSUM_RUNNING_BITS - dropped;
    lost |= low << kept;
    vu64 position = load_words(pairs->at + first) * TSUM_RUNNING_BITS + moved + dropped;
    return (odd_magnitude){high << kept | low >> dropped | (1 + (vu64)(lost == 0)),
                           (vi64)position + TSUM_RUNNING_UNIT};
}

/* To nearest, ties to even. The hidden bit adds the last 1 to the field, and a carry out of it may
 * reach infinity. */
SPECIALISED vu64 round_prefixes(const digit_pairs *pairs, int first, tsum_format format) {
    const int fraction_bits = format.precision - 1;
    odd_magnitude size = magnitude_of_prefixes(pairs, first);
    vi64 binade = size.exponent + (LEADING_BITS - 2 + tsum_bias(format)); /* 0 if just normal */
    vi64 is_subnormal = binade < 0;
    vu64 dropped = (vu64)(LEADING_BITS - format.precision - (binade & is_subnormal));
    dropped = (vu64)min_u32((vu32)dropped, (vu32)((vu64){0} + LEADING_BITS + 1));
    vu64 under_half = ((vu64){0} + INT64_MAX) >> (64 - dropped);
    vu64 kept = (size.leading + under_half + (size.leading >> dropped & 1)) >> dropped;
    vu64 bits = ((vu64)(binade & ~is_subnormal) << fraction_bits) + kept;
    bits = (vu64)choose(binade >= 2 * tsum_bias(format),
                        (vf64)((vu64){0} + tsum_infinity_bits(format)), (vf64)bits);
    return bits | (is_negative_word(load_words(pairs->high + first)) & tsum_sign_bit(format));
}

/* From the first term that is not finite, those alone decide. */
static void apply_specials(uint64_t *results, tsum_running *total, const uint64_t *terms, int count,
                           tsum_format format) {
    for (int i = 0; i < count; i++) {
        total->specials |= tsum_split_float(terms[i], tsum_format_of(TRUESUM_F64)).special;
        if (total->specials)
            results[i] = tsum_special_bits(tsum_deciding_special(total->specials), format);
    }
}

static void round_running(uint64_t *results, tsum_running *total, const uint64_t *terms, int count,
                          truesum_type type) {
    const tsum_format format = tsum_format_of(type);
    digit_pairs pairs;
    vi64 not_finite = {0};
    for (int i = 0; i < count; i += LANES) {
        vf64 bits = load_floats((const char *)(terms + i), count - i, TRUESUM_F64);
        not_finite |= place_terms(&pairs, i, (vu64)bits);
        store(pairs.below + i, splat(0));
    }
    run_through(&pairs, total, count);
    for (int i = 0; i < count; i += LANES)
        store(results + i, (vf64)round_prefixes(&pairs, i, format));
    if (total->specials || any(not_finite)) apply_specials(results, total, terms, count, format);
}
