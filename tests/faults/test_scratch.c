/* Scratch is zero when it is handed out, and is shared only by work that cannot overlap. */
#include "calls.h"
#include "cuda/runtime/scratch.h"

enum { BYTES = 1500, DIRT = 0xA5 };

static tsum_call call;

static void start(void) {
    fake_push_context(fake_primary_context(0));
    fake.fresh_byte = DIRT;
    CHECK_OK(tsum_call_begin((tsum_queue){0, fake_new_stream(fake_current_context())}, &call));
}

/* Work that fails leaves its scratch dirty. */
static void *use(size_t bytes, truesum_status outcome) {
    tsum_scratch scratch;
    CHECK_OK(tsum_scratch_acquire(&call, bytes, &scratch));
    const char *memory = scratch.memory;
    CHECK(memory[0] == 0 && memcmp(memory, memory + 1, bytes - 1) == 0);
    if (outcome != TRUESUM_OK) memset(scratch.memory, DIRT, bytes);
    CHECK(tsum_scratch_release(&call, &scratch, outcome) == outcome);
    return scratch.memory;
}

static void a_stream_keeps_its_own(void) {
    start();
    void *first = use(BYTES, TRUESUM_OK);
    CHECK(use(BYTES, TRUESUM_OK) == first);
    call.stream = fake_new_stream(fake_current_context());
    CHECK(use(BYTES, TRUESUM_OK) != first);
}

static void each_captured_call_has_its_own(void) {
    start();
    void *eager = use(BYTES, TRUESUM_OK);
    fake_begin_capture(call.stream);
    void *first = use(BYTES, TRUESUM_OK), *second = use(BYTES, TRUESUM_OK);
    CHECK(fake_end_capture(call.stream));
    CHECK(first != second && first != eager && second != eager);
    call.stream = fake_new_stream(fake_current_context());
    void *later = use(BYTES, TRUESUM_OK);
    CHECK(later != first && later != second);
}

static void failed_work_is_cleaned_up_after(void) {
    start();
    for (size_t bytes = 2; bytes <= TSUM_SCRATCH_LIMIT; bytes *= 2) {
        use(bytes, TRUESUM_ERROR_CUDA);
        use(bytes / 2, TRUESUM_OK);
        use(bytes, TRUESUM_OK);
    }
}

static void large_scratch_is_capped(void) {
    enum { STREAMS = 30 };
    start();
    for (int i = 0; i < STREAMS; i++) {
        call.stream = fake_new_stream(fake_current_context());
        use(TSUM_SCRATCH_LIMIT, TRUESUM_OK);
    }
    CHECK(fake_count.device_bytes < (long)STREAMS * TSUM_SCRATCH_LIMIT);
    tsum_scratch scratch;
    CHECK_FAILS(tsum_scratch_acquire(&call, TSUM_SCRATCH_LIMIT + 1, &scratch), TRUESUM_ERROR_MEMORY,
                "scratch");
}

int main(void) {
    RUN_APART(a_stream_keeps_its_own);
    RUN_APART(each_captured_call_has_its_own);
    RUN_APART(failed_work_is_cleaned_up_after);
    RUN_APART(large_scratch_is_capped);
    return 0;
}
