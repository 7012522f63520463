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

static truesum_status queue_row(const tsum_contest *match, int row) {
    float *out = match->timer->out;
    cu_stream stream = match->timer->call.stream;
    if (row == TSUM_BENCH_EXACT)
        return truesum_cuda_sum_f32(match->x, (size_t)match->n, out, stream);
    const char *method = truesum_classic_method((size_t)row - TSUM_BENCH_CLASSIC);
    return truesum_classic_sum_f32(method, match->x, (size_t)match->n, out, stream);
}

static truesum_status run_rounds(const tsum_timer *timer, const tsum_bench_job *job, cu_memory x,
                                 tsum_bench_table *table) {
    cu_stream stream = timer->call.stream;
    tsum_contest floors = {timer, x, job->n, job->cache, tsum_read_floor, TSUM_FLOOR_VARIANTS};
    tsum_contest sums = {timer, x, job->n, job->cache, queue_row, table->count};
    int fastest_floor = 0;
    TSUM_TRY(TSUM_CU(cuMemcpyHtoDAsync, x, job->x, (size_t)job->n * sizeof(float), stream));
    TSUM_TRY(tsum_screen(&floors, &fastest_floor));
    for (int round = WARM_UP; round < job->rounds; round++) {
        for (int r = 0; r < table->count; r++) {
            tsum_bench_row *row = &table->rows[r];
            int64_t at = tsum_max(round, 0);
            /* A NaN, so that a sum that stores nothing cannot pass for the one before it. */
            TSUM_TRY(TSUM_CU(cuMemsetD8Async, timer->out, 0xFF, sizeof(float), stream));
            TSUM_TRY(r == TSUM_BENCH_FLOOR ? tsum_time(&floors, fastest_floor, &row->us[at])
                                           : tsum_time(&sums, r, &row->us[at]));
            TSUM_TRY(TSUM_CU(cuMemcpyDtoHAsync, &row->sums[at], timer->out, sizeof(float), stream));
            TSUM_TRY(TSUM_CU(cuStreamSynchronize, stream));
        }
    }
    return TRUESUM_OK;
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
    cu_memory x = NULL;
    truesum_status status = TSUM_CU(cuMemAlloc, &x, (size_t)job->n * sizeof(float));
    if (status == TRUESUM_OK) status = run_rounds(&timer, job, x, table);
    if (x) (void)tsum_driver.cuMemFree(x);
    return tsum_timer_close(&timer, status);
}
