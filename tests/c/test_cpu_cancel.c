/* options.cancel: who is asked and when, and that every kind of long call stops. The inputs repeat
 * one value so often that a call which did not stop would be ended by the alarm. */
#include <fenv.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "paths.h"

enum { MANY = 1 << 20, LIST = 1 << 17 };
#define ENDLESS (INT64_C(1) << 40)

static const int64_t ZEROS[TRUESUM_MAX_DIMS];
static const truesum_acc ELEMENT; /* 0 in every type */
static float ones[MANY];
static double results[2 * MANY];
static truesum_acc total;
static const truesum_view TOTAL = {.data = &total, .type = TRUESUM_ACC};

static pthread_t caller;
static int asked;
static int stop_at;

static int cancel(void *context) {
    CHECK(context == &asked && pthread_equal(pthread_self(), caller));
    CHECK(fegetround() == FE_UPWARD && asked < stop_at);
    CHECK(truesum_sum_f32(ones, MANY) == MANY);
    return ++asked == stop_at;
}

static truesum_options options = TRUESUM_OPTIONS_INIT;

static void check_cancelled(truesum_status status) {
    CHECK_FAILS(status, TRUESUM_ERROR_CANCELLED, "cancelled");
    CHECK(asked == stop_at && fegetround() == FE_UPWARD);
    CHECK(total.words[TRUESUM_ACC_COUNT] == 7);
    asked = 0;
}

static truesum_view repeated(truesum_type type, int ndim, const int64_t *shape) {
    return (truesum_view){&ELEMENT, type, ndim, shape, ZEROS, TRUESUM_CPU, 0, 0};
}

static void test_one_output(void) {
    int64_t shape[TRUESUM_MAX_DIMS];
    for (int a = 0; a < TRUESUM_MAX_DIMS; a++) shape[a] = a < 50 ? 2 : 1;
    const truesum_type types[] = {TRUESUM_F32, TRUESUM_I64, TRUESUM_ACC};
    for (int i = 0; i < 3; i++) {
        truesum_view x = repeated(types[i], TRUESUM_MAX_DIMS, shape);
        check_cancelled(truesum_reduce(TRUESUM_SUM, &x, NULL, NULL, 0, &TOTAL, &options));
    }
    truesum_view z = repeated(TRUESUM_C128, TRUESUM_MAX_DIMS, shape);
    truesum_view out = {.data = results, .type = TRUESUM_C128};
    z.flags = TRUESUM_CONJUGATED;
    check_cancelled(truesum_reduce(TRUESUM_SUM, &z, NULL, NULL, 0, &out, &options));
}

static void test_many_outputs(int64_t outputs, int64_t terms, int64_t output_stride) {
    const int64_t shape[] = {outputs, terms};
    const int64_t strides[] = {output_stride, 0};
    const int axis = 1;
    truesum_view x = {ones, TRUESUM_F32, 2, shape, strides, TRUESUM_CPU, 0, 0};
    truesum_view out = {.data = results, .type = TRUESUM_F64, .ndim = 1, .shape = shape};
    check_cancelled(truesum_reduce(TRUESUM_NORM, &x, NULL, &axis, 1, &out, &options));
}

static void test_segments(void) {
    const int64_t bounds[] = {0, 1, ENDLESS};
    int64_t entries = 3;
    int64_t out_shape[] = {2, 1};
    int64_t shape[] = {ENDLESS, 1};
    truesum_view x = repeated(TRUESUM_F32, 2, shape);
    truesum_view offsets = {.data = bounds, .type = TRUESUM_I64, .ndim = 1, .shape = &entries};
    truesum_view out = {.data = results, .type = TRUESUM_F64, .ndim = 2, .shape = out_shape};
    check_cancelled(truesum_reduce_segments(TRUESUM_SUM, &x, NULL, &offsets, &out, &options));

    entries = ENDLESS + 1; /* empty segments, which are only checked */
    out_shape[0] = ENDLESS;
    out_shape[1] = shape[1] = 0;
    offsets.strides = ZEROS;
    check_cancelled(truesum_reduce_segments(TRUESUM_SUM, &x, NULL, &offsets, &out, &options));
}

/* The columns of x are dense, and `key_stride` gives each a key of its own, or not. */
static void test_keys(truesum_type type, int64_t terms, int64_t columns, int64_t key_stride) {
    static const int8_t zero_keys[MANY];
    const int64_t shape[] = {terms, columns};
    const int64_t strides[] = {0, sizeof *ones};
    const int64_t key_strides[] = {0, key_stride};
    const int64_t out_shape[] = {2, columns};
    truesum_view x = {ones, type, 2, shape, strides, TRUESUM_CPU, 0, 0};
    truesum_view keys = {zero_keys, TRUESUM_I8, 2, shape, key_strides, TRUESUM_CPU, 0, 0};
    truesum_view out = {.data = results, .type = type, .ndim = 2, .shape = out_shape};
    check_cancelled(truesum_reduce_groups(TRUESUM_SUM, &x, NULL, &keys, 0, NULL, &out, &options));
}

/* No array of the list is long enough to be watched by itself. */
static void test_list(void) {
    static truesum_view list[LIST];
    const int64_t length = 30000;
    for (int i = 0; i < LIST; i++) list[i] = repeated(TRUESUM_F64, 1, &length);
    check_cancelled(truesum_reduce_list(TRUESUM_SUM, list, NULL, LIST, &TOTAL, &options));
}

static float sum_of_ones(int64_t rows, int64_t length, const truesum_options *given) {
    float sum = 0;
    const int64_t shape[] = {rows, length};
    const int64_t strides[] = {0, sizeof *ones};
    truesum_view x = {ones, TRUESUM_F32, 2, shape, strides, TRUESUM_CPU, 0, 0};
    truesum_view out = {.data = &sum, .type = TRUESUM_F32};
    truesum_status status = truesum_reduce(TRUESUM_SUM, &x, NULL, NULL, 0, &out, given);
    return status == TRUESUM_OK ? sum : -(float)status;
}

/* The panel walk must round upward again after the callback. Each row totals a tie and a term that
 * breaks it, which rounding to nearest would lose. */
static void test_rounding_survives_the_callback(void) {
    static const float row[] = {1, 0x1p-24F, 0x1p-100F};
    const int64_t strides[] = {0, 0, sizeof *row};
    const int axes[] = {1, 2};
    int64_t shape[] = {256, 1, 3};
    float sums[256];
    truesum_view x = {row, TRUESUM_F32, 3, shape, strides, TRUESUM_CPU, 0, 0};
    truesum_view out = {.data = sums, .type = TRUESUM_F32, .ndim = 1, .shape = shape};
    stop_at = INT32_MAX;
    for (; asked < 3; shape[1] *= 2) {
        CHECK_OK(truesum_reduce(TRUESUM_SUM, &x, NULL, axes, 2, &out, &options));
        for (int i = 0; i < 256; i++) CHECK(sums[i] == (float)shape[1] * (1 + 0x1p-23F));
    }
    asked = 0;
}

static void test_calls_that_go_on(void) {
    stop_at = INT32_MAX;
    CHECK(sum_of_ones(1, 4096, &options) == 4096 && asked == 0);
    int64_t rows = 1;
    for (; asked == 0; rows *= 2) CHECK(sum_of_ones(rows, MANY, &options) == (float)rows * MANY);

    truesum_options first_release = options;
    first_release.size = offsetof(truesum_options, cancel);
    asked = 0;
    CHECK(sum_of_ones(rows, MANY, &first_release) == (float)rows * MANY && asked == 0);
}

/* Stops the parent's call once the child has seen its own fail. */
static int fork_and_go_on(void *unused) {
    int status;
    (void)unused;
    pid_t child = fork();
    if (child == 0) return (int)alarm(60);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return 1;
}

static void test_fork_in_the_callback(void) {
    pid_t parent = getpid();
    options.cancel = fork_and_go_on;
    CHECK(sum_of_ones(ENDLESS, MANY, &options) == -TRUESUM_ERROR_CANCELLED);
    if (getpid() != parent) _exit(strstr(truesum_last_error(), "forked") == NULL);
}

int main(void) {
    alarm(300);
    for (int i = 0; i < MANY; i++) ones[i] = 1;
    caller = pthread_self();
    total.words[TRUESUM_ACC_COUNT] = 7;
    options.cancel = cancel;
    options.cancel_context = &asked;
    CHECK(fesetround(FE_UPWARD) == 0);
    for (options.threads = 1; options.threads <= 3; options.threads += 2) {
        stop_at = 2;
        test_one_output();
        test_many_outputs(MANY, MANY, 0);
        test_many_outputs(MANY, ENDLESS, sizeof *ones);
        test_many_outputs(3, ENDLESS, sizeof *ones);
        test_segments();
        test_keys(TRUESUM_I32, ENDLESS, 1, 0);              /* while it adds to cells */
        test_keys(TRUESUM_I32, ENDLESS, MANY, 1);           /* while it checks the keys */
        test_keys(TRUESUM_F32, 4 * (int64_t)MANY, MANY, 0); /* while it sorts them, or adds rows */
        test_list();
        test_rounding_survives_the_callback();
        test_calls_that_go_on();
    }
    if (!UNDER_A_TOOL) test_fork_in_the_callback();
    return 0;
}
