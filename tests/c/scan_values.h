/* Scans of values that chance never gives: ties, overflow, and starts beyond doubles. */
#ifndef TESTS_SCAN_VALUES_H
#define TESTS_SCAN_VALUES_H

#include <float.h>

#include "random.h"

enum { LENGTH = 1300, COPIES = 19 };

static const int LAST_AXIS = -1;
static double terms[LENGTH];

static inline truesum_view array_of(const void *data, truesum_type type, int ndim,
                                    const int64_t *shape, const int64_t *strides) {
    return (truesum_view){data, type, ndim, shape, strides, TRUESUM_CPU, 0, 0};
}

/* The test defines it. The views are of the host's memory. */
static void scan_somewhere(truesum_view x, const int *axis, const truesum_view *start,
                           truesum_view out);

/* Scans the terms alone, and copies of them as rows and as columns. */
static inline void check_terms(int64_t count, truesum_type type) {
    static char alone[LENGTH * sizeof(double)];
    static char copies[COPIES * sizeof alone];
    const int64_t size = TYPES[type].size;
    truesum_view x = array_of(terms, TRUESUM_F64, 1, &count, NULL);
    scan_somewhere(x, NULL, NULL, array_of(alone, type, 1, &count, NULL));
    oracle total = {.count = 0};
    for (int64_t i = 0; i < count; i++) {
        oracle_add(&total, number_at(&terms[i], TRUESUM_F64, 0));
        CHECK(oracle_accepts(&total, TRUESUM_SUM, alone + i * size, type));
    }
    static double laid[COPIES * LENGTH];
    const int64_t shape[] = {COPIES, count};
    const int64_t layouts[][2] = {{8 * count, 8}, {8, 8 * COPIES}};
    for (int k = 0; k < 2; k++) {
        const int64_t *strides = layouts[k];
        for (int64_t i = 0; i < COPIES * count; i++)
            laid[(i / count * strides[0] + i % count * strides[1]) / 8] = terms[i % count];
        scan_somewhere(array_of(laid, TRUESUM_F64, 2, shape, strides), &LAST_AXIS, NULL,
                       array_of(copies, type, 2, shape, NULL));
        for (int copy = 0; copy < COPIES; copy++)
            CHECK(memcmp(copies + copy * count * size, alone, (size_t)(count * size)) == 0);
    }
}

static inline double with_any_sign(double value) { return one_in(2) ? value : -value; }

/* Prefixes on a tie, and just either side of it. Up to `depth` other terms, of sizes far apart,
 * come and go meanwhile, which is more than any estimate holds. */
static inline void test_ties(truesum_type type, int depth, int least, int greatest) {
    double passing[8];
    int held = 0;
    terms[0] = with_any_sign(1.5);
    for (int i = 1; i < LENGTH; i++) {
        if (one_in(3))
            terms[i] = with_any_sign(ldexp(1, -TYPES[type].fraction_bits - 1));
        else if (held == depth || (held && one_in(2)))
            terms[i] = held ? -passing[--held] : 0;
        else
            terms[i] = passing[held++] =
                with_any_sign(ldexp(1 + random_below(3), least + random_below(greatest - least)));
    }
    check_terms(LENGTH, type);
}

static inline void test_range(truesum_type type) {
    double largest = number_from_bits(float_bits(type, false, top_field(type), 0) - 1, type).value;
    double least = number_from_bits(1, type).value;
    double to_overflow = ldexp(1, top_field(type) / 2 - TYPES[type].fraction_bits - 1);
    const double cases[][8] = {
        {largest, largest, -largest, 1, -largest, -1, -largest, -largest},
        {DBL_MAX, DBL_MAX, DBL_MAX, 1, -DBL_MAX, -DBL_MAX, -DBL_MAX, -1},
        {largest, to_overflow, -DBL_TRUE_MIN, DBL_TRUE_MIN, -largest, -to_overflow, -0.0, 0},
        {-0.0, least / 2, DBL_TRUE_MIN, -least, -2 * DBL_TRUE_MIN, least / 2, 3 * least, 1},
        {-DBL_TRUE_MIN, DBL_TRUE_MIN, DBL_MIN, -DBL_TRUE_MIN, 1e300, -DBL_MIN, -1e300, 0},
        {DBL_MAX, DBL_MAX, -INFINITY, DBL_MAX, -INFINITY, 1, INFINITY, 1},
        {1, -NAN, 1, INFINITY, 1, 1, 1, 1},
    };
    for (int c = 0; c < COUNT_OF(cases); c++) {
        for (int i = 0; i < LENGTH; i++) terms[i] = cases[c][i % 8] * (i / 8 % 2 ? -1 : 1);
        check_terms(LENGTH, type);
        for (int i = 0; i < LENGTH; i++) terms[i] = cases[c][i * 8 / LENGTH];
        check_terms(LENGTH, type);
    }
}

static inline void test_huge_offset(truesum_type type, double offset) {
    for (int i = 0; i < LENGTH; i++) terms[i] = ldexp((double)(int64_t)random_bits(), -63);
    terms[0] = offset;
    terms[LENGTH / 2] = -offset;
    check_terms(LENGTH, type);
}

static inline void test_values(truesum_type type, int depth_step) {
    for (int depth = 0; depth <= 8; depth += depth_step) {
        test_ties(type, depth, -1074, 1000);
        test_ties(type, depth, -1074, -60);
        test_ties(type, depth, -170, -50);
        test_ties(type, depth, -60, 60);
    }
    test_range(type);
    test_huge_offset(type, 1e9);
    test_huge_offset(type, 1e30);
    test_huge_offset(type, DBL_MAX);
}

/* Accumulators reach beyond doubles at both ends. */
static inline void test_starts_beyond_doubles(void) {
    const double x[] = {0, 1, 0x1p-53, -DBL_MAX};
    const int64_t count = COUNT_OF(x);
    const int64_t one = 1;
    for (int word = 0; word < 2 * ACC_DIGITS; word++) {
        truesum_acc before = {{0}};
        before.words[word / 2] = word % 2 ? -1 : 1;
        double results[COUNT_OF(x)];
        truesum_view view = array_of(x, TRUESUM_F64, 1, &count, NULL);
        truesum_view start = array_of(&before, TRUESUM_ACC, 1, &one, NULL);
        truesum_view out = array_of(results, TRUESUM_F64, 1, &count, NULL);
        scan_somewhere(view, NULL, &start, out);
        oracle total = {.count = 0};
        oracle_add_acc(&total, &before, false);
        for (int i = 0; i < count; i++) {
            oracle_add(&total, number_at(&x[i], TRUESUM_F64, 0));
            CHECK(oracle_accepts(&total, TRUESUM_SUM, &results[i], TRUESUM_F64));
        }
    }
}

#endif
