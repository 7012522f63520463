/* Scans at their edges: ties, overflow, far addresses, bad arguments, and the caller's thread. */
#include <fenv.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>

#include "paths.h"
#include "scan_values.h"

static const int FIRST_AXIS = 0;
static truesum_options options = TRUESUM_OPTIONS_INIT;

static truesum_status scan(truesum_view x, const int *axis, truesum_view out) {
    return truesum_scan(TRUESUM_SUM, &x, axis, NULL, &out, &options);
}

static void scan_somewhere(truesum_view x, const int *axis, const truesum_view *start,
                           truesum_view out) {
    CHECK_OK(truesum_scan(TRUESUM_SUM, &x, axis, start, &out, &options));
}

#define FAR (INT64_C(1) << 32)

static char *map_lazily(size_t bytes) {
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

/* Offsets that pass 32 bits, along the scan and across it. x and out are two fields of a record. */
static void test_far_addresses(void) {
    enum { SIDE = 9 };
    const int64_t shape[] = {SIDE, SIDE};
    const int64_t strides[] = {FAR / 4, 2};
    char *memory = map_lazily(2 * FAR + 2 * SIDE);
    for (int i = 0; i < SIDE * SIDE; i++) memory[i / SIDE * strides[0] + i % SIDE * 2] = 1;
    for (int axis = 0; axis < 2; axis++) {
        CHECK_OK(scan(array_of(memory, TRUESUM_I8, 2, shape, strides), &axis,
                      array_of(memory + 1, TRUESUM_I8, 2, shape, strides)));
        for (int i = 0; i < SIDE * SIDE; i++)
            CHECK(memory[i / SIDE * strides[0] + i % SIDE * 2 + 1] ==
                  1 + (axis ? i % SIDE : i / SIDE));
    }
    CHECK(munmap(memory, 2 * FAR + 2 * SIDE) == 0);
}

static void test_refusals(void) {
    static const int64_t shape[] = {2, 3, 6};
    static const int64_t other_shape[] = {3, 3};
    static int64_t results[6] = {7, 7, 7, 7, 7, 7};
    static double before[9];
    static truesum_acc totals[6];
    const truesum_view x = array_of(terms, TRUESUM_I32, 2, shape, NULL);
    const truesum_view out = array_of(results, TRUESUM_I64, 2, shape, NULL);
    const truesum_view accs = array_of(totals, TRUESUM_ACC, 2, shape, NULL);
    const truesum_view good = array_of(before, TRUESUM_F64, 2, shape, NULL);
    const truesum_status type = TRUESUM_ERROR_TYPE;
    const truesum_status value = TRUESUM_ERROR_VALUE;
    CHECK_FAILS(truesum_scan(TRUESUM_MEAN, &x, &LAST_AXIS, NULL, &out, NULL), value, "SUM only");
    CHECK_FAILS(truesum_scan(TRUESUM_SUM, NULL, NULL, NULL, &out, NULL), value, "x is a null");
    CHECK_FAILS(truesum_scan(TRUESUM_SUM, &x, NULL, NULL, NULL, NULL), value, "out is a null");
    CHECK_FAILS(scan(x, &(int){2}, out), TRUESUM_ERROR_AXIS, "out of bounds");
    CHECK_FAILS(scan(x, NULL, out), value, "the result has shape (6,)");
    CHECK_FAILS(scan(x, &LAST_AXIS, array_of(results, TRUESUM_I64, 1, shape + 2, NULL)), value,
                "the result has shape (2, 3)");
    CHECK_FAILS(scan(out, &LAST_AXIS, out), value, "out overlaps x");
    CHECK_FAILS(scan(good, &LAST_AXIS, out), type, "ask for a float type");
    CHECK_FAILS(scan(accs, &LAST_AXIS, out), type, "only its start");
    CHECK_FAILS(scan(x, &LAST_AXIS, accs), type, "only its start");
    truesum_view on_gpu = x;
    on_gpu.device = TRUESUM_CUDA;
    CHECK_FAILS(scan(on_gpu, &LAST_AXIS, out), value, "move one of them");
    truesum_view others_on_gpu[] = {good, out};
    others_on_gpu[0].device = others_on_gpu[1].device = TRUESUM_CUDA;
    CHECK_FAILS(
        truesum_scan(TRUESUM_SUM, &on_gpu, &LAST_AXIS, &others_on_gpu[0], &others_on_gpu[1], NULL),
        type, "add start to the result");

#define CHECK_START_FAILS(start, status, words)                                                    \
    CHECK_FAILS(truesum_scan(TRUESUM_SUM, &x, &LAST_AXIS, &(start), &out, NULL), status, words)
    CHECK_START_FAILS(x, type, "float64 or accumulators");
    CHECK_START_FAILS(on_gpu, value, "move one of them");
    truesum_view start = array_of(before, TRUESUM_F64, 2, other_shape, NULL);
    CHECK_START_FAILS(start, value, "only along the axis");
    start = array_of(results, TRUESUM_F64, 2, shape, NULL);
    CHECK_START_FAILS(start, value, "out overlaps start");
    start = good;
    start.flags = TRUESUM_NEGATED;
    CHECK_START_FAILS(start, value, "must be plain");
    start = array_of((char *)totals + 1, TRUESUM_ACC, 2, shape, NULL);
    CHECK_START_FAILS(start, value, "aligned");
    const double not_whole[] = {0.5, 0x1p51 + 0.5, DBL_TRUE_MIN, INFINITY, NAN};
    for (int i = 0; i < COUNT_OF(not_whole); i++) {
        before[5] = not_whole[i];
        totals[5] = (truesum_acc){{0}};
        CHECK_OK(truesum_acc_add_f64(&totals[5], &before[5], 1));
        CHECK_START_FAILS(good, value, "whole numbers");
        CHECK_START_FAILS(accs, value, "whole numbers");
    }
    totals[0].words[TRUESUM_ACC_COUNT] = -1;
    CHECK_START_FAILS(accs, value, "never zeroed");
    for (int i = 0; i < COUNT_OF(results); i++) CHECK(results[i] == 7);
}

static int cancel_at_once(void *asked) { return ++*(int *)asked; }

/* Each call would take many seconds. */
static void test_cancelling(void) {
    const int64_t shapes[][2] = {{FAR, 1}, {FAR / 1024, 1024}, {4, FAR / 4}};
    const int64_t strides[] = {0, 0};
    char *memory = map_lazily(FAR);
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        int asked = 0;
        options.cancel = cancel_at_once;
        options.cancel_context = &asked;
        CHECK_FAILS(scan(array_of("\1", TRUESUM_I8, 2, shapes[i], strides), &FIRST_AXIS,
                         array_of(memory, TRUESUM_I8, 2, shapes[i], NULL)),
                    TRUESUM_ERROR_CANCELLED, "cancelled");
        options.cancel = NULL;
        CHECK(asked == 1 && memory[FAR - 2] == 0);
    }
    CHECK(munmap(memory, FAR) == 0);
}

/* Also under a rounding mode of the caller's own. */
static void *scan_on_small_stack(void *results) {
    const int64_t count = LENGTH;
    CHECK(fesetround(FE_DOWNWARD) == 0);
    CHECK_OK(scan(array_of(terms, TRUESUM_F64, 1, &count, NULL), NULL,
                  array_of(results, TRUESUM_F64, 1, &count, NULL)));
    CHECK(fegetround() == FE_DOWNWARD);
    return NULL;
}

static void test_callers_thread(void) {
    enum { SMALL_STACK = UNDER_A_TOOL ? 1 << 20 : 32 << 10 }; /* tools change the frames */
    static double results[2][LENGTH];
    const int64_t count = LENGTH;
    test_ties(TRUESUM_F64, 8, -1074, 1000);
    CHECK_OK(scan(array_of(terms, TRUESUM_F64, 1, &count, NULL), NULL,
                  array_of(results[0], TRUESUM_F64, 1, &count, NULL)));
    pthread_attr_t small;
    pthread_t thread;
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setguardsize(&small, 1 << 16) == 0);
    CHECK(pthread_attr_setstacksize(&small, (size_t)tsum_max(SMALL_STACK, PTHREAD_STACK_MIN)) == 0);
    CHECK(pthread_create(&thread, &small, scan_on_small_stack, results[1]) == 0);
    CHECK(pthread_join(thread, NULL) == 0 && pthread_attr_destroy(&small) == 0);
    CHECK(memcmp(results[0], results[1], sizeof *results) == 0);
}

int main(void) {
    test_refusals();
    for (options.threads = 1; options.threads <= 3; options.threads += 2) {
        tsum_cpu_set_thread_grain(0);
        test_cancelling();
        tsum_cpu_set_thread_grain(options.threads > 1 ? 4096 : 0);
        FOR_EACH_PATH {
            for (truesum_type type = TRUESUM_F16; type <= TRUESUM_F64; type++)
                test_values(type, UNDER_A_TOOL ? 4 : 1);
            test_starts_beyond_doubles();
            test_far_addresses();
            test_callers_thread();
        }
    }
    return 0;
}
