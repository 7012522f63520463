#include "cuda/tools/chores.h"

#include "cuda/runtime/context.h"

typedef tsum_chore_operands operands;

static truesum_status context_id(operands *o) {
    cu_context context;
    unsigned long long id;
    TSUM_TRY(TSUM_CU(cuCtxGetCurrent, &context));
    TSUM_TRY(TSUM_CU(cuCtxGetId, context, &id));
    o->result = (void *)(uintptr_t)id;
    return TRUESUM_OK;
}

static truesum_status is_capturing(operands *o) {
    int status = 0;
    if (tsum_driver.cuStreamIsCapturing(o->stream, &status) == CU_SUCCESS && status) o->result = o;
    return TRUESUM_OK;
}

static truesum_status create_event(operands *o) {
    enum { BLOCKING_SYNC = 1 }; /* a waiting thread sleeps */
    return TSUM_CU(cuEventCreate, &o->result,
                   CU_EVENT_DISABLE_TIMING | (o->first ? BLOCKING_SYNC : 0));
}

static truesum_status destroy_event(operands *o) { return TSUM_CU(cuEventDestroy, o->first); }

static truesum_status record_event(operands *o) {
    return TSUM_CU(cuEventRecord, o->first, o->stream);
}

static truesum_status follow_event(operands *o) {
    return TSUM_CU(cuStreamWaitEvent, o->stream, o->first, 0);
}

static truesum_status await_event(operands *o) { return TSUM_CU(cuEventSynchronize, o->first); }

static truesum_status event_is_done(operands *o) {
    cu_result result = tsum_driver.cuEventQuery(o->first);
    o->result = result == CU_SUCCESS ? o : NULL;
    return result == CU_ERROR_NOT_READY ? TRUESUM_OK : tsum_driver_check(result, "cuEventQuery");
}

static truesum_status create_stream(operands *o) {
    return TSUM_CU(cuStreamCreate, &o->result, CU_STREAM_NON_BLOCKING);
}

static truesum_status await_stream(operands *o) { return TSUM_CU(cuStreamSynchronize, o->stream); }

static truesum_status allocate_words(operands *o) {
    return TSUM_CU(cuMemAlloc, &o->result, sizeof(truesum_acc));
}

static truesum_status clear_words(operands *o) {
    return TSUM_CU(cuMemsetD8Async, o->first, 0, sizeof(truesum_acc), o->stream);
}

/* The driver has staged pageable memory by the time it returns, so the source may then go. */
static truesum_status upload_words(operands *o) {
    return TSUM_CU(cuMemcpyHtoDAsync, o->first, o->second, sizeof(truesum_acc), o->stream);
}

static truesum_status download_words(operands *o) {
    TSUM_TRY(TSUM_CU(cuMemcpyDtoHAsync, o->second, o->first, sizeof(truesum_acc), o->stream));
    return await_stream(o);
}

truesum_status tsum_do_chore(tsum_chore chore, int device, tsum_chore_operands *o) {
#define LIST_CHORE(name) name,
    static truesum_status (*const chores[])(operands *) = {TSUM_CHORES(LIST_CHORE)};
    tsum_call call;
    TSUM_TRY(tsum_call_begin((tsum_queue){device, o->stream}, &call));
    int mode = tsum_relax_capture_mode();
    truesum_status status = chores[chore](o);
    tsum_restore_capture_mode(mode);
    return tsum_call_end(&call, status);
}
