/* Device memory through which the blocks of a call combine their work.
 *
 * Scratch is all zeros between calls: the kernels that use it put it back so. A stream keeps its
 * own, since its kernels run in order. A captured call gets a fresh one that its graph owns, since
 * graphs captured on one stream may be replayed together. */
#pragma once

#include "cuda/runtime/context.h"

typedef struct {
    void *memory;
    struct tsum_slot *slot; /* NULL if the memory was allocated for this call alone */
} tsum_scratch;

/* NULL if memory is short. free() undoes it while it is unused. */
struct tsum_scratch_pool *tsum_scratch_pool_create(void);

/* Until the release, no other thread queues work that uses the same memory. */
truesum_status tsum_scratch_acquire(const tsum_call *call, size_t bytes, tsum_scratch *scratch);

/* `status` is that of the work. Returns it, or else its own failure. */
truesum_status tsum_scratch_release(const tsum_call *call, const tsum_scratch *scratch,
                                    truesum_status status);
