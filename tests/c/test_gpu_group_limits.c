/* Keyed sums on a GPU at their budgets. With an argument, it leaves out the largest cases. */
#include "cuda/walks/walks.h"
#include "gpu.h"
#include "random.h"

enum { GROUPS = 3 };

static void check_groups(truesum_op op, const truesum_view *x, const truesum_view *keys,
                         const oracle *totals, tsum_keyed_walk walk) {
    const int64_t groups = GROUPS;
    double got[GROUPS];
    truesum_view out = device_view(device_alloc(sizeof got), TRUESUM_F64, 1, &groups);
    tsum_force_keyed_walk(walk);
    CHECK_OK(truesum_reduce_groups(op, x, NULL, keys, 0, NULL, &out, NULL));
    download(got, out.data, sizeof got, NULL);
    for (int g = 0; g < GROUPS; g++) CHECK(oracle_accepts(&totals[g], op, &got[g], TRUESUM_F64));
    device_free((void *)out.data);
}

/* One element and one key, repeated. */
static void test_one_key(uint64_t bits, truesum_type type, int64_t n, tsum_keyed_walk walk) {
    const int64_t stride = 0;
    const int64_t key = 1;
    truesum_view x = device_view(device_copy(&bits, sizeof bits), type, 1, &n);
    truesum_view keys = device_view(device_copy(&key, sizeof key), TRUESUM_I64, 1, &n);
    x.strides = keys.strides = &stride;
    oracle totals[GROUPS] = {{.count = 0}, repeated(bits, type, TRUESUM_SUM, n), {.count = 0}};
    check_groups(TRUESUM_SUM, &x, &keys, totals, walk);
    check_groups(TRUESUM_MEAN, &x, &keys, totals, walk);
    device_free((void *)x.data);
    device_free((void *)keys.data);
}

/* All-ones mantissas, shifted as far as a plane allows, fill a word in one round. */
static void test_fullest_words(int64_t n, tsum_keyed_walk walk) {
    for (int negative = 0; negative < 2; negative++) {
        test_one_key(float_bits(TRUESUM_F32, negative, 127, UINT64_MAX), TRUESUM_F32, n, walk);
        test_one_key(float_bits(TRUESUM_F32, negative, 254, UINT64_MAX), TRUESUM_F32, n, walk);
        test_one_key(float_bits(TRUESUM_F64, negative, 1020, UINT64_MAX), TRUESUM_F64, n, walk);
        test_one_key(float_bits(TRUESUM_F64, negative, 2046, UINT64_MAX), TRUESUM_F64, n, walk);
    }
    test_one_key(UINT64_MAX, TRUESUM_U64, n, walk);
    test_one_key(sign_of(TRUESUM_I64), TRUESUM_I64, n, walk);
}

/* The second round's terms are larger, and so reach the planes that the first was carried into. */
static void test_rounds_of_varied_terms(truesum_type type) {
    const int64_t n = TSUM_ROUND_TERMS + 100003;
    size_t size = (size_t)TYPES[type].size;
    char *terms = malloc((size_t)n * size);
    uint8_t *labels = malloc((size_t)n);
    oracle totals[GROUPS] = {{.count = 0}};
    for (int64_t i = 0; i < n; i++) {
        int field = top_field(type) / 2 - 20 + random_below(i < TSUM_ROUND_TERMS ? 18 : 38);
        uint64_t bits = float_bits(type, i % GROUPS == 1 || one_in(8), field, random_bits());
        labels[i] = (uint8_t)(i % GROUPS);
        memcpy(terms + (size_t)i * size, &bits, size);
        oracle_add(&totals[labels[i]], number_from_bits(bits, type));
    }
    truesum_view x = device_view(device_copy(terms, (size_t)n * size), type, 1, &n);
    truesum_view keys = device_view(device_copy(labels, (size_t)n), TRUESUM_U8, 1, &n);
    check_groups(TRUESUM_SUM, &x, &keys, totals, TSUM_SCATTER);
    check_groups(TRUESUM_MEAN, &x, &keys, totals, TSUM_SCATTER);
    device_free((void *)x.data);
    device_free((void *)keys.data);
    free(terms);
    free(labels);
}

/* The total lies just above a tie, by a bit that a double cannot hold: one plane's word has 57. */
static void test_words_beyond_a_double(tsum_keyed_walk walk) {
    enum { N = (1 << 18) + 2 };
    static float terms[N];
    const int64_t n = N, stride = 0, groups = 1;
    for (int i = 2; i < N; i++) terms[i] = 1;
    terms[0] = 0x1p-6F - 0x1p-15F;
    terms[1] = 0x1p-15F + 0x1p-38F;
    truesum_view x = device_view(device_copy(terms, sizeof terms), TRUESUM_F32, 1, &n);
    truesum_view keys = device_view(device_copy(&stride, sizeof stride), TRUESUM_I64, 1, &n);
    truesum_view out = device_view(device_alloc(sizeof(float)), TRUESUM_F32, 1, &groups);
    keys.strides = &stride;
    tsum_force_keyed_walk(walk);
    CHECK_OK(truesum_reduce_groups(TRUESUM_SUM, &x, NULL, &keys, 0, NULL, &out, NULL));
    float got;
    download(&got, out.data, sizeof got, NULL);
    CHECK(got == 0x1p18F + 0x1p-5F);
}

/* An odd width gives each output a thread of its own, and these are more than 2^31. */
static void test_many_outputs(void) {
    enum { WIDTH = (1 << 15) + 1, LAST = 1 << 16, ONE = 0x3C00, TWO = 0x4000 };
    const int64_t shape[] = {2, WIDTH}, out_shape[] = {LAST + 1, WIDTH}, strides[] = {0, 0};
    const int32_t labels[] = {LAST, LAST};
    static uint16_t got[2][WIDTH];
    size_t bytes = sizeof *got * (LAST + 1);
    if (free_device_bytes() < 2 * bytes) return;
    truesum_view x = device_view(device_copy(&(uint16_t){ONE}, 2), TRUESUM_F16, 2, shape);
    truesum_view keys = device_view(device_copy(labels, sizeof labels), TRUESUM_I32, 1, shape);
    truesum_view out = device_view(device_alloc(bytes), TRUESUM_F16, 2, out_shape);
    x.strides = strides;
    CHECK_OK(TSUM_CU(cuMemsetD8Async, (void *)out.data, 1, bytes, NULL));
    CHECK_OK(truesum_reduce_groups(TRUESUM_SUM, &x, NULL, &keys, 0, NULL, &out, NULL));
    download(got, (const char *)out.data + bytes - sizeof got, sizeof got, NULL);
    for (int i = 0; i < WIDTH; i++) CHECK(got[0][i] == 0 && got[1][i] == TWO);
    device_free((void *)out.data);
}

int main(int argc, char **argv) {
    (void)argv;
    require_gpu();
    test_words_beyond_a_double(TSUM_SCATTER);
    test_words_beyond_a_double(TSUM_GATHER);
    test_rounds_of_varied_terms(TRUESUM_F32);
    test_rounds_of_varied_terms(TRUESUM_F64);
    test_fullest_words(2 * (int64_t)TSUM_ROUND_TERMS + 5, TSUM_SCATTER);
    test_fullest_words(1 << 22, TSUM_GATHER);
    if (argc > 1) return 0;
    test_one_key(0x7F7FFFFF, TRUESUM_F32, ((int64_t)1 << 32) + 3, TSUM_SCATTER);
    /* The most parts that one bucket may have. */
    if (free_device_bytes() > (size_t)16 << 30)
        test_one_key(0x457FFFFF, TRUESUM_F32, ((int64_t)1 << 30) + (1 << 20), TSUM_GATHER);
    test_many_outputs();
    return 0;
}
