/* Host accumulators: merging, headroom, lists, and the saved bytes. */
#include <float.h>

#include "vectors.h"

enum {
    COUNT = 300,
    VERSION_AT = 8,
    SPECIAL_AT = 12,
    COUNT_AT = 16,
    SQUARES_AT = 24,
    DIGITS_AT = 32
};

typedef struct {
    unsigned char bytes[TRUESUM_ACC_BYTES];
} saved;

static saved save(const truesum_acc *acc) {
    saved form;
    CHECK_OK(truesum_acc_to_bytes(acc, form.bytes, sizeof form.bytes));
    return form;
}

static truesum_acc acc_of(const double *x, int count) {
    truesum_acc acc = {{0}};
    CHECK_OK(truesum_acc_add_f64(&acc, x, (size_t)count));
    return acc;
}

static void test_any_split_saves_alike(void) {
    double x[COUNT];
    flavour kind = random_flavour(TRUESUM_F64);
    for (int i = 0; i < COUNT; i++) put(x, i, TRUESUM_F64, random_element(TRUESUM_F64, kind));
    oracle exact = exact_total(TRUESUM_SUM, x, NULL, COUNT, TRUESUM_F64);
    truesum_acc whole = acc_of(x, COUNT);
    truesum_acc merged = {{0}};
    truesum_acc raw = {{0}};
    for (int end = COUNT, first; end > 0; end = first) {
        first = random_below(end + 1);
        truesum_acc part = acc_of(x + first, end - first);
        CHECK_OK(truesum_acc_merge(&merged, &part));
        for (int i = 0; i < TRUESUM_ACC_WORDS; i++) raw.words[i] += part.words[i];
    }
    saved form = save(&whole);
    CHECK(oracle_equals_acc(&exact, &whole) && oracle_equals_acc(&exact, &merged));
    CHECK(!memcmp(save(&raw).bytes, form.bytes, sizeof form));
    CHECK_OK(truesum_acc_normalize(&raw));
    CHECK(oracle_equals_acc(&exact, &raw));
    memset(&raw, 1, sizeof raw);
    CHECK_OK(truesum_acc_from_bytes(&raw, form.bytes, sizeof form));
    CHECK(oracle_equals_acc(&exact, &raw));
}

/* The words that an all-reduce of 2^31 accumulators with the fullest digits would leave. */
static void test_headroom(int64_t digit) {
    truesum_acc acc = {.words[TRUESUM_ACC_COUNT] = 1LL << 31};
    oracle exact = {.count = 0};
    for (int i = 0; i < 130; i++) acc.words[i] = digit * (1LL << 31);
    oracle_add_acc(&exact, &acc, false);
    oracle_add_acc(&exact, &acc, false);
    CHECK_OK(truesum_acc_merge(&acc, &acc));
    CHECK(oracle_equals_acc(&exact, &acc));
}

/* The greatest and the least products, doubled until the count is full. */
static void test_greatest_total(void) {
    const double x[] = {DBL_MAX, DBL_TRUE_MIN};
    for (int64_t count = 1; count <= 2; count++) {
        truesum_acc acc;
        truesum_acc loaded;
        truesum_view view = {.data = x, .type = TRUESUM_F64, .ndim = 1, .shape = &count};
        truesum_view out = {.data = &acc, .type = TRUESUM_ACC};
        CHECK_OK(truesum_reduce(TRUESUM_SUM_SQUARES, &view, NULL, NULL, 0, &out, NULL));
        oracle exact = exact_total(TRUESUM_SUM_SQUARES, x, NULL, count, TRUESUM_F64);
        while (exact.count < 1LL << 62) {
            oracle_add_acc(&exact, &acc, false);
            CHECK_OK(truesum_acc_merge(&acc, &acc));
        }
        CHECK_FAILS(truesum_acc_merge(&acc, &acc), TRUESUM_ERROR_VALUE, "count");
        CHECK_OK(truesum_acc_from_bytes(&loaded, save(&acc).bytes, TRUESUM_ACC_BYTES));
        CHECK(oracle_equals_acc(&exact, &acc) && oracle_equals_acc(&exact, &loaded));
    }
}

static void test_full_count(void) {
    const float one = 1;
    const int64_t three = 3;
    const truesum_acc full = {.words[TRUESUM_ACC_COUNT] = INT64_MAX};
    truesum_acc accs[] = {full, full, full};
    truesum_acc acc = full;
    truesum_view x = {.data = accs, .type = TRUESUM_ACC, .ndim = 1, .shape = &three};
    truesum_view out = {.data = &acc, .type = TRUESUM_ACC};
    CHECK_FAILS(truesum_acc_add_f32(&acc, &one, 1), TRUESUM_ERROR_VALUE, "count");
    CHECK_FAILS(truesum_reduce(TRUESUM_SUM, &x, NULL, NULL, 0, &out, NULL), TRUESUM_ERROR_VALUE,
                "count");
    CHECK(!memcmp(&acc, &full, sizeof acc));
}

static void test_list_of_mixed_types(void) {
    const float floats[] = {0x1p100F, 3};
    const int8_t bytes[] = {-128, 5};
    const int64_t lengths[] = {2, 0};
    truesum_view list[] = {{floats, TRUESUM_F32, 1, lengths, NULL, TRUESUM_CPU, 0, 0},
                           {NULL, TRUESUM_F64, 1, lengths + 1, NULL, TRUESUM_CPU, 0, 0},
                           {bytes, TRUESUM_I8, 1, lengths, NULL, TRUESUM_CPU, 0, 0}};
    const double same[] = {0x1p100, 3, -128, 5};
    truesum_acc acc;
    truesum_view out = {.data = &acc, .type = TRUESUM_ACC};
    for (truesum_op op = TRUESUM_SUM; op <= TRUESUM_NORM; op++) {
        bool dot = op == TRUESUM_DOT;
        oracle exact = exact_total(op, same, dot ? same : NULL, 4, TRUESUM_F64);
        CHECK_OK(truesum_reduce_list(op, list, dot ? list : NULL, 3, &out, NULL));
        CHECK(oracle_equals_acc(&exact, &acc));
    }
    CHECK_FAILS(truesum_reduce_list(99, NULL, NULL, 0, &out, NULL), TRUESUM_ERROR_VALUE,
                "unknown operation");
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.stream = &options;
    for (int i = 0; i < 2; i++) list[i].device = TRUESUM_CUDA, list[i].device_index = i;
    CHECK_FAILS(truesum_reduce_list(TRUESUM_SUM, list, NULL, 2, &out, &options),
                TRUESUM_ERROR_VALUE, "the stream is on cuda:0");
    acc.words[TRUESUM_ACC_WORDS - 1] = 7;
    CHECK_FAILS(truesum_acc_normalize(&acc), TRUESUM_ERROR_VALUE, "reserved word");
}

static void check_refused(const void *bytes, size_t size, const char *words) {
    const truesum_acc before = {{7}};
    truesum_acc acc = before;
    CHECK_FAILS(truesum_acc_from_bytes(&acc, bytes, size), TRUESUM_ERROR_FORMAT, words);
    CHECK(!memcmp(&acc, &before, sizeof acc));
}

/* Changes one byte, and makes the CRC-32 right again. */
static saved with_byte(saved form, int at, int value) {
    uint32_t crc = UINT32_MAX;
    form.bytes[at] = (unsigned char)value;
    for (int bit = 0; bit < 8 * (TRUESUM_ACC_BYTES - 4); bit++)
        crc = crc >> 1 ^ ((crc ^ form.bytes[bit / 8] >> bit % 8) & 1) * 0xEDB88320U;
    crc = ~crc;
    memcpy(form.bytes + TRUESUM_ACC_BYTES - 4, &crc, sizeof crc);
    return form;
}

static void test_damaged_bytes(void) {
    const double x[] = {0.1, -1e300};
    truesum_acc acc = acc_of(x, 2);
    saved good = save(&acc);
    unsigned char longer[TRUESUM_ACC_BYTES + 1] = {0};
    CHECK(!memcmp(with_byte(good, COUNT_AT, 2).bytes, good.bytes, sizeof good));
    check_refused(memcpy(longer, good.bytes, sizeof good), sizeof longer, "too long");
    for (size_t size = 0; size < sizeof good; size++)
        check_refused(good.bytes, size, size < VERSION_AT ? "not a saved" : "truncated");
    for (int bit = 0; bit < 8 * TRUESUM_ACC_BYTES; bit++) {
        saved flipped = good;
        flipped.bytes[bit / 8] ^= 1 << bit % 8;
        check_refused(flipped.bytes, sizeof good, "accumulator");
    }
    check_refused(with_byte(good, VERSION_AT, 2).bytes, sizeof good, "upgrade");
    const int contradictions[][2] = {
        {VERSION_AT, 0},     {SPECIAL_AT, 1}, {SPECIAL_AT, 8},          {COUNT_AT, 0},
        {COUNT_AT + 7, 128}, {SQUARES_AT, 3}, {DIGITS_AT + 4 * 132, 1}, {DIGITS_AT + 4 * 135, 1}};
    for (int i = 0; i < COUNT_OF(contradictions); i++)
        check_refused(with_byte(good, contradictions[i][0], contradictions[i][1]).bytes,
                      sizeof good, "contradict");
}

static void test_bad_arguments(void) {
    truesum_acc acc = {{0}};
    saved form;
    double out = 7;
    CHECK_FAILS(truesum_acc_add_f64(NULL, &out, 1), TRUESUM_ERROR_VALUE, "null");
    CHECK_FAILS(truesum_acc_add_f64(&acc, NULL, 1), TRUESUM_ERROR_VALUE, "null");
    CHECK_FAILS(truesum_acc_merge(&acc, NULL), TRUESUM_ERROR_VALUE, "null");
    CHECK_FAILS(truesum_acc_round(&acc, TRUESUM_DOT, TRUESUM_F64, &out), TRUESUM_ERROR_VALUE,
                "sum");
    CHECK_FAILS(truesum_acc_round(&acc, TRUESUM_SUM, TRUESUM_I64, &out), TRUESUM_ERROR_TYPE,
                "int64");
    CHECK_FAILS(truesum_acc_to_bytes(&acc, &form, sizeof form - 1), TRUESUM_ERROR_VALUE, "580");
    acc.words[TRUESUM_ACC_SQUARES] = 1;
    CHECK_FAILS(truesum_acc_normalize(&acc), TRUESUM_ERROR_VALUE, "never zeroed");
    CHECK(out == 7);
}

static double pair(const truesum_acc *first, const truesum_acc *second, truesum_op op,
                   int64_t correction) {
    double result;
    CHECK_OK(truesum_acc_round_pair(first, second, op, correction, TRUESUM_F64, &result));
    return result;
}

static truesum_acc total_of(truesum_op op, const double *x, int64_t n) {
    truesum_acc total;
    truesum_view terms = {x, TRUESUM_F64, 1, &n, NULL, TRUESUM_CPU, 0, 0};
    truesum_view out = {.data = &total, .type = TRUESUM_ACC};
    CHECK_OK(truesum_reduce(op, &terms, NULL, NULL, 0, &out, NULL));
    return total;
}

static void test_pairs(void) {
    const double x[] = {1e15 + 4, 1e15 + 7, 1e15 + 13, 1e15 + 16, 0x1p1023, 0x1p1023, -3, INFINITY};
    truesum_acc values = total_of(TRUESUM_SUM, x, 4);
    truesum_acc squares = total_of(TRUESUM_SUM_SQUARES, x, 4);
    CHECK(pair(&values, &squares, TRUESUM_VAR, 1) == 30);
    CHECK(pair(&values, &squares, TRUESUM_STD, 0) == sqrt(22.5));
    CHECK(isnan(pair(&values, &squares, TRUESUM_VAR, 4)));

    truesum_acc huge = total_of(TRUESUM_SUM, x + 4, 2);
    truesum_acc negative = total_of(TRUESUM_SUM, x + 6, 1);
    truesum_acc infinite = total_of(TRUESUM_SUM, x + 7, 1);
    truesum_acc empty = {{0}};
    CHECK(pair(&huge, &negative, TRUESUM_AVERAGE, 0) == 0x1p1023 / -1.5);
    CHECK(pair(&infinite, &negative, TRUESUM_AVERAGE, 0) == -INFINITY);
    CHECK(pair(&negative, &infinite, TRUESUM_AVERAGE, 0) == 0);
    CHECK(isnan(pair(&huge, &empty, TRUESUM_AVERAGE, 0)));

    /* Words as an all-reduce leaves them, at both ends of the range, and the greatest count. */
    truesum_acc wide = {{[0] = INT64_MIN, [ACC_DIGITS - 2] = INT64_MAX}};
    CHECK(pair(&wide, &wide, TRUESUM_AVERAGE, 0) == 1);
    wide.words[TRUESUM_ACC_COUNT] = INT64_MAX;
    truesum_acc its_squares = wide;
    its_squares.words[TRUESUM_ACC_SQUARES] = INT64_MAX;
    CHECK(isnan(pair(&wide, &its_squares, TRUESUM_VAR, 0)));

    double out = -1;
    CHECK_FAILS(truesum_acc_round_pair(&squares, &values, TRUESUM_VAR, 0, TRUESUM_F64, &out),
                TRUESUM_ERROR_VALUE, "their squares");
    CHECK_FAILS(truesum_acc_round_pair(&huge, &squares, TRUESUM_STD, 0, TRUESUM_F64, &out),
                TRUESUM_ERROR_VALUE, "2 values but 4 squares");
    CHECK_FAILS(truesum_acc_round_pair(&values, &squares, TRUESUM_SUM, 0, TRUESUM_F64, &out),
                TRUESUM_ERROR_VALUE, "two accumulators");
    CHECK_FAILS(truesum_acc_round(&values, TRUESUM_VAR, TRUESUM_F64, &out), TRUESUM_ERROR_VALUE,
                "sum, mean or norm");
    CHECK(out == -1);
}

int main(void) {
    test_pairs();
    for (int i = 0; i < 300; i++) test_any_split_saves_alike();
    test_headroom(INT32_MAX);
    test_headroom(INT32_MIN);
    test_greatest_total();
    test_full_count();
    test_list_of_mixed_types();
    test_damaged_bytes();
    test_bad_arguments();
    return 0;
}
