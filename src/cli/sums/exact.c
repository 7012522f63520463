#include "cli/sums/exact.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/message.h"

static void trim(tsum_exact *x) {
    while (x->count && x->limbs[x->count - 1] == 0) x->count--;
}

static void multiply_add(tsum_exact *x, uint64_t factor, tsum_u128 addend) {
    tsum_u128 carry = addend;
    for (int i = 0; i < x->count; i++) {
        tsum_u128 product = (tsum_u128)x->limbs[i] * factor + (uint64_t)carry;
        x->limbs[i] = (uint64_t)product;
        carry = (product >> 64) + (carry >> 64);
    }
    for (; carry; carry >>= 64) {
        x->limbs = tsum_reallocate(x->limbs, (size_t)(x->count + 1) * sizeof *x->limbs);
        x->limbs[x->count++] = (uint64_t)carry;
    }
    trim(x);
}

void tsum_exact_multiply(tsum_exact *x, uint64_t factor) { multiply_add(x, factor, 0); }

/* Returns the remainder. */
static uint64_t divide(tsum_exact *x, uint64_t divisor) {
    uint64_t remainder = 0;
    for (int i = x->count - 1; i >= 0; i--) {
        tsum_u128 dividend = (tsum_u128)remainder << 64 | x->limbs[i];
        x->limbs[i] = (uint64_t)(dividend / divisor);
        remainder = (uint64_t)dividend - x->limbs[i] * divisor;
    }
    trim(x);
    return remainder;
}

/* As much of 2^*twos * 5^*fives as one limb holds, which is taken off the positive exponents. */
static uint64_t take_factor(int *twos, int *fives) {
    int power = (int)tsum_max(tsum_min(*fives, TSUM_MAX_POWER_OF_FIVE), 0);
    uint64_t factor = tsum_power_of_five(power);
    int shift = (int)tsum_max(tsum_min(*twos, tsum_leading_zeros(factor)), 0);
    *fives -= power;
    *twos -= shift;
    return factor << shift;
}

bool tsum_exact_rescale(tsum_exact *x, int twos, int fives) {
    int up[] = {x->twos - twos, x->fives - fives};
    int down[] = {-up[0], -up[1]};
    bool dropped = false;
    while (up[0] > 0 || up[1] > 0) tsum_exact_multiply(x, take_factor(&up[0], &up[1]));
    while (down[0] > 0 || down[1] > 0) dropped |= divide(x, take_factor(&down[0], &down[1])) != 0;
    x->twos = twos;
    x->fives = fives;
    return dropped;
}

static bool is_less(const tsum_exact *x, const tsum_exact *y) {
    if (x->count != y->count) return x->count < y->count;
    for (int i = x->count - 1; i >= 0; i--)
        if (x->limbs[i] != y->limbs[i]) return x->limbs[i] < y->limbs[i];
    return false;
}

void tsum_exact_subtract(tsum_exact *x, tsum_exact *y) {
    int twos = (int)tsum_min(x->twos, y->twos);
    int fives = (int)tsum_min(x->fives, y->fives);
    (void)tsum_exact_rescale(x, twos, fives);
    (void)tsum_exact_rescale(y, twos, fives);
    bool negative = is_less(x, y);
    tsum_exact smaller = negative ? *x : *y;
    if (negative) *x = *y;
    x->negative = negative;
    bool borrow = false;
    for (int i = 0; i < x->count; i++) {
        tsum_u128 taken = (tsum_u128)(i < smaller.count ? smaller.limbs[i] : 0) + borrow;
        borrow = x->limbs[i] < taken;
        x->limbs[i] -= (uint64_t)taken;
    }
    trim(x);
    free(smaller.limbs);
}

/* Horner's rule, over the positive bins and the negative ones apart. Empty bins share a step. */
tsum_exact tsum_exact_of(const tsum_bins *bins, bool decimal) {
    uint64_t radix = decimal ? 10 : 1 << TSUM_RADIX_BITS;
    tsum_exact plus = {.twos = bins->lowest * (decimal ? 1 : TSUM_RADIX_BITS),
                       .fives = decimal ? bins->lowest : 0};
    tsum_exact minus = plus;
    uint64_t factor = 1;
    for (int i = bins->count - 1; i >= 0; i--) {
        tsum_i128 bin = tsum_bin_at(bins, i);
        factor *= radix;
        if (bin == 0 && i > 0 && factor >> (64 - TSUM_RADIX_BITS) == 0) continue;
        multiply_add(&plus, factor, bin > 0 ? (tsum_u128)bin : 0);
        multiply_add(&minus, factor, bin < 0 ? (tsum_u128)-bin : 0);
        factor = 1;
    }
    tsum_exact_subtract(&plus, &minus);
    return plus;
}

tsum_exact tsum_exact_product(const tsum_exact *x, const tsum_exact *y) {
    int count = x->count + y->count;
    tsum_exact product = {tsum_allocate((size_t)count + 1, sizeof(uint64_t)), count,
                          x->negative != y->negative, x->twos + y->twos, x->fives + y->fives};
    for (int i = 0; i < x->count; i++) {
        tsum_u128 carry = 0;
        for (int j = 0; j < y->count; j++) {
            carry += (tsum_u128)x->limbs[i] * y->limbs[j] + product.limbs[i + j];
            product.limbs[i + j] = (uint64_t)carry;
            carry >>= 64;
        }
        product.limbs[i + y->count] = (uint64_t)carry;
    }
    trim(&product);
    return product;
}

tsum_u128 tsum_exact_low_bits(const tsum_exact *x) {
    return (x->count > 1 ? (tsum_u128)x->limbs[1] << 64 : 0) | (x->count ? x->limbs[0] : 0);
}

/* The estimate of the quotient's bits is at most one too high, and an even exponent costs up to a
 * factor of 100. So the magnitude lies between 2^119 and 2^128, and its root has 18 digits.
 * Rounding down at each division is the same as rounding down once. */
tsum_wide tsum_exact_quotient(tsum_exact *x, uint64_t a, uint64_t b, bool decimal) {
    double bits = 64 * x->count - tsum_leading_zeros(x->limbs[x->count - 1]) + x->twos +
                  x->fives * log2(5) - log2((double)a * (double)b);
    int exponent = 2 * (int)ceil((bits - 127) / (2 * (decimal ? log2(10) : 1)));
    bool sticky = tsum_exact_rescale(x, exponent, decimal ? exponent : 0);
    sticky |= divide(x, a) != 0;
    sticky |= divide(x, b) != 0;
    return (tsum_wide){tsum_exact_low_bits(x), exponent, x->negative, sticky};
}

tsum_digits tsum_bins_digits(const tsum_bins *bins, bool decimal) {
    tsum_exact x = tsum_exact_of(bins, decimal);
    int exponent = (int)tsum_min(x.twos, x.fives);
    (void)tsum_exact_rescale(&x, exponent, exponent);
    int room = x.count * (TSUM_U64_DIGITS + 1) + 1;
    tsum_digits number = {tsum_allocate((size_t)room, 1), 0, exponent, x.negative};
    while (x.count) {
        uint64_t part = divide(&x, TSUM_U64_POWER_OF_TEN);
        for (int i = 0; i < TSUM_U64_DIGITS && (part || x.count); i++, part /= 10)
            number.digits[room - ++number.count] = (char)('0' + part % 10);
    }
    free(x.limbs);
    memmove(number.digits, number.digits + room - number.count, (size_t)number.count);
    tsum_digits_trim(&number);
    return number;
}
