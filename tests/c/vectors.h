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

/* Gives each of several outputs the same terms, in a layout chosen at random, which takes them
 * through one of the panel walk's loops. Every float type of result must be right. */
static inline bool panels_round_rightly(truesum_op op, const void *x, const void *y, int64_t count,
                                        truesum_type type) {
    static const int widths[] = {1, 2, 3, 13, 41};
    const int64_t size = TYPES[type].size;
    const int64_t outputs = PICK(widths);
    const int64_t shape[] = {outputs, count};
    const bool in_columns = one_in(2);
    const int64_t strides[] = {in_columns ? size : count * size,
                               in_columns ? outputs * size : size};
    const int64_t out_stride = sizeof(uint64_t);
    const int last_axis = 1;
    const bool negated = op != TRUESUM_NORM && one_in(2);
    char *copies = malloc((size_t)(2 * outputs * count * size));
    truesum_view views[2];
    for (int k = 0; k < (y ? 2 : 1); k++) {
        char *copy = copies + k * outputs * count * size;
        views[k] = (truesum_view){copy, type, 2, shape, strides, TRUESUM_CPU, 0, 0};
        for (int64_t i = 0; i < outputs * count; i++) {
            char *to = copy + i / count * strides[0] + i % count * strides[1];
            memcpy(to, (const char *)(k ? y : x) + i % count * size, (size_t)size);
            if (k == 0 && negated) to[size - 1] ^= (char)0x80;
        }
    }
    if (negated) views[0].flags = TRUESUM_NEGATED;

    oracle total = exact_total(op, x, y, count, type);
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.threads = one_in(16) ? 2 : 1;
    tsum_cpu_set_thread_grain(options.threads > 1 || one_in(4) ? 32 : 0);
    bool right = true;
    FOR_EACH_PATH {
        for (truesum_type result = TRUESUM_F16; result <= TRUESUM_F64; result++) {
            uint64_t results[41] = {0};
            truesum_view out = {results, result, 1, shape, &out_stride, TRUESUM_CPU, 0, 0};
            CHECK_OK(
                truesum_reduce(op, views, y ? views + 1 : NULL, &last_axis, 1, &out, &options));
            right &= oracle_accepts(&total, op, results, result);
            for (int i = 1; i < outputs; i++) right &= results[i] == results[0];
        }
    }
    tsum_cpu_set_thread_grain(0);
    free(copies);
    return right;
}

#endif
