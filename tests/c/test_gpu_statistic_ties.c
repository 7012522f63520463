/* Ratios and scans on the GPU, at ties and at the ends of the range. */
#include "gpu.h"
#include "ratio_ties.h"
#include "scan_values.h"

/* The elements fill their memory, in some order. */
static size_t bytes_of(const truesum_view *view) {
    size_t bytes = (size_t)TYPES[view->type].size;
    for (int a = 0; a < view->ndim; a++) bytes *= (size_t)view->shape[a];
    return bytes;
}

static truesum_view on_gpu(truesum_view view) {
    view.data = device_copy(view.data, bytes_of(&view));
    view.device = TRUESUM_CUDA;
    return view;
}

static void scan_somewhere(truesum_view x, const int *axis, const truesum_view *start,
                           truesum_view out) {
    truesum_view copies[] = {on_gpu(x), on_gpu(start ? *start : x), on_gpu(out)};
    CHECK_OK(
        truesum_scan(TRUESUM_SUM, &copies[0], axis, start ? &copies[1] : NULL, &copies[2], NULL));
    download((void *)out.data, copies[2].data, bytes_of(&out), NULL);
    for (int i = 0; i < COUNT_OF(copies); i++) device_free((void *)copies[i].data);
}

/* Repeating a sample changes no ratio, but it does change the walk. */
static uint64_t ratio_somewhere(const sample *s, truesum_op op, truesum_type type) {
    enum { MOST_REPEATS = 3000 };
    static const int repeats[] = {1, 1, 8, 100, MOST_REPEATS};
    static double repeated[2 * MOST_REPEATS * MAX_TERMS + 1];
    static double *memory;
    if (!memory) memory = device_alloc(sizeof repeated);
    const int64_t count = s->count * PICK(repeats);
    for (int64_t i = 0; i < count; i++) {
        repeated[i] = s->x[i % s->count];
        repeated[count + i] = s->weights[i % s->count];
    }
    upload(memory, repeated, 2 * (size_t)count * sizeof(double));
    truesum_view x = device_view(memory, TRUESUM_F64, 1, &count);
    truesum_view weights = device_view(memory + count, TRUESUM_F64, 1, &count);
    truesum_view out = device_view(memory + 2 * count, type, 0, NULL);
    CHECK_OK(truesum_reduce(op, &x, op == TRUESUM_AVERAGE ? &weights : NULL, NULL, 0, &out, NULL));
    uint64_t bits = 0;
    download(&bits, out.data, (size_t)TYPES[type].size, NULL);
    return bits;
}

/* Of float32 values. The weights, of which there may be just one, have the type of the mean. */
static void average_floats(const float *values, int64_t count, const void *weights,
                           int64_t weight_count, truesum_type type, void *mean) {
    truesum_view views[] = {on_gpu(array_of(values, TRUESUM_F32, 1, &count, NULL)),
                            on_gpu(array_of(weights, type, 1, &weight_count, NULL)),
                            on_gpu(array_of(mean, type, 0, NULL, NULL))};
    CHECK_OK(truesum_reduce(TRUESUM_AVERAGE, &views[0], &views[1], NULL, 0, &views[2], NULL));
    download(mean, views[2].data, (size_t)TYPES[type].size, NULL);
    for (int i = 0; i < COUNT_OF(views); i++) device_free((void *)views[i].data);
}

/* Neighbours that share a weight are added up first, unless no double holds their sum. */
static void test_terms_that_share_a_weight(void) {
    const float values[] = {1, 0x1p-60F, -1, 0, 1, 0x1p-60F, -1, 0};
    double mean = 0;
    average_floats(values, COUNT_OF(values), &(double){3}, 1, TRUESUM_F64, &mean);
    CHECK(mean == 0x1p-62);
}

static void test_a_tiny_weight_breaks_a_tie(void) {
    const float values[] = {1 + 0x1p-23F, 1 + 0x1p-22F, 0};
    const float weights[] = {1, 1, 0x1p-100F};
    float mean = 0;
    average_floats(values, COUNT_OF(values), weights, COUNT_OF(weights), TRUESUM_F32, &mean);
    CHECK(mean == values[0]);
}

/* So a thread comes to need the lead part of the way through its terms. */
static void test_a_tiny_first_term_breaks_ties_far_along(void) {
    enum { COUNT = 9000 };
    static float x[COUNT] = {0x1p-100F, 0x1p20F};
    static float prefixes[COUNT];
    for (int i = 100; i < COUNT; i++) x[i] = one_in(50) ? 0x1p-4F : 1;
    const int64_t count = COUNT;
    scan_somewhere(array_of(x, TRUESUM_F32, 1, &count, NULL), NULL, NULL,
                   array_of(prefixes, TRUESUM_F32, 1, &count, NULL));
    oracle total = {.count = 0};
    for (int i = 0; i < COUNT; i++) {
        oracle_add(&total, number_at(&x[i], TRUESUM_F32, 0));
        CHECK(oracle_accepts(&total, TRUESUM_SUM, &prefixes[i], TRUESUM_F32));
    }
}

int main(void) {
    tsum_context *context = require_gpu();
    test_terms_that_share_a_weight();
    test_a_tiny_weight_breaks_a_tie();
    test_a_tiny_first_term_breaks_ties_far_along();
    for (int variant = 0; variant < CARDS; variant++) {
        pose_as_card(context, variant);
        test_ratio_ties(1000);
        for (truesum_type type = TRUESUM_F16; type <= TRUESUM_F64; type++)
            test_values(type, CARDS - variant);
    }
    test_starts_beyond_doubles();
    return 0;
}
