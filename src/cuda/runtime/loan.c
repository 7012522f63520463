#include "cuda/runtime/loan.h"

#include <stdatomic.h>

/* The device's default pool hands its memory back at every wait, and mapping it again takes far
 * longer than a sum. So we have a pool of our own, which keeps this much. */
static const uint64_t kept_bytes = 512 << 20;

static truesum_status find_pool(const tsum_call *call, cu_pool *pool) {
    *pool = atomic_load(&call->context->loans);
    if (*pool) return TRUESUM_OK;
    cu_pool made;
    cu_pool_properties properties = {.allocation_type = CU_POOL_PINNED,
                                     .location_type = CU_POOL_ON_DEVICE,
                                     .device = call->device};
    TSUM_TRY(TSUM_CU(cuMemPoolCreate, &made, &properties));
    truesum_status status =
        TSUM_CU(cuMemPoolSetAttribute, made, CU_POOL_KEPT_BYTES, (void *)&kept_bytes);
    if (status == TRUESUM_OK && atomic_compare_exchange_strong(&call->context->loans, pool, made))
        *pool = made;
    else
        (void)tsum_driver.cuMemPoolDestroy(made);
    return status;
}

truesum_status tsum_borrow(const tsum_call *call, size_t bytes, void **memory) {
    cu_pool pool;
    int mode = tsum_relax_capture_mode();
    truesum_status status = find_pool(call, &pool);
    if (status == TRUESUM_OK)
        status = TSUM_CU(cuMemAllocFromPoolAsync, memory, bytes, pool, call->stream);
    tsum_restore_capture_mode(mode);
    return status;
}

truesum_status tsum_give_back(const tsum_call *call, void *memory, truesum_status status) {
    int mode = tsum_relax_capture_mode();
    cu_result result = tsum_driver.cuMemFreeAsync(memory, call->stream);
    tsum_restore_capture_mode(mode);
    return status == TRUESUM_OK ? tsum_driver_check(result, "cuMemFreeAsync") : status;
}
