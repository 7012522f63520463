/* Each bad argument gets its status and a message that names it, and leaves out untouched. */
#include <math.h>
#include <stdbool.h>

#include "check.h"

/* A valid sum of the rows of a 2 x 3 table, which each case then spoils in one way. */
static struct {
    truesum_op op;
    double table[6];
    double results[2 * TRUESUM_ACC_WORDS];
    int64_t shape[2];
    int64_t strides[2];
    int64_t out_shape[2];
    int64_t bounds[3];
    int axes[2];
    int axis_count;
    truesum_view x, other, out, offsets;
    const truesum_view *y;
    truesum_options options;
    bool by_segments;
} call;

static void reset(void) {
    static const int64_t three = 3;
    memset(&call, 0, sizeof call);
    call.op = TRUESUM_SUM;
    for (int i = 0; i < 6; i++) call.table[i] = i + 1;
    call.results[0] = call.results[1] = -1;
    call.shape[0] = call.out_shape[0] = call.bounds[2] = 2;
    call.shape[1] = call.out_shape[1] = 3;
    call.axes[0] = call.axis_count = 1;
    call.x = (truesum_view){call.table, TRUESUM_F64, 2, call.shape, NULL, TRUESUM_CPU, 0, 0};
    call.other = call.x;
    call.out =
        (truesum_view){call.results, TRUESUM_F64, 1, call.out_shape, NULL, TRUESUM_CPU, 0, 0};
    call.offsets = (truesum_view){call.bounds, TRUESUM_I64, 1, &three, NULL, TRUESUM_CPU, 0, 0};
    call.options = (truesum_options)TRUESUM_OPTIONS_INIT;
}

static truesum_status run(void) {
    if (!call.by_segments)
        return truesum_reduce(call.op, &call.x, call.y, call.axes, call.axis_count, &call.out,
                              &call.options);
    call.out.ndim = 2;
    return truesum_reduce_segments(call.op, &call.x, call.y, &call.offsets, &call.out,
                                   &call.options);
}

static bool is_refused(truesum_status status, const char *words) {
    return run() == status && strstr(truesum_last_error(), words) && call.results[0] == -1 &&
           call.results[1] == -1 && call.table[0] == 1 && call.table[5] == 6;
}

#define REFUSED(status, words, ...)                                                                \
    CHECK((reset(), __VA_ARGS__, is_refused(TRUESUM_ERROR_##status, words)))

static void test_views(void) {
    REFUSED(VALUE, "null", call.x.data = NULL);
    REFUSED(VALUE, "null", call.x.shape = NULL);
    REFUSED(VALUE, "null", call.out.data = NULL);
    REFUSED(TYPE, "bfloat16", call.x.type = 99);
    REFUSED(VALUE, "dimensions", call.x.ndim = TRUESUM_MAX_DIMS + 1);
    REFUSED(VALUE, "dimensions", call.x.ndim = -1);
    REFUSED(VALUE, "negative", call.shape[1] = -3);
    REFUSED(VALUE, "larger", call.shape[1] = INT64_MAX / 8);
    REFUSED(VALUE, "larger", call.x.strides = call.strides, call.strides[1] = INT64_MIN);
    REFUSED(VALUE, "larger", call.x.strides = call.strides, call.shape[1] = INT64_MAX);
    REFUSED(VALUE, "device", call.x.device = 7);
    REFUSED(VALUE, "flags", call.x.flags = 64);
    REFUSED(VALUE, "cuda:0", call.x.device = TRUESUM_CUDA);
    REFUSED(VALUE, "move one", call.op = TRUESUM_DOT, call.y = &call.other,
            call.other.device = TRUESUM_CUDA);
}

static void test_operations_and_options(void) {
    REFUSED(VALUE, "operation", call.op = 0);
    REFUSED(VALUE, "needs y", call.op = TRUESUM_DOT);
    REFUSED(VALUE, "takes no y", call.y = &call.other);
    REFUSED(VALUE, "broadcast", call.op = TRUESUM_DOT, call.y = &call.other, call.other.ndim = 1);
    REFUSED(TYPE, "bool", call.options.mask = &call.other);
    REFUSED(VALUE, "broadcast", call.options.mask = &call.other, call.other.type = TRUESUM_BOOL,
            call.other.ndim = 1);
    REFUSED(VALUE, "TRUESUM_OPTIONS_INIT", call.options.size = 0);
    REFUSED(VALUE, "unknown", call.options.flags = 128);
    REFUSED(VALUE, "negative", call.options.threads = -1);
    REFUSED(AXIS, "out of bounds", call.axes[0] = 2);
    REFUSED(AXIS, "out of bounds", call.axes[0] = -3);
    REFUSED(AXIS, "repeated", call.axes[1] = -1, call.axis_count = 2);
    REFUSED(VALUE, "axis_count", call.axis_count = -1);
}

static void use_two_types(truesum_op op, truesum_type type) {
    call.op = op;
    call.y = &call.other;
    call.other.type = type;
}

static void test_formulas(void) {
    REFUSED(VALUE, "needs y", call.op = TRUESUM_AVERAGE);
    REFUSED(VALUE, "negative", call.op = TRUESUM_VAR, call.options.correction = -1);
    REFUSED(VALUE, "no correction", call.options.correction = 1);
    REFUSED(TYPE, "real numbers", call.op = TRUESUM_VAR, call.x.type = TRUESUM_C64);
    REFUSED(TYPE, "real numbers", call.op = TRUESUM_NORM_L1, call.x.type = TRUESUM_C64);
    REFUSED(TYPE, "weights must be real", use_two_types(TRUESUM_AVERAGE, TRUESUM_C64));
    REFUSED(TYPE, "is complex", use_two_types(TRUESUM_DOT, TRUESUM_C64));
    REFUSED(TYPE, "pass a mask", call.op = TRUESUM_NORM, call.x.type = TRUESUM_C64,
            call.options.flags = TRUESUM_SKIP_NAN);
    REFUSED(TYPE, "two totals", call.op = TRUESUM_STD, call.out.type = TRUESUM_ACC,
            call.out_shape[0] = 1);
    REFUSED(TYPE, "float type", call.op = TRUESUM_VAR, call.x.type = call.out.type = TRUESUM_I64);
    REFUSED(TYPE, "float type", use_two_types(TRUESUM_DOT, TRUESUM_F32),
            call.x.type = call.out.type = TRUESUM_I64);
    REFUSED(TYPE, "no segments", call.op = TRUESUM_VAR, call.by_segments = true);
    REFUSED(TYPE, "convert", use_two_types(TRUESUM_DOT, TRUESUM_F32), call.by_segments = true);
}

static void test_outputs(void) {
    REFUSED(VALUE, "shape (3,)", call.out_shape[0] = 3);
    REFUSED(VALUE, "shape (2, 1)", call.out.ndim = 2);
    REFUSED(TYPE, "float type", call.out.type = TRUESUM_I64);
    REFUSED(TYPE, "float type", call.op = TRUESUM_MEAN, call.x.type = call.out.type = TRUESUM_I64);
    REFUSED(TYPE, "complex", call.out.type = TRUESUM_C64);
    REFUSED(TYPE, "accumulator", call.options.flags = TRUESUM_ACCUMULATE);
    REFUSED(VALUE, "plain", call.out.flags = TRUESUM_NEGATED);
    REFUSED(VALUE, "overlaps x", call.out.data = call.table + 4);
    REFUSED(VALUE, "each other", call.out.strides = call.strides, call.strides[0] = 7);
    REFUSED(VALUE, "aligned", call.out.type = TRUESUM_ACC, call.out_shape[0] = 1,
            call.out.data = (char *)call.results + 1);
}

static void test_offsets(void) {
    REFUSED(VALUE, "offsets[0] is -1", call.by_segments = true, call.bounds[0] = -1);
    REFUSED(VALUE, "offsets[1] is 0", call.by_segments = true, call.bounds[0] = 1);
    REFUSED(VALUE, "offsets[2] is 3", call.by_segments = true, call.bounds[2] = 3);
    REFUSED(TYPE, "integers", call.by_segments = true, call.offsets.type = TRUESUM_F64);
    REFUSED(VALUE, "vector", call.by_segments = true, call.offsets.ndim = 0);
    REFUSED(AXIS, "out of bounds", call.by_segments = true, call.x.ndim = 0);
}

static void test_what_is_allowed(void) {
    _Alignas(int64_t) char unaligned[1 + sizeof call.bounds];
    reset();
    call.by_segments = true;
    call.bounds[1] = 2;
    call.offsets.data = memcpy(unaligned + 1, call.bounds, sizeof call.bounds);
    CHECK(run() == TRUESUM_OK && call.results[0] == 5 && call.results[3] == 0);

    reset();
    CHECK(run() == TRUESUM_OK && call.results[0] == 6 && call.results[1] == 15);

    /* The table's last column may take the sums of the other two. */
    call.shape[1] = 2;
    call.strides[0] = 3 * sizeof(double);
    call.strides[1] = sizeof(double);
    call.x.strides = call.out.strides = call.strides;
    call.out.data = call.table + 2;
    CHECK(run() == TRUESUM_OK && call.table[2] == 3 && call.table[5] == 9);

    /* The mean of the conjugates of 1 + 2i, 3 + 4i and 5 + 6i. */
    reset();
    call.op = TRUESUM_MEAN;
    call.shape[0] = call.out_shape[0] = 1;
    call.x.type = call.out.type = TRUESUM_C128;
    call.x.flags = TRUESUM_CONJUGATED;
    CHECK(run() == TRUESUM_OK && call.results[0] == 3 && call.results[1] == -4);
    call.x.flags = 0;
    CHECK(run() == TRUESUM_OK && call.results[0] == 3 && call.results[1] == 4);

    CHECK(isnan(truesum_sum_f32(NULL, 1)) && isnan(truesum_sum_f64(call.table, SIZE_MAX)));
    CHECK(truesum_sum_f64(NULL, 0) == 0 && !signbit(truesum_sum_f64(NULL, 0)));
}

int main(void) {
    test_views();
    test_operations_and_options();
    test_formulas();
    test_outputs();
    test_offsets();
    test_what_is_allowed();
    return 0;
}
