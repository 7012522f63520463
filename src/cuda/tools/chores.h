/* The driver calls that the Python package needs to order streams and to keep accumulators on a
 * GPU. python/truesum/_native.pyi gives each one's operands. */
#pragma once

#include "truesum.h"

/* clang-format off */
#define TSUM_CHORES(F)                                                                                 \
    F(context_id) F(is_capturing) F(create_event) F(destroy_event) F(record_event) F(follow_event) \
    F(await_event) F(event_is_done) F(create_stream) F(await_stream) F(allocate_words)             \
    F(clear_words) F(upload_words) F(download_words)
/* clang-format on */

#define TSUM_NUMBER_CHORE(name) TSUM_CHORE_##name,
typedef enum { TSUM_CHORES(TSUM_NUMBER_CHORE) } tsum_chore;

/* Handles or addresses. */
typedef struct {
    void *stream;
    void *first;
    void *second;
    void *result;
} tsum_chore_operands;

/* Runs in the device's context, and is allowed while another stream captures a graph. */
truesum_status tsum_do_chore(tsum_chore chore, int device, tsum_chore_operands *o);
