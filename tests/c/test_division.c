/* Long division, against dividends that are built from a known quotient and remainder. */
#include "exact/division.h"
#include "random.h"

enum { MOST_DIGITS = 8, QUOTIENT_DIGITS = 4, BELOW = 3, ROOM = 32 };

/* Guesses go wrong where digits are nearly all zeros or all ones. */
static uint32_t random_digit(void) {
    static const uint32_t edges[] = {0, 1, INT32_MAX, 1U << 31, UINT32_MAX - 1, UINT32_MAX};
    return one_in(2) ? PICK(edges) : (uint32_t)random_bits() >> (one_in(2) ? 0 : random_below(32));
}

static tsum_number number_of(uint32_t *room, const tsum_i128 *columns, int count, int exponent,
                             int sign) {
    tsum_number n = tsum_number_start((tsum_room){room, 1}, exponent);
    for (int i = 0; i < count; i++) tsum_number_push(&n, sign * columns[i]);
    tsum_number_settle(&n);
    return n;
}

static void test_one_division(void) {
    tsum_i128 divisor[MOST_DIGITS] = {0};
    const int count = 1 + random_below(MOST_DIGITS);
    for (int i = 0; i < count; i++) divisor[i] = random_digit();
    divisor[count - 1] += !divisor[count - 1];

    /* divisor * (quotient, and perhaps a little more), where the quotient has all its 128 bits. */
    tsum_i128 dividend[BELOW + MOST_DIGITS + QUOTIENT_DIGITS] = {0};
    tsum_u128 quotient = 0;
    const int shift = random_below(32);
    const int excess = random_below(4);
    for (int k = QUOTIENT_DIGITS - 1; k >= 0; k--) {
        uint32_t digit = random_digit() | (k == QUOTIENT_DIGITS - 1 ? 1U << 31 : 0);
        quotient = quotient << 32 | digit;
        for (int i = 0; i < count; i++) dividend[BELOW + k + i] += divisor[i] * digit << shift;
    }
    if (excess == 1) dividend[random_below(BELOW)] += 1;
    for (int i = 0; excess == 2 && i < count; i++)
        dividend[BELOW - 1 + i] += divisor[i] << (31 + shift);

    uint32_t rooms[3][ROOM];
    const int sign = one_in(2) ? 1 : -1;
    tsum_number a = number_of(rooms[0], dividend, COUNT_OF(dividend), -32 * BELOW - shift, sign);
    tsum_number b = number_of(rooms[1], divisor, count, 0, -1);
    const int bits = one_in(2) ? 128 : 10 + random_below(46);
    tsum_wide got = tsum_number_divide((tsum_room){rooms[2], 1}, &a, &b, bits);
    CHECK(got.exponent >= 0 && got.exponent <= 128 - bits && got.negative == (sign > 0));
    CHECK(got.magnitude == quotient >> got.exponent);
    CHECK(got.sticky == (excess == 1 || excess == 2 || got.magnitude << got.exponent != quotient));
}

int main(void) {
    for (int i = 0; i < 500000; i++) test_one_division();
    return 0;
}
