#include "core/ratio.h"

__extension__ typedef __int128 i128;

enum {
    /* A word that is not carried reaches one digit higher, and the sign takes another. */
    TOTAL_DIGITS = TSUM_DIGITS + 3,
    MAX_DIGITS = 2 * TOTAL_DIGITS + 2, /* of a square */
    QUOTIENT_DIGITS = TSUM_LEADING_DIGITS + 1
};

/* +-(the sum of digits[i] * 2^(32 i + exponent)). The highest digit is not 0. */
typedef struct {
    uint32_t digits[MAX_DIGITS];
    int count;
    int exponent;
    bool negative;
    i128 carry; /* while it is being built */
} number;

static void start(number *n, int exponent) {
    n->count = 0;
    n->exponent = exponent;
    n->carry = 0;
}

static void push(number *n, i128 column) {
    n->carry += column;
    n->digits[n->count++] = (uint32_t)n->carry;
    n->carry >>= TSUM_DIGIT_BITS;
}

/* From two's complement to a sign and a magnitude. */
static void settle(number *n) {
    while (n->carry != 0 && n->carry != -1) push(n, 0);
    n->negative = n->carry < 0;
    if (n->negative) {
        push(n, 0);
        int count = n->count;
        start(n, n->exponent);
        while (n->count < count) push(n, -(i128)n->digits[n->count]);
    }
    while (n->count && !n->digits[n->count - 1]) n->count--;
}

static void read_total(number *n, tsum_digits total) {
    int begin = 0;
    while (total.count > 0 && !total.words[total.count - 1]) total.count--;
    while (begin < total.count && !total.words[begin]) begin++;
    start(n, tsum_digit_exponent(total.first_index + begin));
    for (int i = begin; i < total.count; i++) push(n, total.words[i]);
    settle(n);
}

static uint32_t digit_at(const number *n, int index) {
    return index >= 0 && index < n->count ? n->digits[index] : 0;
}

/* count * squares - sum^2. A column is below 2^(32 + 63 + 31) + 2^(64 + 8), so it fits. */
static void find_spread(number *spread, const number *sum, const number *squares, int64_t count) {
    int gap = squares->exponent - 2 * sum->exponent;
    int sum_at = gap < 0 ? (int)tsum_ceil_div(-gap, TSUM_DIGIT_BITS) : 0;
    gap += sum_at * TSUM_DIGIT_BITS;
    int squares_at = gap / TSUM_DIGIT_BITS;
    i128 factor = ((i128)count << gap % TSUM_DIGIT_BITS) * (squares->negative ? -1 : 1);
    start(spread, 2 * sum->exponent - sum_at * TSUM_DIGIT_BITS);
    for (int k = 0; k < squares_at + squares->count || k < sum_at + 2 * sum->count; k++) {
        i128 column = factor * digit_at(squares, k - squares_at);
        for (int i = 0; i < sum->count; i++)
            column -= (uint64_t)sum->digits[i] * digit_at(sum, k - sum_at - i);
        push(spread, column);
    }
    settle(spread);
}

/* `rest` has one digit more than the divisor. */
static bool reaches(const uint32_t *rest, const number *divisor) {
    int i = divisor->count;
    while (i > 0 && rest[i] == digit_at(divisor, i)) i--;
    return rest[i] >= digit_at(divisor, i);
}

static void take_away(uint32_t *rest, const number *divisor, uint32_t times) {
    i128 borrow = 0;
    for (int i = 0; i <= divisor->count; i++) {
        borrow += (i128)rest[i] - (uint64_t)times * digit_at(divisor, i);
        rest[i] = (uint32_t)borrow;
        borrow >>= TSUM_DIGIT_BITS;
    }
}

/* One step of long division. The guess from the leading digits is never too large. */
static uint32_t next_digit(uint32_t *rest, const number *divisor) {
    enum { GUESS_DIGITS = 3 };
    tsum_u128 above = 0;
    tsum_u128 below = 0;
    for (int i = divisor->count; i >= divisor->count - GUESS_DIGITS; i--) {
        above = above << TSUM_DIGIT_BITS | (i < 0 ? 0 : rest[i]);
        below = below << TSUM_DIGIT_BITS | digit_at(divisor, i);
    }
    uint32_t digit = (uint32_t)(above / (below + 1));
    take_away(rest, divisor, digit);
    for (; reaches(rest, divisor); digit++) take_away(rest, divisor, 1);
    return digit;
}

/* The dividend is cut or padded so that the quotient is above 2^128. A digit below that records
 * whether anything was left over, and lies under the bits that are kept. */
static tsum_wide divide(const number *dividend, const number *divisor) {
    uint32_t rest[TOTAL_DIGITS + QUOTIENT_DIGITS] = {0};
    int64_t words[1 + QUOTIENT_DIGITS] = {0};
    int length = divisor->count + QUOTIENT_DIGITS;
    int dropped = dividend->count - (length - 1);
    for (int i = 0; i < length; i++) rest[i] = digit_at(dividend, dropped + i);
    for (int i = QUOTIENT_DIGITS; i > 0; i--) words[i] = next_digit(rest + i - 1, divisor);
    for (int i = 0; i < dropped; i++) words[0] |= dividend->digits[i] != 0;
    for (int i = 0; i < divisor->count; i++) words[0] |= rest[i] != 0;

    tsum_wide quotient = tsum_leading_bits(words, 0, 1 + QUOTIENT_DIGITS);
    quotient.exponent += dividend->exponent - divisor->exponent + (dropped - 1) * TSUM_DIGIT_BITS -
                         tsum_digit_exponent(0);
    quotient.negative = dividend->negative != divisor->negative;
    return quotient;
}

static uint64_t round_variance(tsum_digits values, tsum_digits squares, int64_t correction,
                               tsum_finish finish) {
    const uint64_t nan = tsum_nan_bits(tsum_format_of(finish.type));
    const int64_t count = values.tally.count;
    if (values.tally.specials || squares.tally.specials) return nan;
    if (count <= correction || count != squares.tally.count) return nan;
    number a, b, spread;
    read_total(&a, values);
    read_total(&b, squares);
    if (!a.count) a.exponent = b.exponent / 2;
    find_spread(&spread, &a, &b, count);
    if (spread.negative) return nan; /* the squares are not those of the values */
    start(&b, 0);
    push(&b, (i128)count * (count - correction));
    settle(&b);
    return tsum_round(divide(&spread, &b), (tsum_tally){0}, finish);
}

static uint64_t round_quotient(tsum_digits first, tsum_digits second, tsum_finish finish) {
    const uint64_t nan = tsum_nan_bits(tsum_format_of(finish.type));
    if (second.tally.specials)
        return first.tally.specials || tsum_deciding_special(second.tally.specials) == TSUM_NAN
                   ? nan
                   : 0;
    number dividend, divisor;
    read_total(&divisor, second);
    if (!divisor.count) return nan;
    read_total(&dividend, first);
    if (divisor.negative) first.tally.specials = tsum_negate_specials(first.tally.specials);
    return tsum_round(divide(&dividend, &divisor), first.tally, finish);
}

uint64_t tsum_round_ratio(tsum_ratio ratio, tsum_digits first, tsum_digits second,
                          int64_t correction, tsum_finish finish) {
    return ratio == TSUM_VARIANCE ? round_variance(first, second, correction, finish)
                                  : round_quotient(first, second, finish);
}
