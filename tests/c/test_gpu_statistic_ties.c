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

/* Neighbours that share a weight are added up first, unless no double holds their sum. */
static void test_terms_that_share_a_weight(void) {
    const float values[] = {1, 0x1p-60F, -1, 0, 1, 0x1p-60F, -1, 0};
    const double weight = 3;
    const int64_t count = COUNT_OF(values);
    double mean = 0;
    truesum_view views[] = {on_gpu((truesum_view){values, TRUESUM_F32, 1, &count, NULL, 0, 0, 0}),
                            on_gpu((truesum_view){.data = &weight, .type = TRUESUM_F64}),
                            on_gpu((truesum_view){.data = &mean, .type = TRUESUM_F64})};
    CHECK_OK(truesum_reduce(TRUESUM_AVERAGE, &views[0], &views[1], NULL, 0, &views[2], NULL));
    download(&mean, views[2].data, sizeof mean, NULL);
    CHECK(mean == 0x1p-62);
    for (int i = 0; i < COUNT_OF(views); i++) device_free((void *)views[i].data);
}

int main(void) {
    tsum_context *context = require_gpu();
    test_terms_that_share_a_weight();
    for (int variant = 0; variant < CARDS; variant++) {
        pose_as_card(context, variant);
        test_ratio_ties(1000);
        for (truesum_type type = TRUESUM_F16; type <= TRUESUM_F64; type++)
            test_values(type, CARDS - variant);
    }
    test_starts_beyond_doubles();
    return 0;
}
