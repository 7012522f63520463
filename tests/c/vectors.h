/* Checks of a reduction of dense elements against the oracle, under every path. */
#ifndef TESTS_VECTORS_H
#define TESTS_VECTORS_H

#include "paths.h"
#include "random.h"

static inline void put(void *elements, int64_t index, truesum_type type, uint64_t bits) {
    memcpy((char *)elements + index * TYPES[type].size, &bits, (size_t)TYPES[type].size);
}

static inline oracle exact_total(truesum_op op, const void *x, const void *y, int64_t count,
                                 truesum_type type) {
    oracle total = {.squares = op >= TRUESUM_SUM_SQUARES ? count : 0};
    if (op >= TRUESUM_SUM_SQUARES) y = x;
    for (int64_t at = 0; at < count * TYPES[type].size; at += TYPES[type].size) {
        number term = number_at((const char *)x + at, type, 0);
        if (y)
            oracle_add_product(&total, term, number_at((const char *)y + at, type, 0));
        else
            oracle_add(&total, term);
    }
    return total;
}

/* The output is unrounded, so that no lost bit can hide. */
static inline bool totals_exactly(truesum_op op, const void *x, const void *y, int64_t count,
                                  truesum_type type) {
    oracle total = exact_total(op, x, y, count, type);
    truesum_acc acc;
    truesum_view x_view = {.data = x, .type = type, .ndim = 1, .shape = &count};
    truesum_view y_view = {.data = y, .type = type, .ndim = 1, .shape = &count};
    truesum_view out = {.data = &acc, .type = TRUESUM_ACC};
    bool right = true;
    FOR_EACH_PATH {
        CHECK_OK(truesum_reduce(op, &x_view, y ? &y_view : NULL, NULL, 0, &out, NULL));
        right &= oracle_equals_acc(&total, &acc);
    }
    return right;
}

/* Reduces the same doubles as each of many rows, which takes them through the certified lanes. */
static inline bool rows_round_rightly(truesum_op op, const double *x, const double *y,
                                      int64_t count) {
    enum { ROWS = 32 };
    const int last_axis = 1;
    const int64_t shape[] = {ROWS, count};
    const int64_t strides[] = {0, sizeof(double)};
    const int64_t out_stride = sizeof(uint64_t);
    oracle total = exact_total(op, x, y, count, TRUESUM_F64);
    truesum_view x_view = {x, TRUESUM_F64, 2, shape, strides, TRUESUM_CPU, 0, 0};
    truesum_view y_view = {y, TRUESUM_F64, 2, shape, strides, TRUESUM_CPU, 0, 0};
    bool right = true;
    FOR_EACH_PATH {
        for (truesum_type type = TRUESUM_F16; type <= TRUESUM_F64; type++) {
            uint64_t results[ROWS] = {0};
            truesum_view out = {results, type, 1, shape, &out_stride, TRUESUM_CPU, 0, 0};
            CHECK_OK(truesum_reduce(op, &x_view, y ? &y_view : NULL, &last_axis, 1, &out, NULL));
            right &= oracle_accepts(&total, op, results, type) && results[0] == results[ROWS - 1];
        }
    }
    return right;
}

#endif
