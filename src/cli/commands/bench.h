/* What the parts of `truesum bench` share. */
#ifndef TSUM_CLI_COMMANDS_BENCH_H
#define TSUM_CLI_COMMANDS_BENCH_H

#include "cuda/tools/timing.h"

enum { TSUM_BENCH_MAX_ROUNDS = 1000, TSUM_BENCH_MAX_ROWS = 16 };

/* The floor's row and ours come first. On a GPU the classic methods follow. */
enum { TSUM_BENCH_FLOOR, TSUM_BENCH_EXACT, TSUM_BENCH_CLASSIC };

typedef enum {
    TSUM_DATA_TASK,
    TSUM_DATA_NORMAL,
    TSUM_DATA_LOGNORMAL,
    TSUM_DATA_WIDE,
    TSUM_DATA_CANCEL
} tsum_data_kind;

typedef struct {
    const float *x; /* in host memory */
    int64_t n;
    int device; /* a GPU's index, or -1 for the CPU */
    int rounds;
    tsum_cache_state cache;
} tsum_bench_job;

typedef struct {
    const char *name;
    double us[TSUM_BENCH_MAX_ROUNDS];
    float sums[TSUM_BENCH_MAX_ROUNDS]; /* unset for the floor */
} tsum_bench_row;

typedef struct {
    int count;
    tsum_bench_row rows[TSUM_BENCH_MAX_ROWS];
} tsum_bench_table;

void tsum_bench_make_data(tsum_data_kind kind, float *x, int64_t n);

/* The correctly rounded sum of finite values, by a method that shares no code with the library. */
float tsum_bench_true_sum(const float *x, int64_t n);

/* Times every row once in each round. */
truesum_status tsum_bench_measure(const tsum_bench_job *job, tsum_bench_table *table);

#endif
