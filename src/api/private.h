/* All that the command and the Python extension may call, beyond the public headers. None of it is
 * a promise to other programs. */
#pragma once

#include "core/error.h"
#include "core/operations.h"
#include "core/view.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"
#include "cuda/tools/chores.h"
#include "cuda/tools/samples.h"
#include "cuda/tools/upload.h"
#include "cuda/tuning.h"

/* Any reduction, including those with an expansion or counts, which have no public entry point. */
truesum_status tsum_run_request(tsum_request *request, const truesum_options *options);

/* The norm of each of `count` arrays on one device, into the 0-d view that `outs` has for it. On a
 * GPU they share launches. `op` is TRUESUM_NORM or TRUESUM_NORM_L1. */
truesum_status tsum_norm_each(truesum_op op, const truesum_view *x, size_t count,
                              const truesum_view *outs, const truesum_options *options);

/* ---- The timings of `truesum bench` ---- */

enum { TSUM_BENCH_MAX_ROUNDS = 1000, TSUM_BENCH_MAX_ROWS = 16 };

/* The floor's row and ours come first. On a GPU the classic methods follow. */
enum { TSUM_BENCH_FLOOR, TSUM_BENCH_EXACT, TSUM_BENCH_CLASSIC };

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

/* Times every row once in each round. */
truesum_status tsum_bench_measure(const tsum_bench_job *job, tsum_bench_table *table);
