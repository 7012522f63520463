/* Every chunk of a feed reaches the device in order, and nothing is kept afterwards. */
#include "cuda/runtime/driver.h"
#include "cuda/tools/upload.h"
#include "harness.h"

enum { CHUNKS = 5 };

static size_t fill(void *filled, void *buffer) {
    int chunk = ++*(int *)filled;
    memset(buffer, chunk, TSUM_UPLOAD_BYTES);
    return chunk > CHUNKS ? 0 : TSUM_UPLOAD_BYTES / (size_t)chunk;
}

/* The fake's device memory is the host's, and its copies are made at once. */
static truesum_status add(void *filled, const void *data, size_t bytes, truesum_acc *parts) {
    const char *values = data;
    CHECK(bytes == TSUM_UPLOAD_BYTES / (size_t) * (int *)filled);
    parts[0].words[0] = 10 * parts[0].words[0] + values[0];
    parts[1].words[TRUESUM_ACC_WORDS - 1] += values[bytes - 1];
    return TRUESUM_OK;
}

static truesum_status refuse(void *filled, const void *data, size_t bytes, truesum_acc *parts) {
    (void)filled, (void)data, (void)bytes, (void)parts;
    return tsum_fail(TRUESUM_ERROR_VALUE, "refused");
}

int main(void) {
    truesum_acc parts[2];
    CHECK_OK(tsum_upload(1, (tsum_feed){&(int){0}, fill, add}, parts));
    CHECK(parts[0].words[0] == 12345 && parts[1].words[TRUESUM_ACC_WORDS - 1] == 15);
    CHECK_FAILS(tsum_upload(1, (tsum_feed){&(int){0}, fill, refuse}, parts), TRUESUM_ERROR_VALUE,
                "refused");
    CHECK(fake_count.refusals == 0 && fake_context_depth() == 0);
    CHECK(fake_count.held[FAKE_MEMORY] == 0 && fake_count.held[FAKE_PINNED_MEMORY] == 0);
    return 0;
}
