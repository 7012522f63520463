/* Two pairs of pinned and device buffers: one is filled while the other is copied and summed. */
#ifndef TSUM_CUDA_TOOLS_UPLOAD_H
#define TSUM_CUDA_TOOLS_UPLOAD_H

#include "cuda/gpu.h"

enum { TSUM_UPLOAD_BYTES = 4 << 20, TSUM_UPLOAD_SLOTS = 2 };

typedef struct {
    void *pinned;
    void *device;
    void *copied; /* an event */
} tsum_upload_slot;

typedef struct {
    tsum_call call;
    bool begun;
    void *stream; /* orders all the work, so a device buffer is summed before it is refilled */
    void *parts;  /* two accumulators, empty at first */
    tsum_upload_slot slots[TSUM_UPLOAD_SLOTS];
    int current;
} tsum_upload;

/* Close it even if this fails. */
truesum_status tsum_upload_open(tsum_upload *upload, int device);
void tsum_upload_close(tsum_upload *upload);

/* Waits until a pinned buffer is free to fill. */
truesum_status tsum_upload_next_buffer(tsum_upload *upload, void **buffer);

/* Queues the copy of that buffer, and says where it will arrive. */
truesum_status tsum_upload_send(tsum_upload *upload, size_t bytes, const void **on_device);

/* Waits for all the work, and copies the accumulators back. */
truesum_status tsum_upload_fetch(tsum_upload *upload, truesum_acc parts[2]);

#endif
