#include "cuda/tools/upload.h"

#include "cuda/runtime/context.h"

enum { PARTS_BYTES = 2 * sizeof(truesum_acc) };

static truesum_status pump(tsum_feed feed, char *pinned, char *data, truesum_acc parts[2]) {
    truesum_acc *sums = (truesum_acc *)(data + TSUM_UPLOAD_BYTES);
    TSUM_TRY(TSUM_CU(cuMemsetD8Async, sums, 0, PARTS_BYTES, NULL));
    for (size_t turn = 0;; turn++) {
        char *buffer = pinned + turn % 2 * TSUM_UPLOAD_BYTES;
        size_t bytes = feed.fill(feed.user, buffer);
        if (bytes == 0) break;
        /* The next turn fills the other buffer, so its copy must have ended. */
        TSUM_TRY(TSUM_CU(cuStreamSynchronize, NULL));
        TSUM_TRY(TSUM_CU(cuMemcpyHtoDAsync, data, buffer, bytes, NULL));
        TSUM_TRY(feed.add(feed.user, data, bytes, sums));
    }
    TSUM_TRY(TSUM_CU(cuMemcpyDtoHAsync, parts, sums, PARTS_BYTES, NULL));
    return TSUM_CU(cuStreamSynchronize, NULL);
}

truesum_status tsum_upload(int device, tsum_feed feed, truesum_acc parts[2]) {
    tsum_call call;
    TSUM_TRY(tsum_call_begin((tsum_queue){device, NULL}, &call));
    void *pinned = NULL;
    cu_memory data = NULL;
    truesum_status status = TSUM_CU(cuMemHostAlloc, &pinned, 2 * TSUM_UPLOAD_BYTES, 0);
    if (status == TRUESUM_OK) status = TSUM_CU(cuMemAlloc, &data, TSUM_UPLOAD_BYTES + PARTS_BYTES);
    if (status == TRUESUM_OK) status = pump(feed, pinned, data, parts);
    (void)tsum_driver.cuStreamSynchronize(NULL); /* a failure may have left work queued */
    if (pinned) (void)tsum_driver.cuMemFreeHost(pinned);
    if (data) (void)tsum_driver.cuMemFree(data);
    return tsum_call_end(&call, status);
}
