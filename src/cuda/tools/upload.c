#include "cuda/tools/upload.h"

#include "cuda/runtime/context.h"

enum { PARTS_BYTES = 2 * sizeof(truesum_acc) };

truesum_status tsum_upload_open(tsum_upload *upload, int device) {
    *upload = (tsum_upload){0};
    TSUM_TRY(tsum_call_begin((tsum_queue){device, NULL}, &upload->call));
    upload->begun = true;
    TSUM_TRY(TSUM_CU(cuStreamCreate, &upload->stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < TSUM_UPLOAD_SLOTS; i++) {
        tsum_upload_slot *slot = &upload->slots[i];
        TSUM_TRY(TSUM_CU(cuMemHostAlloc, &slot->pinned, TSUM_UPLOAD_BYTES, 0));
        TSUM_TRY(TSUM_CU(cuMemAlloc, &slot->device, TSUM_UPLOAD_BYTES));
        TSUM_TRY(TSUM_CU(cuEventCreate, &slot->copied, CU_EVENT_DISABLE_TIMING));
    }
    TSUM_TRY(TSUM_CU(cuMemAlloc, &upload->parts, PARTS_BYTES));
    return TSUM_CU(cuMemsetD8Async, upload->parts, 0, PARTS_BYTES, upload->stream);
}

void tsum_upload_close(tsum_upload *upload) {
    if (!upload->begun) return;
    if (upload->stream) (void)tsum_driver.cuStreamSynchronize(upload->stream);
    for (int i = 0; i < TSUM_UPLOAD_SLOTS; i++) {
        const tsum_upload_slot *slot = &upload->slots[i];
        if (slot->pinned) (void)tsum_driver.cuMemFreeHost(slot->pinned);
        if (slot->device) (void)tsum_driver.cuMemFree(slot->device);
        if (slot->copied) (void)tsum_driver.cuEventDestroy(slot->copied);
    }
    if (upload->parts) (void)tsum_driver.cuMemFree(upload->parts);
    if (upload->stream) (void)tsum_driver.cuStreamDestroy(upload->stream);
    (void)tsum_call_end(&upload->call, TRUESUM_OK);
}

truesum_status tsum_upload_next_buffer(tsum_upload *upload, void **buffer) {
    upload->current = (upload->current + 1) % TSUM_UPLOAD_SLOTS;
    const tsum_upload_slot *slot = &upload->slots[upload->current];
    *buffer = slot->pinned;
    /* An event that was never recorded counts as complete. */
    return TSUM_CU(cuEventSynchronize, slot->copied);
}

truesum_status tsum_upload_send(tsum_upload *upload, size_t bytes, const void **on_device) {
    const tsum_upload_slot *slot = &upload->slots[upload->current];
    *on_device = slot->device;
    TSUM_TRY(TSUM_CU(cuMemcpyHtoDAsync, slot->device, slot->pinned, bytes, upload->stream));
    return TSUM_CU(cuEventRecord, slot->copied, upload->stream);
}

truesum_status tsum_upload_fetch(tsum_upload *upload, truesum_acc parts[2]) {
    TSUM_TRY(TSUM_CU(cuMemcpyDtoHAsync, parts, upload->parts, PARTS_BYTES, upload->stream));
    return TSUM_CU(cuStreamSynchronize, upload->stream);
}
