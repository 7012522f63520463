/* Keyed sums at the limits of their intervals, of their keys and of the sort's entries. */
#include "cpu/groups/groups.h"
#include "paths.h"
#include "random.h"

enum { WIDE = 32, MAX_TERMS = 2049, MAX_GROUPS = 100000 };

static const int WIDTHS[] = {1, WIDE}; /* added to cells, and sorted */
static uint64_t results[MAX_GROUPS * WIDE];

/* Every column is the same. A stride of 0 repeats one term, or one key. */
typedef struct {
    truesum_type type;
    const void *terms;
    int64_t term_stride;
    const int64_t *keys;
    int64_t key_stride;
    int64_t count;
    int64_t groups;
    truesum_type out_type;
    bool has_start; /* in the results */
} keyed_column;

static void sum_columns(keyed_column column, int width, int threads) {
    size_t size = (size_t)TYPES[column.type].size;
    int64_t rows = column.term_stride ? column.count : 1;
    char *data = malloc((size_t)(rows * width) * size);
    for (int64_t i = 0; i < rows * width; i++)
        memcpy(data + i * size, (const char *)column.terms + i / width * column.term_stride, size);
    const int64_t shape[] = {column.count, width};
    const int64_t strides[] = {column.term_stride * width, (int64_t)size};
    const int64_t out_shape[] = {column.groups, width};
    truesum_view x = {data, column.type, 2, shape, .strides = strides};
    truesum_view keys = {column.keys, TRUESUM_I64, 1, shape, .strides = &column.key_stride};
    truesum_view out = {results, column.out_type, 2, .shape = out_shape};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.threads = threads;
    CHECK_OK(truesum_reduce_groups(TRUESUM_SUM, &x, NULL, &keys, 0, column.has_start ? &out : NULL,
                                   &out, &options));
    free(data);
}

static const char *result_at(int64_t index, truesum_type type) {
    return (const char *)results + index * TYPES[type].size;
}

/* More of the greatest significands than an int64 could hold, and than the tail alone is used for.
 */
static void test_one_hot_key(truesum_type type, truesum_type out_type, int64_t groups, int width) {
    const int64_t count = ((int64_t)1 << (UNDER_A_TOOL || width > 1 ? 18 : 25)) + 5;
    const int64_t key = groups - 1;
    const uint64_t bits = float_bits(type, true, top_field(type) / 2, UINT64_MAX);
    oracle total = {.count = 0};
    oracle_add_product(&total, number_from_bits(bits, type),
                       number_from_bits((uint64_t)count, TRUESUM_I64));
    sum_columns((keyed_column){type, &bits, 0, &key, 0, count, groups, out_type, false}, width,
                1 + random_below(3));
    for (int64_t i = 0; i < groups * width; i++) {
        if (i / width == key)
            CHECK(oracle_accepts(&total, TRUESUM_SUM, result_at(i, out_type), out_type));
        else
            CHECK(number_at(result_at(i, out_type), out_type, 0).digits == 0);
    }
}

/* A tie, and a term far below any interval's reach that breaks it, in each order and of each sign.
 * The first may be the start. They lie far apart, so that threads and copies of a cell share them.
 */
static void test_broken_tie(truesum_type type, int depth, int variant, int width) {
    static const int64_t key = 0;
    enum { COUNT = 300 };
    const int one = top_field(type) / 2;
    const int half_ulp = one - TYPES[type].fraction_bits - 1;
    const bool negative = variant & 1;
    const bool has_start = variant & 2;
    const uint64_t parts[] = {float_bits(type, negative, one, variant & 4 ? 1 : 0),
                              float_bits(type, negative, half_ulp, 0),
                              float_bits(type, variant & 8, half_ulp - depth, 0)};
    uint64_t terms[COUNT] = {0};
    oracle total = {.count = 0};
    size_t size = (size_t)TYPES[type].size;
    for (int i = 0; i < 3; i++) {
        uint64_t bits = parts[(i + variant / 16) % 3];
        oracle_add(&total, number_from_bits(bits, type));
        for (int column = 0; i == 0 && has_start && column < width; column++)
            memcpy((char *)results + column * size, &bits, size);
        if (i || !has_start)
            memcpy((char *)terms + (i * 100 + random_below(100)) * size, &bits, size);
    }
    sum_columns((keyed_column){type, terms, (int64_t)size, &key, 0, COUNT, 1, type, has_start},
                width, 1 + random_below(3));
    for (int i = 0; i < width; i++)
        CHECK(oracle_accepts(&total, TRUESUM_SUM, result_at(i, type), type));
}

/* All that is left is a term of which the head and the tail could keep no bit. */
static void test_lost_term(int width) {
    static const int64_t key = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        const double terms[] = {1, sign * 0x1p-200, -1};
        sum_columns(
            (keyed_column){TRUESUM_F64, terms, sizeof *terms, &key, 0, 3, 1, TRUESUM_F64, false},
            width, 1);
        for (int i = 0; i < width; i++) CHECK(!memcmp(&results[i], &terms[1], sizeof *terms));
    }
}

/* Only the exact walk takes these products, and only it learns that the mask leaves a column none.
 */
static void test_start_of_an_emptied_group(void) {
    static const int64_t shape[] = {1, 2};
    static const int64_t terms[] = {3, 5};
    static const int64_t key = 0;
    static const bool kept[] = {true, false};
    double sums[] = {1, -0.0};
    truesum_view x = {terms, TRUESUM_I64, 2, .shape = shape};
    truesum_view keys = {&key, TRUESUM_I64, 1, .shape = shape};
    truesum_view mask = {kept, TRUESUM_BOOL, 2, .shape = shape};
    truesum_view out = {sums, TRUESUM_F64, 2, .shape = shape};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.mask = &mask;
    CHECK_OK(truesum_reduce_groups(TRUESUM_DOT, &x, &x, &keys, 0, &out, &out, &options));
    CHECK(sums[0] == 10 && sums[1] == 0 && signbit(sums[1]));
}

/* Rounding upward, the greatest double overflows at the least touch. */
static void test_greatest_start(int width) {
    static const int64_t key = 0;
    static const float term = 1;
    const double greatest = DBL_MAX;
    for (int i = 0; i < width; i++) memcpy(&results[i], &greatest, sizeof greatest);
    sum_columns((keyed_column){TRUESUM_F32, &term, 0, &key, 0, 1, 1, TRUESUM_F64, true}, width, 1);
    for (int i = 0; i < width; i++) CHECK(!memcmp(&results[i], &greatest, sizeof greatest));
}

/* Positions and keys that just fill their bits, or need one more. Keys come from both ends. */
static void test_sort_boundaries(int64_t count, int64_t groups, int width) {
    static int32_t terms[MAX_TERMS];
    static int64_t keys[MAX_TERMS];
    static uint64_t expected[MAX_GROUPS];
    memset(expected, 0, (size_t)groups * sizeof *expected);
    for (int i = 0; i < count; i++) {
        keys[i] = i % 2 ? groups - 1 : i % 4 ? 0 : random_below(groups);
        expected[keys[i]] += (uint64_t)(terms[i] = 1 + i * i);
    }
    sum_columns((keyed_column){TRUESUM_I32, terms, sizeof *terms, keys, sizeof *keys, count, groups,
                               TRUESUM_I64, false},
                width, 1 + random_below(3));
    for (int64_t i = 0; i < groups * width; i++) CHECK(results[i] == expected[i / width]);
}

/* No machine could hold such a call, so this asks the plan alone. */
static bool fits_an_entry(int64_t terms, int64_t groups) {
    static tsum_job job;
    job.plan.terms = terms;
    job.groups.count = groups;
    return tsum_plan_order(&(tsum_order){0}, &(tsum_walker){&job, .threads = 1}) >= 0;
}

static void test_widest_entry(void) {
    const int64_t terms = (int64_t)1 << 33;
    const int64_t groups = (int64_t)1 << 31;
    CHECK(fits_an_entry(terms, groups));
    CHECK(!fits_an_entry(terms + 1, groups) && !fits_an_entry(terms, groups + 1));
}

int main(void) {
    static const int counts[] = {1, 2, 16, 17, 2048, 2049};
    static const int group_counts[] = {1, 2, 16, 17, 256, 257, 2048, 2049, 4097};
    test_widest_entry();
    test_start_of_an_emptied_group();
    FOR_EACH_PATH {
        tsum_cpu_set_thread_grain(0);
        for (int w = 0; w < COUNT_OF(WIDTHS); w++) {
            test_one_hot_key(TRUESUM_F32, TRUESUM_F32, 1, WIDTHS[w]);
            test_one_hot_key(TRUESUM_F32, TRUESUM_F32, MAX_GROUPS, WIDTHS[w]);
            test_one_hot_key(TRUESUM_F32, TRUESUM_F64, MAX_GROUPS, WIDTHS[w]);
            test_one_hot_key(TRUESUM_F64, TRUESUM_F64, 3, WIDTHS[w]);
            test_lost_term(WIDTHS[w]);
            test_greatest_start(WIDTHS[w]);
        }
        tsum_cpu_set_thread_grain(512);
        for (int variant = 0; variant < 3 * 16; variant++) {
            for (int depth = 20; depth <= 100; depth += 10) {
                test_broken_tie(TRUESUM_F32, depth, variant, PICK(WIDTHS));
                test_broken_tie(TRUESUM_F64, depth, variant, PICK(WIDTHS));
            }
        }
        for (int i = 0; i < COUNT_OF(counts) * COUNT_OF(group_counts); i++)
            test_sort_boundaries(counts[i % COUNT_OF(counts)], group_counts[i / COUNT_OF(counts)],
                                 WIDE);
        test_sort_boundaries(MAX_TERMS, 2, TSUM_PANEL); /* the widest rows that are copied */
    }
    return 0;
}
