#include "calls.h"

#include "api/private.h"

/* No kernel runs, so only the start of the input is ever touched. */
enum { LARGE = 1 << 22, INPUT_BYTES = 8 * LARGE, OUTPUT_BYTES = 8 << 20, LIST_LENGTH = 150 };

_Thread_local place here;

void settle(int device, cu_context context) {
    here = (place){device, fake_new_stream(context), fake_new_memory(device, INPUT_BYTES),
                   fake_new_memory(device, OUTPUT_BYTES)};
}

truesum_view input_view(truesum_type type, int ndim, const int64_t *shape) {
    return (truesum_view){here.input, type, ndim, shape, NULL, TRUESUM_CUDA, here.device, 0};
}

truesum_view output_view(truesum_type type, int ndim, const int64_t *shape) {
    return (truesum_view){here.output, type, ndim, shape, NULL, TRUESUM_CUDA, here.device, 0};
}

truesum_options options_here(void) {
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.stream = here.stream;
    return options;
}

truesum_status sum_large(void) {
    return truesum_cuda_sum_f32((float *)here.input, LARGE, (float *)here.output, here.stream);
}

static const truesum_view *second(truesum_op op, const truesum_view *x) {
    return op == TRUESUM_DOT ? x : NULL;
}

static truesum_status vector(truesum_op op, truesum_type type, int64_t n, truesum_view out,
                             truesum_options options) {
    truesum_view x = input_view(type, 1, &n);
    return truesum_reduce(op, &x, second(op, &x), NULL, 0, &out, &options);
}

static truesum_status empty(truesum_op op, truesum_type type) {
    return vector(op, type, 0, output_view(TRUESUM_F32, 0, NULL), options_here());
}

static truesum_status flat_small(truesum_op op, truesum_type type) {
    return vector(op, type, 1000, output_view(TRUESUM_F32, 0, NULL), options_here());
}

static truesum_status flat_large(truesum_op op, truesum_type type) {
    return vector(op, type, LARGE, output_view(TRUESUM_F32, 0, NULL), options_here());
}

static truesum_status masked(truesum_op op, truesum_type type) {
    const int64_t n = LARGE;
    truesum_view mask = input_view(TRUESUM_BOOL, 1, &n);
    truesum_options options = options_here();
    options.mask = &mask;
    options.flags = TRUESUM_SKIP_NAN;
    return vector(op, type, n, output_view(TRUESUM_F64, 0, NULL), options);
}

static truesum_status device_acc(truesum_op op, truesum_type type) {
    truesum_options options = options_here();
    options.flags = TRUESUM_ACCUMULATE;
    TSUM_TRY(vector(op, type, LARGE, output_view(TRUESUM_ACC, 0, NULL), options));
    return vector(TRUESUM_SUM, TRUESUM_ACC, 3, output_view(TRUESUM_F64, 0, NULL), options_here());
}

static truesum_status host_acc(truesum_op op, truesum_type type) {
    truesum_acc acc = {.words = {[TRUESUM_ACC_COUNT] = 7}};
    truesum_view out = {.data = &acc, .type = TRUESUM_ACC};
    truesum_status status = vector(op, type, LARGE, out, options_here());
    CHECK(status == TRUESUM_OK || acc.words[TRUESUM_ACC_COUNT] == 7);
    return status;
}

static truesum_status matrix(truesum_op op, truesum_type type, int64_t rows, int64_t columns,
                             int axis) {
    const int64_t shape[] = {rows, columns};
    truesum_view x = input_view(type, 2, shape);
    truesum_view out = output_view(TRUESUM_F32, 1, &shape[1 - axis]);
    truesum_options options = options_here();
    return truesum_reduce(op, &x, second(op, &x), &axis, 1, &out, &options);
}

static truesum_status short_rows(truesum_op op, truesum_type type) {
    return matrix(op, type, LARGE / 8, 8, 1);
}

static truesum_status rows(truesum_op op, truesum_type type) {
    return matrix(op, type, LARGE / 1024, 1024, 1);
}

static truesum_status long_rows(truesum_op op, truesum_type type) {
    return matrix(op, type, 4, LARGE / 4, 1);
}

static truesum_status short_columns(truesum_op op, truesum_type type) {
    return matrix(op, type, 8, LARGE / 8, 0);
}

static truesum_status columns(truesum_op op, truesum_type type) {
    return matrix(op, type, LARGE / 1024, 1024, 0);
}

static truesum_status long_columns(truesum_op op, truesum_type type) {
    return matrix(op, type, LARGE / 4, 4, 0);
}

static truesum_status strided(truesum_op op, truesum_type type) {
    const int64_t shape[] = {500, 1000}, strides[] = {16 * 1024 + 8, 16};
    truesum_view x = input_view(type, 2, shape), out = output_view(TRUESUM_F32, 0, NULL);
    truesum_options options = options_here();
    x.strides = strides;
    return truesum_reduce(op, &x, second(op, &x), NULL, 0, &out, &options);
}

static truesum_status segments_of(truesum_op op, truesum_type type, int64_t width) {
    const int64_t shape[] = {LARGE / width, width}, out_shape[] = {100, width}, bounds = 101;
    truesum_view x = input_view(type, 2, shape), offsets = input_view(TRUESUM_I64, 1, &bounds);
    truesum_view out = output_view(TRUESUM_F32, 2, out_shape);
    truesum_options options = options_here();
    return truesum_reduce_segments(op, &x, second(op, &x), &offsets, &out, &options);
}

static truesum_status segments(truesum_op op, truesum_type type) {
    return segments_of(op, type, 1);
}

static truesum_status wide_segments(truesum_op op, truesum_type type) {
    return segments_of(op, type, 64);
}

static truesum_status groups_of(truesum_op op, truesum_type type, int64_t length, int64_t width,
                                int64_t groups) {
    const int64_t shape[] = {length, width}, out_shape[] = {groups, width}, nowhere[] = {0, 0};
    truesum_view x = input_view(type, 2, shape), keys = input_view(TRUESUM_U8, 1, shape);
    truesum_view out = output_view(TRUESUM_F32, 2, out_shape);
    truesum_options options = options_here();
    if (length > LARGE) x.strides = nowhere;
    return truesum_reduce_groups(op, &x, second(op, &x), &keys, 0, op == TRUESUM_SUM ? &out : NULL,
                                 &out, &options);
}

/* Enough for a carry between two launches. */
static truesum_status keyed_values(truesum_op op, truesum_type type) {
    return groups_of(op, type, op == TRUESUM_SUM ? INPUT_BYTES : LARGE / 16, 1, 100);
}

/* So many that only some planes are cleared at first. */
static truesum_status many_groups(truesum_op op, truesum_type type) {
    return groups_of(op, type, LARGE / 4, 1, LARGE / 20);
}

static truesum_status keyed_rows(truesum_op op, truesum_type type) {
    return groups_of(op, type, LARGE / 1024, 1024, 100);
}

static truesum_status list_into(truesum_op op, truesum_type type, truesum_view out) {
    const int64_t lengths[] = {10, LARGE, 0, 5000}, stride = 24;
    truesum_view x[LIST_LENGTH];
    truesum_options options = options_here();
    for (int i = 0; i < LIST_LENGTH; i++) x[i] = input_view(type, 1, &lengths[i % 4]);
    x[1].type = TRUESUM_BF16;
    x[3].strides = &stride;
    return truesum_reduce_list(op, x, second(op, x), LIST_LENGTH, &out, &options);
}

static truesum_status list(truesum_op op, truesum_type type) {
    return list_into(op, type, output_view(TRUESUM_ACC, 0, NULL));
}

static truesum_status list_to_host(truesum_op op, truesum_type type) {
    truesum_acc acc;
    return list_into(op, type, (truesum_view){.data = &acc, .type = TRUESUM_ACC});
}

static truesum_status norm_of_each(truesum_op op, truesum_type type) {
    const int64_t lengths[] = {10, LARGE, 0, 5000};
    truesum_view x[LIST_LENGTH];
    truesum_view outs[LIST_LENGTH];
    truesum_options options = options_here();
    for (int i = 0; i < LIST_LENGTH; i++) {
        x[i] = input_view(type, 1, &lengths[i % 4]);
        outs[i] = output_view(i == 1 ? TRUESUM_F64 : TRUESUM_F32, 0, NULL);
    }
    return tsum_norm_each(op == TRUESUM_SUM ? TRUESUM_NORM : TRUESUM_NORM_L1, x, LIST_LENGTH, outs,
                          &options);
}

/* That of float64 has to ask for its shared memory. */
static truesum_status variance(truesum_op op, truesum_type type) {
    return rows(op == TRUESUM_SUM ? TRUESUM_VAR : TRUESUM_STD, type);
}

static truesum_status long_scan(truesum_op op, truesum_type type) {
    (void)op;
    const int64_t n = LARGE / 8;
    truesum_view x = input_view(type, 1, &n);
    truesum_view out = output_view(TRUESUM_F32, 1, &n);
    truesum_options options = options_here();
    return truesum_scan(TRUESUM_SUM, &x, NULL, NULL, &out, &options);
}

const path paths[] = {{"empty", empty, false},
                      {"flat, small", flat_small, false},
                      {"flat, large", flat_large, false},
                      {"masked", masked, false},
                      {"device accumulator", device_acc, false},
                      {"host accumulator", host_acc, true},
                      {"short rows", short_rows, false},
                      {"rows", rows, false},
                      {"long rows", long_rows, false},
                      {"short columns", short_columns, false},
                      {"columns", columns, false},
                      {"long columns", long_columns, false},
                      {"strided", strided, false},
                      {"segments", segments, false},
                      {"wide segments", wide_segments, false},
                      {"keyed values", keyed_values, false},
                      {"many groups", many_groups, false},
                      {"keyed rows", keyed_rows, false},
                      {"list", list, false},
                      {"list to the host", list_to_host, true},
                      {"norm of each", norm_of_each, false},
                      {"variance", variance, false},
                      {"long scan", long_scan, false},
                      {NULL, NULL, false}};
