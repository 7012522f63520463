/* What the host code asks of a driver that works. */
#include <pthread.h>

#include "calls.h"
#include "cuda/device/params.h"

enum { THREADS = 8, STREAMS = 16 };

static void start(void) { settle(0, fake_primary_context(0)); }

/* Where the images can be read, this also shows that every kernel asked for exists. */
static void warm_calls_neither_allocate_nor_wait(void) {
    start();
    for (const path *p = paths; p->name; p++)
        for (truesum_op op = TRUESUM_SUM; op <= TRUESUM_NORM; op++)
            for (truesum_type type = TRUESUM_BOOL; type <= TRUESUM_F64; type++) {
                CHECK_OK(p->call(op, type));
                long allocations = fake_count.allocations, waits = fake_count.waits;
                long launches = total_launches();
                CHECK_OK(p->call(op, type));
                CHECK(total_launches() > launches);
                CHECK(fake_count.allocations == allocations);
                CHECK(fake_count.waits == waits + p->waits);
            }
    CHECK(fake_count.refusals == 0);
}

static void so_too_with_slow_fp64(void) {
    fake.fp32_over_fp64 = 64;
    warm_calls_neither_allocate_nor_wait();
}

static void a_flat_sum_is_one_launch(void) {
    start();
    long before = fake_count.device_bytes;
    CHECK_OK(sum_large());
    CHECK(fake_count.device_bytes - before <= 4 << 20);
    long transfers = fake_count.transfers;
    CHECK_OK(sum_large());
    CHECK(total_launches() == 2 && fake_count.transfers == transfers);
}

static void work_goes_to_the_card_that_holds_the_data(void) {
    fake_push_context(fake_primary_context(0));
    settle(1, fake_primary_context(1));
    for (const path *p = paths; p->name; p++) CHECK_OK(p->call(TRUESUM_SUM, TRUESUM_F32));
    CHECK_OK(sum_large());
    CHECK(fake_count.launches[0] == 0 && fake_count.held[FAKE_PRIMARY_REFERENCE] == 1);

    const int64_t n = 1000;
    truesum_view x[FAKE_DEVICES];
    for (int device = 0; device < FAKE_DEVICES; device++) {
        settle(device, fake_primary_context(device));
        x[device] = input_view(TRUESUM_F32, 1, &n);
    }
    truesum_acc acc;
    truesum_view out = {.data = &acc, .type = TRUESUM_ACC};
    long launches = fake_count.launches[1];
    CHECK_OK(truesum_reduce_list(TRUESUM_SUM, x, NULL, FAKE_DEVICES, &out, NULL));
    CHECK(fake_count.launches[0] > 0 && fake_count.launches[1] > launches);
    CHECK(fake_current_context() == fake_primary_context(0) && fake_context_depth() == 1);
}

static void a_reset_card_is_set_up_again(void) {
    start();
    CHECK_OK(sum_large());
    fake_reset_device(0);
    start();
    CHECK_OK(sum_large());
    CHECK(fake_count.refusals == 0);
}

static tsum_flat_params flat_launch;
static tsum_list_params list_launch;

static void keep_flat(const void *argument) { flat_launch = *(const tsum_flat_params *)argument; }
static void keep_list(const void *argument) { list_launch = *(const tsum_list_params *)argument; }

static void kernels_get_the_device_address_of_pinned_memory(void) {
    enum { OFFSET = 1 << 20, N = 1 << 16, BYTES = N * sizeof(float) };
    const int64_t n = N;
    char *pinned;
    start();
    fake_push_context(fake_primary_context(0));
    CHECK_OK(tsum_driver_open());
    CHECK_OK(TSUM_CU(cuMemHostAlloc, (void **)&pinned, BYTES + sizeof(truesum_acc), 0));
    fake.pinned_offset = OFFSET;
    fake.on_launch = keep_flat;
    CHECK_OK(truesum_cuda_sum_f32((float *)pinned, N, (float *)(pinned + BYTES), NULL));
    CHECK(flat_launch.job.source.x == pinned + OFFSET &&
          flat_launch.job.out == pinned + BYTES + OFFSET);

    truesum_view x[] = {input_view(TRUESUM_F32, 1, &n), input_view(TRUESUM_F32, 1, &n)};
    truesum_view out = output_view(TRUESUM_ACC, 0, NULL);
    x[1].data = pinned;
    out.data = pinned + BYTES;
    fake.on_launch = keep_list;
    CHECK_OK(truesum_reduce_list(TRUESUM_SUM, x, NULL, 2, &out, NULL));
    CHECK(list_launch.data[0] == here.input && list_launch.data[1] == pinned + OFFSET);
    CHECK(list_launch.out == pinned + BYTES + OFFSET);

    fake.pinned_is_unmapped = true;
    CHECK_FAILS(truesum_reduce_list(TRUESUM_SUM, x, NULL, 2, &out, NULL), TRUESUM_ERROR_VALUE,
                "not mapped");
}

static void use_new_streams(int count) {
    for (int i = 0; i < count; i++) {
        here.stream = fake_new_stream(fake_primary_context(0));
        CHECK_OK(sum_large());
    }
}

static void memory_stops_growing_with_streams(void) {
    start();
    use_new_streams(1500);
    long bytes = fake_count.device_bytes, blocks = fake_count.held[FAKE_HEAP_BLOCK];
    use_new_streams(500);
    CHECK(fake_count.device_bytes == bytes && fake_count.held[FAKE_HEAP_BLOCK] == blocks);
}

static void capture_and_destroy(int count) {
    for (int i = 0; i < count; i++) {
        fake_begin_capture(here.stream);
        CHECK_OK(sum_large());
        CHECK(fake_end_capture(here.stream) && fake_count.held[FAKE_USER_OBJECT] == 1);
        fake_destroy_graphs();
    }
}

static void graphs_hand_their_scratch_back(void) {
    start();
    capture_and_destroy(1);
    long bytes = fake_count.device_bytes;
    capture_and_destroy(500);
    CHECK(fake_count.device_bytes == bytes);
}

static place places[STREAMS];

static void *call_on_every_stream(void *first) {
    for (ptrdiff_t i = 0; i < STREAMS; i++) {
        here = places[((place *)first - places + i) % STREAMS];
        for (const path *p = paths; p->name; p++) CHECK_OK(p->call(TRUESUM_SUM, TRUESUM_F32));
    }
    CHECK(fake_context_depth() == 0);
    return NULL;
}

static void threads_share_streams_from_the_first_call(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < STREAMS; i++) {
        settle(i % FAKE_DEVICES, fake_primary_context(i % FAKE_DEVICES));
        places[i] = here;
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, call_on_every_stream, &places[i / 2]) == 0);
    for (int i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(fake_count.refusals == 0 && fake_count.held[FAKE_PRIMARY_REFERENCE] == FAKE_DEVICES);
}

int main(void) {
    RUN_APART(warm_calls_neither_allocate_nor_wait);
    RUN_APART(so_too_with_slow_fp64);
    RUN_APART(a_flat_sum_is_one_launch);
    RUN_APART(work_goes_to_the_card_that_holds_the_data);
    RUN_APART(a_reset_card_is_set_up_again);
    RUN_APART(kernels_get_the_device_address_of_pinned_memory);
    RUN_APART(memory_stops_growing_with_streams);
    RUN_APART(graphs_hand_their_scratch_back);
    RUN_APART(threads_share_streams_from_the_first_call);
    return 0;
}
