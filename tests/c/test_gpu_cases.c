/* What random reductions seldom reach on the GPU: the exact fallback after every walk, long and bad
 * segments, lists, and bad pointers. */
#include "gpu.h"
#include "random.h"

/* A huge pair that cancels, around terms too small beside it for any interval to keep. */
static void fill_hard_sum(char *first, int64_t stride, int64_t terms, truesum_type type) {
    int top = top_field(type);
    uint64_t huge = float_bits(type, false, top - 2, random_bits());
    for (int64_t t = 0; t < terms; t++) {
        int field = 1 + random_below(top / 2);
        uint64_t bits = float_bits(type, one_in(2), field, random_bits());
        if (terms > 2 && (t == 0 || t == terms - 1)) bits = t ? huge | sign_of(type) : huge;
        memcpy(first + t * stride, &bits, (size_t)TYPES[type].size);
    }
}

static bool sum_is_right(const char *first, int64_t stride, int64_t terms, truesum_type type,
                         const void *got) {
    oracle total = {.count = 0};
    for (int64_t t = 0; t < terms; t++) oracle_add(&total, number_at(first + t * stride, type, 0));
    return oracle_accepts(&total, TRUESUM_SUM, got, type);
}

/* Sums a row-major matrix along an axis. */
static void check_sums(const char *host, truesum_type type, const int64_t shape[2], int axis) {
    int64_t size = TYPES[type].size;
    int64_t strides[] = {shape[1] * size, size};
    int64_t outputs = shape[1 - axis];
    char *got = malloc((size_t)(outputs * size));
    truesum_view x =
        device_view(device_copy(host, (size_t)(shape[0] * strides[0])), type, 2, shape);
    truesum_view out = device_view(device_alloc((size_t)(outputs * size)), type, 1, &outputs);
    CHECK_OK(truesum_reduce(TRUESUM_SUM, &x, NULL, &axis, 1, &out, NULL));
    download(got, out.data, (size_t)(outputs * size), NULL);
    for (int64_t o = 0; o < outputs; o++)
        CHECK(sum_is_right(host + o * strides[1 - axis], strides[axis], shape[axis], type,
                           got + o * size));
    device_free((void *)x.data);
    device_free((void *)out.data);
    free(got);
}

static void test_fallback(truesum_type type, int64_t outputs, int64_t terms, int axis) {
    int64_t size = TYPES[type].size;
    int64_t shape[] = {axis ? outputs : terms, axis ? terms : outputs};
    char *host = calloc((size_t)(outputs * terms), (size_t)size);
    for (int64_t o = 0; o < outputs; o++)
        if (o == 0 || !one_in(5))
            fill_hard_sum(host + o * (axis ? terms : 1) * size, (axis ? 1 : outputs) * size, terms,
                          type);
    check_sums(host, type, shape, axis);
    free(host);
}

/* The last pass then narrows its tiles to 1, 2, 4, 8 or 16 outputs, some with lanes to spare. */
static void test_a_few_hard_columns(truesum_type type) {
    const int64_t shape[] = {9000, 6 * 32};
    const int hard_in_tile[] = {1, 2, 3, 0, 7, 11};
    int64_t size = TYPES[type].size;
    char *host = calloc((size_t)(shape[0] * shape[1]), (size_t)size);
    for (int tile = 0; tile < COUNT_OF(hard_in_tile); tile++)
        for (int h = 0; h < hard_in_tile[tile]; h++)
            fill_hard_sum(host + (32 * tile + (5 + 13 * h) % 32) * size, shape[1] * size, shape[0],
                          type);
    check_sums(host, type, shape, 0);
    free(host);
}

/* Powers of two and all-ones mantissas, a precision apart, land on ties and just beside them. */
static void test_ties_in_short_sums(truesum_type type, int64_t terms) {
    const int64_t outputs = 20000;
    int64_t size = TYPES[type].size;
    int64_t shape[] = {outputs, terms};
    int top = top_field(type);
    char *host = malloc((size_t)(outputs * terms * size));
    for (int64_t i = 0, highest = 0; i < outputs * terms; i++) {
        const uint64_t fractions[] = {0, 0, 1, UINT64_MAX};
        const int steps[] = {0, 0, 1, 1, 2, 4, 9};
        if (i % terms == 0) highest = one_in(10) ? top - 1 : random_below(top);
        int64_t field = highest - PICK(steps) * (TYPES[type].fraction_bits + 1) - random_below(2);
        uint64_t bits = float_bits(type, one_in(2), (int)tsum_max(field, 0), PICK(fractions));
        memcpy(host + i * size, &bits, (size_t)size);
    }
    check_sums(host, type, shape, 1);
    free(host);
}

enum { SEGMENTS = 300, MAX_WIDTH = 40 };

static void run_segments(const truesum_view *x, const int32_t *offsets, char *got) {
    int64_t offset_count = SEGMENTS + 1;
    int64_t shape[] = {SEGMENTS, x->shape[1]};
    size_t bytes = (size_t)(SEGMENTS * shape[1] * TYPES[x->type].size);
    truesum_view ends = device_view(device_copy(offsets, sizeof(int32_t[SEGMENTS + 1])),
                                    TRUESUM_I32, 1, &offset_count);
    truesum_view out = device_view(device_alloc(bytes), x->type, 2, shape);
    CHECK_OK(truesum_reduce_segments(TRUESUM_SUM, x, NULL, &ends, &out, NULL));
    download(got, out.data, bytes, NULL);
    device_free((void *)ends.data);
    device_free((void *)out.data);
}

static void test_skewed_then_bad_segments(truesum_type type, int64_t width, int64_t longest) {
    static char got[SEGMENTS * MAX_WIDTH * 8];
    int64_t size = TYPES[type].size;
    int32_t offsets[SEGMENTS + 1] = {3};
    for (int s = 0; s < SEGMENTS; s++)
        offsets[s + 1] = offsets[s] + random_below(s % 50 < 2 ? longest : s % 9 ? 12 : 900);
    int64_t shape[] = {offsets[SEGMENTS] + 2, width};
    char *host = calloc((size_t)(shape[0] * width), (size_t)size);
    for (int64_t o = 0; o < SEGMENTS * width; o++)
        fill_hard_sum(host + (offsets[o / width] * width + o % width) * size, width * size,
                      offsets[o / width + 1] - offsets[o / width], type);
    truesum_view x =
        device_view(device_copy(host, (size_t)(shape[0] * width * size)), type, 2, shape);

    const int32_t bad_offsets[] = {-1, 0, INT32_MAX, (int32_t)shape[0] + 1};
    for (int b = 0; b < COUNT_OF(bad_offsets); b++) {
        int32_t bad[SEGMENTS + 1];
        memcpy(bad, offsets, sizeof bad);
        bad[b == 3 ? SEGMENTS : 70 * b] = bad_offsets[b];
        run_segments(&x, bad, got);
        for (int64_t o = 0; o < SEGMENTS * width; o++)
            CHECK(isnan(number_at(got + o * size, type, 0).value));
    }
    run_segments(&x, offsets, got);
    for (int64_t o = 0; o < SEGMENTS * width; o++)
        CHECK(sum_is_right(host + (offsets[o / width] * width + o % width) * size, width * size,
                           offsets[o / width + 1] - offsets[o / width], type, got + o * size));
    device_free((void *)x.data);
    free(host);
}

/* More arrays than a launch takes, of every type, with some empty, strided or negated. */
static void test_list(truesum_op op, bool to_host) {
    enum { ARRAYS = 700, ROOM = 1 << 18 };
    static uint32_t host[ROOM];
    static truesum_view views[2][ARRAYS];
    static int64_t lengths[ARRAYS];
    static int64_t strides[ARRAYS];
    /* With this bit of each byte clear, every float type reads finite values anywhere. */
    for (int i = 0; i < ROOM; i++) host[i] = (uint32_t)random_bits() & ~0x10101010U;
    char *memory = device_copy(host, sizeof host);
    oracle total = {.count = 0};
    for (int a = 0; a < ARRAYS; a++) {
        truesum_type type = one_in(2) ? TRUESUM_F32 : TRUESUM_BOOL + random_below(TRUESUM_F64);
        int64_t size = TYPES[type].size;
        lengths[a] = one_in(10) ? 0 : random_below(one_in(50) ? 30000 : 100);
        strides[a] = one_in(20) ? 2 * size : size;
        int64_t starts[2] = {size * random_below(1000)};
        starts[1] = starts[0] + (one_in(10) ? size : 4096);
        for (int v = 0; v < 2; v++) {
            views[v][a] = device_view(memory + starts[v], type, 1, &lengths[a]);
            views[v][a].strides = &strides[a];
            views[v][a].flags = one_in(30) ? TRUESUM_NEGATED : 0;
        }
        for (int64_t t = 0; t < lengths[a]; t++) {
            const char *at = (const char *)host + t * strides[a];
            number x = number_at(at + starts[0], type, views[0][a].flags);
            number y = op == TRUESUM_SUM ? (number){1, 0, false, 1} : x;
            if (op == TRUESUM_DOT) y = number_at(at + starts[1], type, views[1][a].flags);
            oracle_add_product(&total, x, y);
            total.squares += op == TRUESUM_SUM_SQUARES;
        }
    }
    truesum_acc got;
    truesum_view out = device_view(memory + sizeof host - sizeof got, TRUESUM_ACC, 0, NULL);
    if (to_host) out = (truesum_view){.data = &got, .type = TRUESUM_ACC};
    CHECK_OK(
        truesum_reduce_list(op, views[0], op == TRUESUM_DOT ? views[1] : NULL, ARRAYS, &out, NULL));
    if (!to_host) download(&got, out.data, sizeof got, NULL);
    CHECK(oracle_equals_acc(&total, &got));
    device_free(memory);
}

static void test_bad_pointers_are_named(void) {
    float host[] = {1, 2, 3, 0};
    float *x = device_copy(host, sizeof host);
    CHECK_FAILS(truesum_cuda_sum_f32(NULL, 3, x + 3, NULL), TRUESUM_ERROR_VALUE, "x is a null");
    CHECK_FAILS(truesum_cuda_sum_f32(x, 3, NULL, NULL), TRUESUM_ERROR_VALUE, "out is a null");
    CHECK_FAILS(truesum_cuda_sum_f32(host, 3, x + 3, NULL), TRUESUM_ERROR_VALUE, "host pointer");
    CHECK_FAILS(truesum_cuda_sum_f32(x, 3, host, NULL), TRUESUM_ERROR_VALUE, "host pointer");
    CHECK_OK(truesum_cuda_sum_f32(x, 3, x + 3, NULL));
    download(host, x, sizeof host, NULL);
    CHECK(host[3] == 6);
    device_free(x);
}

static void test_managed_and_pinned_memory(void) {
    enum { ANY_STREAM = 1 };
    float *managed;
    float *pinned;
    DRIVER(cuMemAllocManaged, (float **, size_t, unsigned), &managed, sizeof(float[2]), ANY_STREAM);
    CHECK_OK(TSUM_CU(cuMemHostAlloc, (void **)&pinned, sizeof(float[2]), 0));
    managed[0] = 1, managed[1] = 2, pinned[1] = 4;
    CHECK_OK(truesum_cuda_sum_f32(managed, 2, pinned, NULL));
    CHECK_OK(truesum_cuda_sum_f32(pinned, 2, managed, NULL));
    CHECK_OK(TSUM_CU(cuStreamSynchronize, NULL));
    CHECK(managed[0] == 7);
}

static void test_registered_memory(void) {
    static _Alignas(4096) float page[1024] = {[8] = 1, [9] = 2, [10] = 4};
    DRIVER(cuMemHostRegister_v2, (void *, size_t, unsigned), page, sizeof page, 0);
    CHECK_OK(truesum_cuda_sum_f32(page + 8, 3, page + 100, NULL));
    CHECK_OK(TSUM_CU(cuStreamSynchronize, NULL));
    CHECK(page[100] == 7);
}

static void test_unaligned_offsets(void) {
    const float terms[] = {1, 2, 4, 8};
    const int64_t ends[] = {0, 1, 4};
    const int64_t lengths[] = {COUNT_OF(terms), COUNT_OF(ends), COUNT_OF(ends) - 1};
    char *memory = device_alloc(64);
    float got[2];
    upload(memory + 1, ends, sizeof ends);
    truesum_view x = device_view(device_copy(terms, sizeof terms), TRUESUM_F32, 1, &lengths[0]);
    truesum_view offsets = device_view(memory + 1, TRUESUM_I64, 1, &lengths[1]);
    truesum_view out = device_view(memory + 35, TRUESUM_F32, 1, &lengths[2]);
    CHECK_OK(truesum_reduce_segments(TRUESUM_SUM, &x, NULL, &offsets, &out, NULL));
    download(got, out.data, sizeof got, NULL);
    CHECK(got[0] == 1 && got[1] == 14);
}

/* By adding terms, and by merging: neither may leave a total that looks right. */
static void test_a_count_that_overflows(void) {
    const truesum_acc nearly_full[] = {{.words[TRUESUM_ACC_COUNT] = INT64_MAX - 1},
                                       {.words[TRUESUM_ACC_COUNT] = 2}};
    const float terms[] = {1, 2};
    const int64_t two = 2;
    truesum_view x = device_view(device_copy(terms, sizeof terms), TRUESUM_F32, 1, &two);
    truesum_view both =
        device_view(device_copy(nearly_full, sizeof nearly_full), TRUESUM_ACC, 1, &two);
    truesum_view first = device_view(both.data, TRUESUM_ACC, 0, NULL);
    truesum_view out = device_view(device_alloc(sizeof(float)), TRUESUM_F32, 0, NULL);
    truesum_options adding = TRUESUM_OPTIONS_INIT;
    adding.flags = TRUESUM_ACCUMULATE;
    float sum;
    truesum_acc total;
    CHECK_OK(truesum_reduce(TRUESUM_SUM, &both, NULL, NULL, 0, &out, NULL));
    download(&sum, out.data, sizeof sum, NULL);
    CHECK(isnan(sum));
    CHECK_OK(truesum_reduce(TRUESUM_SUM, &x, NULL, NULL, 0, &first, &adding));
    CHECK_OK(truesum_reduce(TRUESUM_SUM, &first, NULL, NULL, 0, &out, NULL));
    download(&sum, out.data, sizeof sum, NULL);
    download(&total, first.data, sizeof total, NULL);
    CHECK(isnan(sum));
    CHECK_FAILS(truesum_acc_normalize(&total), TRUESUM_ERROR_VALUE, "count is out of range");
}

int main(void) {
    static const int64_t shapes[][2] = {{1, 100},    {1, 70001},  {3, 40000},  {64, 4096},
                                        {300, 8200}, {5000, 4},   {3000, 13},  {2000, 16},
                                        {900, 128},  {400, 1024}, {4, 100000}, {2100, 600}};
    static const truesum_type types[] = {TRUESUM_BF16, TRUESUM_F32, TRUESUM_F64};
    tsum_context *context = require_gpu();
    for (int i = 0; i < COUNT_OF(types) * CARDS; i++) {
        int t = i % COUNT_OF(types);
        pose_as_card(context, CARDS - 1 - i / COUNT_OF(types));
        for (int s = 0; s < 2 * COUNT_OF(shapes); s++)
            test_fallback(types[t], shapes[s / 2][0], shapes[s / 2][1], s % 2);
        test_a_few_hard_columns(types[t]);
        for (int terms = 3; terms <= 9; terms++) test_ties_in_short_sums(types[t], terms);
        test_skewed_then_bad_segments(types[t], 1, 65000);
        if (i / COUNT_OF(types) == CARDS - 1) test_skewed_then_bad_segments(types[t], 1, 600000);
        test_skewed_then_bad_segments(types[t], 3, 25000);
        test_skewed_then_bad_segments(types[t], MAX_WIDTH, 6000);
    }
    for (int to_host = 0; to_host < 2; to_host++) {
        test_list(TRUESUM_SUM, to_host);
        test_list(TRUESUM_DOT, to_host);
        test_list(TRUESUM_SUM_SQUARES, to_host);
    }
    test_bad_pointers_are_named();
    test_managed_and_pinned_memory();
    test_registered_memory();
    test_unaligned_offsets();
    test_a_count_that_overflows();
    return 0;
}
