/* The few driver calls that Python makes for itself: events, and memory for accumulators.
 *
 * Each takes a device, a stream, and up to two handles or addresses, and runs without the GIL, in
 * that device's context, with the capture mode relaxed. */
#include "native.h"

#include "cuda/runtime/context.h"

typedef struct {
    cu_stream stream;
    void *first;
    void *second;
    void *result;
} operands;

typedef truesum_status action(operands *o);

static truesum_status run_on_device(int device, action *act, operands *o) {
    tsum_call call;
    TSUM_TRY(tsum_call_begin((tsum_queue){device, o->stream}, &call));
    int mode = tsum_relax_capture_mode();
    truesum_status status = act(o);
    tsum_restore_capture_mode(mode);
    return tsum_call_end(&call, status);
}

static PyObject *perform(PyObject *args, action *act) {
    operands o = {0};
    int device;
    if (!PyArg_ParseTuple(args, "i|O&O&O&", &device, tsum_py_to_pointer, &o.stream,
                          tsum_py_to_pointer, &o.first, tsum_py_to_pointer, &o.second))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    truesum_status status = run_on_device(device, act, &o);
    PyEval_RestoreThread(thread);
    return tsum_py_check(status) ? PyLong_FromVoidPtr(o.result) : NULL;
}

static bool captures(cu_stream stream) {
    int status = 0;
    return tsum_driver.cuStreamIsCapturing(stream, &status) == CU_SUCCESS && status != 0;
}

static truesum_status is_capturing(operands *o) {
    o->result = captures(o->stream) ? o : NULL;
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

/* clang-format off */
#define ACTIONS(F)                                                                                 \
    F(is_capturing) F(create_event) F(destroy_event) F(record_event) F(follow_event)               \
    F(await_event) F(event_is_done) F(create_stream) F(await_stream) F(allocate_words)             \
    F(clear_words) F(upload_words) F(download_words)
/* clang-format on */

#define DEFINE_FUNCTION(name)                                                                      \
    static PyObject *py_##name(PyObject *module, PyObject *args) {                                 \
        (void)module;                                                                              \
        return perform(args, name);                                                                \
    }
ACTIONS(DEFINE_FUNCTION)

/* That of the thread's current context, or 0 if it has none. */
static PyObject *current_device(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    int device = 0;
    if (!tsum_py_check(tsum_driver_open())) return NULL;
    if (tsum_driver.cuCtxGetDevice(&device) != CU_SUCCESS) device = 0;
    return PyLong_FromLong(device);
}

bool tsum_py_add_device(PyObject *module) {
#define LIST_FUNCTION(name) {#name, py_##name, METH_VARARGS, NULL},
    static PyMethodDef functions[] = {
        ACTIONS(LIST_FUNCTION){"current_device", current_device, METH_NOARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
