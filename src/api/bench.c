/* Takes the benchmark's timings, on the CPU or on a GPU. */
#include <stdlib.h>
#include <string.h>

#include "api/private.h"
#include "cuda/tools/timing.h"
#include "truesum_classic.h"

/* A round before the first warms everything up, and the first overwrites its results. */
enum { WARM_UP = -1 };

static float sum_on_cpu(const tsum_bench_job *job, int row) {
    if (row == TSUM_BENCH_EXACT) return truesum_sum_f32(job->x, (size_t)job->n);
    return (float)tsum_cpu_plain_sum(job->x, job->n, TRUESUM_F32, truesum_get_num_threads());
}

static truesum_status measure_on_cpu(const tsum_bench_job *job, tsum_bench_table *table) {
    float *flush = malloc(TSUM_FLUSH_BYTES);
    if (!flush) return tsum_fail(TRUESUM_ERROR_MEMORY, "out of memory");
    memset(flush, 1, TSUM_FLUSH_BYTES);
    tsum_bench_job other_data = {.x = flush, .n = TSUM_FLUSH_BYTES / sizeof *flush};
    for (int round = WARM_UP; round < job->rounds; round++) {
        for (int r = 0; r < table->count; r++) {
            if (job->cache == TSUM_CACHE_DIRTY)
                memset(flush, 1, TSUM_FLUSH_BYTES);
            else
                (void)sum_on_cpu(job->cache == TSUM_CACHE_CLEAN ? &other_data : job,
                                 TSUM_BENCH_FLOOR);
            double began = tsum_seconds();
            table->rows[r].sums[tsum_max(round, 0)] = sum_on_cpu(job, r);
            table->rows[r].us[tsum_max(round, 0)] = 1e6 * (tsum_seconds() - began);
        }
    }
    free(flush);
    return TRUESUM_OK;
}

/* A candidate is a row, or, counting down from 0, a variant of the floor. */
static truesum_status queue_candidate(const tsum_timer *timer, const void *on_gpu, int candidate) {
    const tsum_bench_job *job = on_gpu;
    if (candidate <= TSUM_BENCH_FLOOR)
        return tsum_read_floor(timer, job->x, job->n * (int64_t)sizeof(float), -candidate);
    if (candidate == TSUM_BENCH_EXACT)
        return truesum_cuda_sum_f32(job->x, (size_t)job->n, timer->out, timer->call.stream);
    return truesum_classic_sum_f32(truesum_classic_method((size_t)candidate - TSUM_BENCH_CLASSIC),
                                   job->x, (size_t)job->n, timer->out, timer->call.stream);
}

static truesum_status find_floor(const tsum_timer *timer, const tsum_bench_job *job, int *best) {
    enum { TRIALS = 7 };
    double best_us = DBL_MAX;
    for (int candidate = 0; candidate > -TSUM_FLOOR_VARIANTS; candidate--) {
        double us[TRIALS];
        for (int t = 0; t < TRIALS; t++)
            TSUM_TRY(tsum_time(timer, job->cache, queue_candidate, job, candidate, &us[t]));
        double median = tsum_quantile(us, TRIALS, 0.5);
        if (median < best_us) {
            best_us = median;
            *best = candidate;
        }
    }
    return TRUESUM_OK;
}

static truesum_status run_rounds(const tsum_timer *timer, const tsum_bench_job *job,
                                 tsum_bench_table *table) {
    cu_stream stream = timer->call.stream;
    int fastest_floor = 0;
    TSUM_TRY(find_floor(timer, job, &fastest_floor));
    for (int round = WARM_UP; round < job->rounds; round++) {
        for (int r = 0; r < table->count; r++) {
            tsum_bench_row *row = &table->rows[r];
            int64_t at = tsum_max(round, 0);
            /* A NaN, so that a sum that stores nothing cannot pass for the one before it. */
            TSUM_TRY(TSUM_CU(cuMemsetD8Async, timer->out, 0xFF, sizeof(float), stream));
            TSUM_TRY(tsum_time(timer, job->cache, queue_candidate, job,
                               r == TSUM_BENCH_FLOOR ? fastest_floor : r, &row->us[at]));
            TSUM_TRY(TSUM_CU(cuMemcpyDtoHAsync, &row->sums[at], timer->out, sizeof(float), stream));
            TSUM_TRY(TSUM_CU(cuStreamSynchronize, stream));
        }
    }
    return TRUESUM_OK;
}

static truesum_status upload_and_run(const tsum_timer *timer, const tsum_bench_job *job,
                                     tsum_bench_table *table) {
    size_t bytes = (size_t)job->n * sizeof(float);
    cu_memory x;
    TSUM_TRY(TSUM_CU(cuMemAlloc, &x, bytes));
    tsum_bench_job on_gpu = *job;
    on_gpu.x = x;
    truesum_status status = TSUM_CU(cuMemcpyHtoDAsync, x, job->x, bytes, timer->call.stream);
    if (status == TRUESUM_OK) status = run_rounds(timer, &on_gpu, table);
    (void)tsum_driver.cuMemFree(x);
    return status;
}

truesum_status tsum_bench_measure(const tsum_bench_job *job, tsum_bench_table *table) {
    table->rows[TSUM_BENCH_FLOOR].name = "read floor";
    table->rows[TSUM_BENCH_EXACT].name = "truesum";
    table->count = TSUM_BENCH_CLASSIC;
    if (job->device < 0) return measure_on_cpu(job, table);
    for (size_t m = 0; truesum_classic_method(m) && table->count < TSUM_BENCH_MAX_ROWS; m++)
        table->rows[table->count++].name = truesum_classic_method(m);
    tsum_timer timer;
    TSUM_TRY(tsum_timer_open(job->device, &timer));
    return tsum_timer_close(&timer, upload_and_run(&timer, job, table));
}
