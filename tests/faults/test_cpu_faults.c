/* When memory or threads cannot be had, a CPU call still gives the right answer. */
#include "harness.h"

enum { N = 1 << 21, PERIOD = 4, THREADS = 4 };

/* A period is 2^60, 1, -2^60, 2, so it adds 3, which a rounded sum would lose. */
static float x[N];
static double results[N / 2];
static int64_t shape[2];
static int axis;

static void use_threads(void) { CHECK_OK(truesum_set_num_threads(THREADS)); }

static truesum_status flat(void) {
    CHECK(truesum_sum_f32(x, N) == 3.0F * N / PERIOD);
    return TRUESUM_OK;
}

static truesum_status along_axis(void) {
    const int64_t outputs = shape[1 - axis], terms = shape[axis];
    truesum_view in = {.data = x, .type = TRUESUM_F32, .ndim = 2, .shape = shape};
    truesum_view out = {.data = results, .type = TRUESUM_F64, .ndim = 1, .shape = &outputs};
    memset(results, 0, sizeof results);
    CHECK_OK(truesum_reduce(TRUESUM_SUM, &in, NULL, &axis, 1, &out, NULL));
    for (int64_t i = 0; i < outputs; i++)
        CHECK(results[i] == (axis ? 3.0 / PERIOD : x[i]) * (double)terms);
    return TRUESUM_OK;
}

static truesum_status segments(void) {
    const int64_t n = N, bounds[] = {0, PERIOD, PERIOD, N}, bound_count = 4, outputs = 3;
    truesum_view in = {.data = x, .type = TRUESUM_F32, .ndim = 1, .shape = &n};
    truesum_view offsets = {.data = bounds, .type = TRUESUM_I64, .ndim = 1, .shape = &bound_count};
    truesum_view out = {.data = results, .type = TRUESUM_F64, .ndim = 1, .shape = &outputs};
    CHECK_OK(truesum_reduce_segments(TRUESUM_SUM, &in, NULL, &offsets, &out, NULL));
    CHECK(results[0] == 3 && results[1] == 0 && results[2] == 3.0 * N / PERIOD - 3);
    return TRUESUM_OK;
}

static void sweep(const char *name, truesum_status (*call)(void)) {
    CHECK(sweep_faults((scenario){name, use_threads, call}) > 0);
}

int main(void) {
    static const float period[PERIOD] = {0x1p60F, 1, -0x1p60F, 2};
    for (int i = 0; i < N; i++) x[i] = period[i % PERIOD];
    sweep("flat", flat);
    sweep("segments", segments);
    for (shape[1] = 16; shape[1] < N; shape[1] *= 256) {
        shape[0] = N / shape[1];
        for (axis = 0; axis < 2; axis++) sweep(axis ? "rows" : "columns", along_axis);
    }
    return 0;
}
