/* What we keep for each CUDA context, and the span of one call inside it. */
#pragma once

#include "cuda/gpu.h"
#include "cuda/runtime/driver.h"

enum { TSUM_SPARE_TOTALS = 16 };

/* Lives as long as the process, as a driver thread may hand scratch back at any time. */
typedef struct tsum_context {
    unsigned long long id;
    tsum_card card;
    struct tsum_kernel_cache *kernels;
    struct tsum_scratch_pool *scratch;
    struct tsum_context *next;
    _Atomic(cu_pool) loans;                          /* NULL until memory is first borrowed */
    _Atomic(void *) spare_totals[TSUM_SPARE_TOTALS]; /* accumulators in pinned memory, or NULL */
} tsum_context;

/* Makes a context of the device current: the caller's if it is one, else the primary context. */
truesum_status tsum_call_begin(tsum_queue queue, tsum_call *call);

/* Restores the caller's context. Returns `status`, or else its own failure. */
truesum_status tsum_call_end(const tsum_call *call, truesum_status status);

/* Replaces the pointer at `place` by the address at which the call's device sees that memory. They
 * can differ for host memory that was pinned by registering it. An error calls the pointer `name`.
 */
truesum_status tsum_resolve_pointer(const tsum_call *call, void *place, const char *name);
