/* A keyed sum on the CPU keeps to its budget of scratch, and leaves out alone if it gets none. */
#include "cpu/cpu.h"
#include "harness.h"

enum { N = 1 << 21, PERIOD = 8, MAX_OUTPUTS = 1 << 21, UNTOUCHED = -1 };

/* A period of rows has one key. It adds 6, which no interval can tell, so the sort is needed too.
 */
static double x[N];
static int32_t keys[N];
static double results[MAX_OUTPUTS];
static int64_t shape[2];
static int64_t groups;
static int threads;

static void make_input(int64_t width, int64_t group_count) {
    static const double period[PERIOD] = {0x1p300, 0x1p100, 3, -0x1p300, 0, -0x1p100, 2, 1};
    shape[0] = N / width;
    shape[1] = width;
    groups = group_count;
    for (int64_t i = 0; i < N; i++) x[i] = period[i / width % PERIOD];
    for (int64_t i = 0; i < shape[0]; i++) keys[i] = (int32_t)(i / PERIOD % groups);
}

static truesum_status sum_by_keys(void) {
    const int64_t out_shape[] = {groups, shape[1]};
    const int64_t outputs = groups * shape[1];
    truesum_view in = {.data = x, .type = TRUESUM_F64, .ndim = 2, .shape = shape};
    truesum_view by = {.data = keys, .type = TRUESUM_I32, .ndim = 1, .shape = shape};
    truesum_view out = {.data = results, .type = TRUESUM_F64, .ndim = 2, .shape = out_shape};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.threads = threads;
    for (int64_t i = 0; i < outputs; i++) results[i] = UNTOUCHED;
    truesum_status status =
        truesum_reduce_groups(TRUESUM_SUM, &in, NULL, &by, 0, NULL, &out, &options);
    int64_t cycles = shape[0] / PERIOD;
    for (int64_t i = 0; i < outputs; i++) {
        int64_t own = cycles / groups + (i / shape[1] < cycles % groups);
        CHECK(results[i] == (status == TRUESUM_OK ? 6.0 * (double)own : UNTOUCHED));
    }
    return status;
}

static long scratch_bytes(void) {
    long before = heap_bytes_requested;
    CHECK_OK(sum_by_keys());
    return heap_bytes_requested - before;
}

static void test_budgets(void) {
    threads = 256;
    tsum_cpu_set_thread_grain(1 << 12);
    for (int64_t width = 1; width <= 4; width *= 4) {
        for (int64_t count = 1; count * width <= MAX_OUTPUTS; count *= 8) {
            make_input(width, count);
            CHECK(scratch_bytes() <= (64 << 20) + 16 * shape[0] + 256 * count * width);
        }
    }
    make_input(64, MAX_OUTPUTS / 64);
    CHECK(scratch_bytes() <= (8 << 20) + 16 * shape[0]);
}

int main(void) {
    threads = 3;
    for (int64_t width = 1; width <= 64; width *= 64) {
        make_input(width, 1000);
        CHECK(sweep_faults((scenario){width > 1 ? "sorted rows" : "cells", NULL, sum_by_keys}) > 0);
    }
    RUN_APART(test_budgets);
    return 0;
}
