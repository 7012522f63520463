/* Variances and weighted means at and beside ties, where random data never comes. */
#ifndef TESTS_RATIO_TIES_H
#define TESTS_RATIO_TIES_H

#include "random.h"
#include "ratio_oracle.h"

enum { MAX_TERMS = 12 };

typedef struct {
    double x[MAX_TERMS];
    double weights[MAX_TERMS];
    int64_t count;
} sample;

/* The test defines it. Returns the result's bits. */
static uint64_t ratio_somewhere(const sample *s, truesum_op op, truesum_type type);

static inline number number_of(const double *at) { return number_at(at, TRUESUM_F64, 0); }

static inline void check(const sample *s, truesum_op op, truesum_type type) {
    const double *y = op == TRUESUM_AVERAGE ? s->weights : NULL;
    oracle totals[2] = {{.count = 0}};
    for (int i = 0; i < s->count; i++) {
        oracle_add_product(&totals[!y], number_of(&s->x[i]), number_of(y ? &y[i] : &s->x[i]));
        oracle_add(&totals[!!y], number_of(y ? &y[i] : &s->x[i]));
    }
    uint64_t bits = ratio_somewhere(s, op, type);
    CHECK(oracle_accepts_ratio(&totals[0], &totals[1], op, 0, &bits, type));
}

/* 0, or of either sign and from 2^-range to 1. */
static inline double nudge(int range) {
    return one_in(3) ? 0 : ldexp(one_in(2) ? 1 : -1, -random_below(range));
}

static inline double random_significand(int bits) {
    return ldexp((double)(random_bits() >> (64 - bits) | 1ULL << (bits - 1)), 1 - bits);
}

static inline void add(sample *s, double x, double weight) {
    s->x[s->count] = x;
    s->weights[s->count++] = weight;
}

/* Two neighbouring floats share each weight, so their mean is a tie whatever the weights are. */
static inline void test_mean_at_a_tie(truesum_type type) {
    const int bits = TYPES[type].fraction_bits;
    const double lower = random_significand(bits + 1);
    const int range = one_in(2) ? 200 : 1000;
    sample s = {.count = 0};
    for (int pairs = 1 + random_below(4); pairs > 0; pairs--) {
        double weight = (s.count ? nudge(range) : 1) * (one_in(2) ? 1 : random_significand(53));
        add(&s, lower, weight);
        add(&s, lower + ldexp(1, -bits), weight);
    }
    add(&s, nudge(range), nudge(range) * 0x1p-60);
    add(&s, nudge(range), 0);
    check(&s, TRUESUM_AVERAGE, type);
}

/* The weights cancel down to bits that no interval holds. */
static inline void test_weights_that_cancel(truesum_type type) {
    sample s = {.count = 0};
    const double weights[] = {1, 0x1p-60 * nudge(20), 0x1p-130 * nudge(20)};
    const double x = random_significand(1 + random_below(53));
    for (int i = 0; i < 3; i++) add(&s, x, weights[i]);
    for (int i = 0; i < 2; i++) add(&s, x, -weights[i]);
    add(&s, nudge(100), 0x1p-130 * nudge(20));
    check(&s, TRUESUM_AVERAGE, type);
}

/* Of offset + d and offset - d, the deviation is d and the variance d^2. Either may be a tie. */
static inline void test_spread_at_a_tie(truesum_type type) {
    const int bits = TYPES[type].fraction_bits + 2;
    const bool is_root = one_in(2) && bits <= 53;
    const double d = random_significand(is_root ? bits : (bits + 1) / 2);
    const double offset = one_in(2) ? d : ldexp(random_significand(53), random_below(54));
    sample s = {.count = 0};
    for (int pairs = 1 + random_below(6); pairs > 0; pairs--) {
        add(&s, offset + d, 0);
        add(&s, offset - d + 0x1p-60 * nudge(1000), 0);
    }
    check(&s, is_root ? TRUESUM_STD : TRUESUM_VAR, type);
}

/* The squares use up all the bits that an interval has. */
static inline void test_nearly_constant(truesum_type type) {
    const double offset = ldexp(random_significand(53), 52);
    sample s = {.count = 0};
    for (int i = 2 + random_below(MAX_TERMS - 1); i > 0; i--) add(&s, offset + one_in(4), 0);
    check(&s, one_in(2) ? TRUESUM_STD : TRUESUM_VAR, type);
}

/* A variance's squares leave a double's range at either end, perhaps only for some of its terms.
 * The result may be subnormal, or overflow. */
static inline void test_spread_of_any_size(void) {
    static const int edges[] = {-1074, -1022, -537, -511, -400, 440, 512, 1023};
    const int top = (int)fmin(PICK(edges) + random_below(60) - 30, 1022);
    const int bits = 1 + random_below(53);
    const double offset = one_in(3) ? ldexp(random_significand(53), top) : 0;
    sample s = {.count = 0};
    for (int i = 2 + random_below(MAX_TERMS - 1); i > 0; i--)
        add(&s, offset + ldexp(random_significand(bits), top) * nudge(one_in(3) ? 1000 : 8), 0);
    check(&s, one_in(2) ? TRUESUM_STD : TRUESUM_VAR, one_in(8) ? TRUESUM_F32 : TRUESUM_F64);
}

/* The variance of 2d and 0 is d^2, which may be a tie. A term that scaling would lose breaks it. */
static inline void test_huge_spread_at_a_tie(void) {
    sample s = {.count = 0};
    add(&s, ldexp(random_significand(27), 430 + random_below(83)), 0);
    add(&s, 0x1p-300 * nudge(770), 0);
    check(&s, TRUESUM_VAR, TRUESUM_F64);
}

static inline void test_ratio_ties(int rounds) {
    for (int i = 0; i < rounds; i++) {
        truesum_type type = TRUESUM_F16 + i % 4;
        test_mean_at_a_tie(type);
        test_weights_that_cancel(type);
        test_spread_at_a_tie(type);
        test_nearly_constant(type);
        test_spread_of_any_size();
        test_spread_of_any_size();
        test_huge_spread_at_a_tie();
    }
}

#endif
