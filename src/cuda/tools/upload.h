/* Streams host data through a GPU. One pinned buffer is filled while another is copied and summed.
 */
#pragma once

#include "truesum.h"

enum { TSUM_UPLOAD_BYTES = 4 << 20 };

typedef struct {
    void *user;
    /* Writes up to TSUM_UPLOAD_BYTES and says how many, or 0 to end. */
    size_t (*fill)(void *user, void *buffer);
    /* Queues work on the default stream. Both pointers are to the GPU's memory. */
    truesum_status (*add)(void *user, const void *data, size_t bytes, truesum_acc *parts);
} tsum_feed;

/* The two accumulators start empty on the device, and are copied to `parts` at the end. */
truesum_status tsum_upload(int device, tsum_feed feed, truesum_acc parts[2]);
