#include "cuda/tools/chores.h"

#include "cuda/runtime/context.h"

static truesum_status get_context_id(void **result) {
    cu_context context;
    unsigned long long id;
    TSUM_TRY(TSUM_CU(cuCtxGetCurrent, &context));
    TSUM_TRY(TSUM_CU(cuCtxGetId, context, &id));
    *result = (void *)(uintptr_t)id;
    return TRUESUM_OK;
}

static truesum_status perform(tsum_chore chore, tsum_chore_operands *o) {
    enum { BYTES = sizeof(truesum_acc), BLOCKING_SYNC = 1 /* a waiting thread sleeps */ };
    int answer = 0;
    switch (chore) {
    case TSUM_CHORE_context_id: return get_context_id(&o->result);
    case TSUM_CHORE_is_capturing:
        if (tsum_driver.cuStreamIsCapturing(o->stream, &answer) == CU_SUCCESS && answer)
            o->result = o;
        break;
    case TSUM_CHORE_create_event:
        return TSUM_CU(cuEventCreate, &o->result,
                       CU_EVENT_DISABLE_TIMING | (o->first ? BLOCKING_SYNC : 0));
    case TSUM_CHORE_destroy_event: return TSUM_CU(cuEventDestroy, o->first);
    case TSUM_CHORE_record_event: return TSUM_CU(cuEventRecord, o->first, o->stream);
    case TSUM_CHORE_follow_event: return TSUM_CU(cuStreamWaitEvent, o->stream, o->first, 0);
    case TSUM_CHORE_await_event: return TSUM_CU(cuEventSynchronize, o->first);
    case TSUM_CHORE_event_is_done:
        answer = tsum_driver.cuEventQuery(o->first);
        o->result = answer == CU_SUCCESS ? o : NULL;
        return answer == CU_ERROR_NOT_READY ? TRUESUM_OK
                                            : tsum_driver_check(answer, "cuEventQuery");
    case TSUM_CHORE_create_stream:
        return TSUM_CU(cuStreamCreate, &o->result, CU_STREAM_NON_BLOCKING);
    case TSUM_CHORE_await_stream: return TSUM_CU(cuStreamSynchronize, o->stream);
    case TSUM_CHORE_allocate_words: return TSUM_CU(cuMemAlloc, &o->result, BYTES);
    case TSUM_CHORE_clear_words: return TSUM_CU(cuMemsetD8Async, o->first, 0, BYTES, o->stream);
    /* The driver has staged pageable memory by the time it returns, so the source may then go. */
    case TSUM_CHORE_upload_words:
        return TSUM_CU(cuMemcpyHtoDAsync, o->first, o->second, BYTES, o->stream);
    case TSUM_CHORE_download_words:
        TSUM_TRY(TSUM_CU(cuMemcpyDtoHAsync, o->second, o->first, BYTES, o->stream));
        return TSUM_CU(cuStreamSynchronize, o->stream);
    }
    return TRUESUM_OK;
}

truesum_status tsum_do_chore(tsum_chore chore, int device, tsum_chore_operands *o) {
    tsum_call call;
    TSUM_TRY(tsum_call_begin((tsum_queue){device, o->stream}, &call));
    int mode = tsum_relax_capture_mode();
    truesum_status status = perform(chore, o);
    tsum_restore_capture_mode(mode);
    return tsum_call_end(&call, status);
}
