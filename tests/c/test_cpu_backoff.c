/* Long stretches of hard data between easy ones, in which the walks give up their intervals and
 * estimates, and then take them up again. */
#include "cpu/workspace.h"
#include "paths.h"
#include "random.h"
#include "ratio_oracle.h"

enum { ROOM = 1 << 16 };

static const int LAST_AXIS = 1;
static double x[ROOM];
static double weights[ROOM];
static uint64_t results[ROOM];

typedef struct {
    int64_t shape[2];
    int64_t steps[2]; /* in elements */
    truesum_type type;
} table;

static int64_t index_of(const table *t, int64_t row, int64_t i) {
    return row * t->steps[0] + i * t->steps[1];
}

static bool is_hard(int64_t position, int64_t end) { return position * 8 / end % 4 != 2; }

/* Of every 10 hard terms, four of sizes far apart come and go. `along` is the axis of the
 * stretches. */
static void fill(const table *t, int along) {
    const int reach = t->type == TRUESUM_F64 ? 200 : 30;
    for (int64_t row = 0; row < t->shape[0]; row++) {
        for (int64_t i = 0; i < t->shape[1]; i++) {
            double term = ldexp((double)((int64_t)random_bits() >> 40), -23);
            if (is_hard(along ? i - i % 10 : row, t->shape[along])) {
                term = ldexp(term, i % 10 < 4 ? reach * (int)(i % 10) : -4 * reach);
                if (i % 10 >= 5 && i % 10 < 9) term = -x[index_of(t, row, i - 5)];
            }
            x[index_of(t, row, i)] = term;
            weights[index_of(t, row, i)] = (float)(0.1 * (double)(1 + i % 5));
        }
    }
}

static truesum_view view_of(const table *t, const double *values, int64_t strides[2],
                            float *narrow) {
    for (int64_t i = 0; i < t->shape[0] * t->shape[1]; i++)
        narrow[i] = t->type == TRUESUM_F32 ? (float)values[i] : 0;
    for (int a = 0; a < 2; a++) strides[a] = t->steps[a] * TYPES[t->type].size;
    const void *data = t->type == TRUESUM_F64 ? (const void *)values : narrow;
    return (truesum_view){data, t->type, 2, t->shape, strides, TRUESUM_CPU, 0, 0};
}

static number number_in(const truesum_view *view, int64_t row, int64_t i) {
    return number_at((const char *)view->data + row * view->strides[0] + i * view->strides[1],
                     view->type, 0);
}

static void test_averages(const table *t) {
    static float narrow[2][ROOM];
    int64_t strides[2];
    fill(t, 0);
    const truesum_view terms = view_of(t, x, strides, narrow[0]);
    const truesum_view factors = view_of(t, weights, strides, narrow[1]);
    const truesum_view out = {results,     t->type, 1, t->shape, &(int64_t){sizeof *results},
                              TRUESUM_CPU, 0,       0};
    memset(results, 0, sizeof results);
    CHECK_OK(truesum_reduce(TRUESUM_AVERAGE, &terms, &factors, &LAST_AXIS, 1, &out, NULL));
    for (int64_t row = 0; row < t->shape[0]; row++) {
        oracle totals[2] = {{.count = 0}};
        for (int64_t i = 0; i < t->shape[1]; i++) {
            oracle_add_product(&totals[0], number_in(&terms, row, i), number_in(&factors, row, i));
            oracle_add(&totals[1], number_in(&factors, row, i));
        }
        CHECK(oracle_accepts_ratio(&totals[0], &totals[1], TRUESUM_AVERAGE, 0, &results[row],
                                   t->type));
    }
}

static void test_scans(const table *t, int along) {
    static float narrow[ROOM];
    int64_t strides[2];
    fill(t, along);
    const truesum_view terms = view_of(t, x, strides, narrow);
    const truesum_view out = {results, t->type, 2, t->shape, NULL, TRUESUM_CPU, 0, 0};
    const char *result = memset(results, 0, sizeof results);
    CHECK_OK(truesum_scan(TRUESUM_SUM, &terms, &LAST_AXIS, NULL, &out, NULL));
    for (int64_t row = 0; row < t->shape[0]; row++) {
        oracle total = {.count = 0};
        for (int64_t i = 0; i < t->shape[1]; i++, result += TYPES[t->type].size) {
            oracle_add(&total, number_in(&terms, row, i));
            CHECK(oracle_accepts(&total, TRUESUM_SUM, result, t->type));
        }
    }
}

static table table_of(int64_t rows, int64_t terms, bool in_columns, truesum_type type) {
    return (table){{rows, terms}, {in_columns ? 1 : terms, in_columns ? rows : 1}, type};
}

static void test_layout(truesum_type type, bool in_columns) {
    const table many = table_of(3000, 20, in_columns, type);
    const table wide = table_of(TSUM_GROUP + 7, TSUM_STAGED_TERMS + 28, in_columns, type);
    const table few = table_of(20, 3000, in_columns, type);
    const table one = table_of(1, 60000, false, type);
    tsum_cpu_set_thread_grain(4096); /* for small panels */
    test_averages(&many);
    tsum_cpu_set_thread_grain(0);
    test_averages(&wide);
    test_scans(&many, 0);
    test_scans(&few, 1);
    test_scans(&one, 1);
}

int main(void) {
    FOR_EACH_PATH {
        for (int i = 0; i < 4; i++) test_layout(i % 2 ? TRUESUM_F64 : TRUESUM_F32, i / 2);
    }
    return 0;
}
