/* The GPU's overflow budgets at their limits, and lengths past 32 bits. The data is one element
 * repeated, so the oracle multiplies. With an argument, it leaves out the cases of many GiB. */
#include "cuda/device/params.h"
#include "cuda/tuning.h"
#include "gpu.h"
#include "random.h"

static tsum_context *context;
static char *data;
static void *out;

static void fill(uint64_t bits, truesum_type type, int64_t n) {
    size_t size = (size_t)TYPES[type].size;
    upload(data, &bits, size);
    for (size_t done = size, all = size * (size_t)n; done < all; done *= 2)
        DRIVER(cuMemcpyDtoD_v2, (void *, void *, size_t), data + done, data,
               done < all - done ? done : all - done);
}

/* An accumulator shows every bit of the total. With a stride of 0, it takes the general walk
 * and a float the tiled one. */
static void check_vector(uint64_t bits, truesum_type type, truesum_op op, int64_t n,
                         int64_t stride) {
    truesum_view x = device_view(data, type, 1, &n);
    x.strides = &stride;
    oracle total = repeated(bits, type, op, n);
    const truesum_type results[] = {TRUESUM_ACC, TRUESUM_F32};
    for (int i = 0; i < COUNT_OF(results); i++) {
        truesum_view result = device_view(out, results[i], 0, NULL);
        truesum_acc got;
        CHECK_OK(truesum_reduce(op, &x, NULL, NULL, 0, &result, NULL));
        download(&got, out, sizeof got, NULL);
        CHECK(oracle_accepts(&total, op, &got, results[i]));
    }
}

static void check_axis(const truesum_view *x, uint64_t bits, truesum_op op, int axis) {
    int64_t outputs = x->shape[1 - axis];
    size_t bytes = sizeof(double) * (size_t)outputs;
    char *got = malloc(bytes);
    truesum_type type = x->type == TRUESUM_F32 ? TRUESUM_F32 : TRUESUM_F64;
    size_t size = (size_t)TYPES[type].size;
    truesum_view sums = device_view(device_alloc(bytes), type, 1, &outputs);
    CHECK_OK(truesum_reduce(op, x, NULL, &axis, 1, &sums, NULL));
    download(got, sums.data, size * (size_t)outputs, NULL);
    oracle total = repeated(bits, x->type, op, x->shape[axis]);
    CHECK(oracle_accepts(&total, op, got, type));
    CHECK(memcmp(got, got + size, size * (size_t)(outputs - 1)) == 0);
    device_free((void *)sums.data);
    free(got);
}

/* Unaligned data takes the general walk, and with this many outputs a block has a tile to itself.
 */
static void check_unshared_tiles(uint64_t bits, truesum_type type, truesum_op op) {
    const int64_t shape[] = {1 << 16, 256};
    const int64_t strides[] = {0, 0};
    truesum_view x = device_view((char *)out + 1, type, 2, shape);
    upload((void *)x.data, &bits, sizeof bits);
    x.strides = strides;
    check_axis(&x, bits, op, 0);
}

/* The most terms that the tiled walks take, and one more, of each integer type's extremes. */
static void test_integer_sums_at_their_limit(void) {
    for (truesum_type type = TRUESUM_I8; type <= TRUESUM_U64; type++) {
        const uint64_t extremes[] = {sign_of(type), sign_of(type) - 1, 2 * sign_of(type) - 1};
        for (int i = 0; i < 2 * COUNT_OF(extremes); i++) {
            const int64_t shape[] = {(int64_t)INT32_MAX + i % 2, 1};
            const int64_t strides[] = {0, 0};
            truesum_view x = device_view(data, type, 2, shape);
            x.strides = strides;
            fill(extremes[i / 2], type, 1);
            check_axis(&x, extremes[i / 2], TRUESUM_SUM, 0);
        }
    }
}

/* All-ones mantissas fill every piece, and one block takes several times a bin's capacity. */
static void test_bins_carry_in_time(truesum_type type, truesum_op op) {
    const int64_t n = 3 << 20;
    static const tsum_geometry one_block = {.threads = TSUM_FLAT_MAX_THREADS, .batches = 1 << 12};
    int top = TYPES[type].fraction_bits ? top_field(type) : 0;
    const int fields[] = {1, top / 2 - 7, top / 2, top - 1};
    tsum_card real = context->card;
    context->card.slow_fp64 = true;
    context->card.sm_count = 1;
    tsum_force_geometry(&one_block);
    for (int i = 0; i < (top ? COUNT_OF(fields) : 1); i++) {
        uint64_t bits =
            top ? float_bits(type, i % 2, fields[i], UINT64_MAX) : sign_of(type) * 2 - 1;
        fill(bits, type, n);
        check_vector(bits, type, op, n, TYPES[type].size);
        check_vector(bits, type, op, 4 * n, 0);
        check_unshared_tiles(bits, type, op);
    }
    tsum_force_geometry(NULL);
    context->card = real;
}

/* The largest grid, with large digits of each sign from every block, then every block's tallies. */
static void test_arrivals_at_their_limit(void) {
    static const tsum_geometry smallest = {.threads = TSUM_WARP, .batches = 1};
    const int64_t block_terms = TSUM_WARP * TSUM_BATCH_BYTES / 4;
    const int64_t most = (TSUM_MAX_PARTS - TSUM_LIST_POINTERS) * block_terms;
    const uint64_t patterns[] = {0x457FFFFF, 0xC57FFFFF, 0x7F7FFFFF,
                                 0x7F800000, 0xFF800000, 0x7FC00001};
    tsum_force_geometry(&smallest);
    for (int i = 0; i < COUNT_OF(patterns); i++) {
        fill(patterns[i], TRUESUM_F32, 3 * most);
        check_vector(patterns[i], TRUESUM_F32, TRUESUM_SUM, most, 4);
        if (i == 0) check_vector(patterns[i], TRUESUM_F32, TRUESUM_SUM, 3 * most, 4);
    }
    tsum_force_geometry(NULL);
}

static void test_more_than_2_to_33_terms(void) {
    const int64_t n = ((int64_t)1 << 33) + (1 << 28) + 3;
    const uint64_t just_under_16 = 0x417FD70A;
    truesum_type type = TRUESUM_F32;
    /* A small card still passes 2^33 terms, with narrower ones. */
    if (free_device_bytes() < 5 * (size_t)n) type = TRUESUM_U8;
    data = device_alloc((size_t)n * (size_t)TYPES[type].size);
    uint64_t bits = just_under_16 & (2 * sign_of(type) - 1);
    fill(bits, type, n);
    check_vector(bits, type, TRUESUM_SUM, n, TYPES[type].size);
    check_vector(bits, type, TRUESUM_SUM, n, 0);
    if (type == TRUESUM_F32) {
        const int64_t shapes[][2] = {{n / 1000, 1000}, {1000, n / 1000}};
        for (int i = 0; i < 4; i++) {
            truesum_view x = device_view(data, type, 2, shapes[i / 2]);
            check_axis(&x, bits, TRUESUM_SUM, i % 2);
        }
        context->card.slow_fp64 = true;
        check_vector(bits, type, TRUESUM_SUM, n, 4);
    }
    device_free(data);
}

int main(int argc, char **argv) {
    (void)argv;
    context = require_gpu();
    out = device_alloc(sizeof(truesum_acc));
    data = device_alloc((size_t)256 << 20);
    for (truesum_type type = TRUESUM_U64; type <= TRUESUM_F64; type++) {
        test_bins_carry_in_time(type, TRUESUM_SUM);
        test_bins_carry_in_time(type, TRUESUM_SUM_SQUARES);
    }
    test_arrivals_at_their_limit();
    if (argc == 1) test_integer_sums_at_their_limit();
    device_free(data);
    if (argc == 1) test_more_than_2_to_33_terms();
    return 0;
}
