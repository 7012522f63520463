/* The data of `truesum bench`. */
#ifndef TSUM_CLI_COMMANDS_BENCH_H
#define TSUM_CLI_COMMANDS_BENCH_H

#include "api/private.h"

typedef enum {
    TSUM_DATA_TASK,
    TSUM_DATA_NORMAL,
    TSUM_DATA_LOGNORMAL,
    TSUM_DATA_WIDE,
    TSUM_DATA_CANCEL
} tsum_data_kind;

void tsum_bench_make_data(tsum_data_kind kind, float *x, int64_t n);

/* The correctly rounded sum of finite values, by a method that shares no code with the library. */
float tsum_bench_true_sum(const float *x, int64_t n);

#endif
