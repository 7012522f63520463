/* The handler that JAX's compiled code calls, on XLA's threads and without the GIL.
 * python/truesum/_jax/handler.py writes the calls. */
#include "native.h"

#include <stdio.h>

#include "xla.h"

/* The buffers that a call may have, in order. */
enum { X, Y, WHERE, OFFSETS, KEYS, START, OUT, ROLES };

/* Its attributes, which are arrays of int64, in the order of their names. */
enum { AXES, OPTIONS, TYPES, ATTRIBUTES };
enum { OP, FLAGS, CORRECTION, OPTION_COUNT };

typedef struct {
    truesum_view view;
    int64_t shape[TRUESUM_MAX_DIMS];
    int64_t strides[TRUESUM_MAX_DIMS];
} operand;

typedef struct {
    tsum_request request;
    int axes[TRUESUM_MAX_DIMS];
    operand operands[ROLES]; /* one that is absent has no type */
} xla_call;

static truesum_status fail_as_malformed(void) {
    return tsum_fail(TRUESUM_ERROR_VALUE,
                     "this call was not traced by truesum " TRUESUM_VERSION "; trace it again");
}

/* NULL unless it has from `least` to `most` numbers. */
static const xla_array *attribute(const xla_frame *frame, int index, size_t least, size_t most) {
    const xla_attributes *all = &frame->attributes;
    if (all->count != ATTRIBUTES || all->kinds[index] != XLA_ARRAY_ATTRIBUTE) return NULL;
    const xla_array *array = all->items[index];
    bool fits = array->type == XLA_INT64 && array->length >= least && array->length <= most;
    return fits ? array : NULL;
}

/* Accumulators come as int64 arrays with an extra last axis, which the view drops. */
static truesum_status read_buffer(const xla_buffer *buffer, int64_t type, operand *into) {
    int64_t ndim = buffer->rank - (type == TRUESUM_ACC);
    if (type < 0 || type >= TSUM_TYPE_END || ndim < 0) return fail_as_malformed();
    if (ndim > TRUESUM_MAX_DIMS)
        return tsum_fail(TRUESUM_ERROR_VALUE, "an array has over %d dimensions", TRUESUM_MAX_DIMS);
    into->view = (truesum_view){.data = buffer->data,
                                .type = (truesum_type)type,
                                .ndim = (int)ndim,
                                .shape = into->shape,
                                .strides = into->strides};
    int64_t stride = tsum_type_size(into->view.type);
    for (int64_t a = ndim - 1; a >= 0; a--) {
        into->shape[a] = buffer->shape[a];
        into->strides[a] = stride;
        stride *= buffer->shape[a];
    }
    return TRUESUM_OK;
}

static truesum_status read_buffers(const xla_frame *frame, const int64_t *types, xla_call *call) {
    if (!types[X] || !types[OUT] || frame->results.count != 1) return fail_as_malformed();
    int64_t taken = 0;
    for (int role = 0; role < OUT; role++) {
        if (!types[role]) continue;
        if (taken == frame->operands.count) return fail_as_malformed();
        TSUM_TRY(read_buffer(frame->operands.items[taken++], types[role], &call->operands[role]));
    }
    return read_buffer(frame->results.items[0], types[OUT], &call->operands[OUT]);
}

static const truesum_view *view_of(const xla_call *call, int role) {
    return call->operands[role].view.type ? &call->operands[role].view : NULL;
}

static truesum_status read_call(const xla_frame *frame, xla_call *call) {
    const xla_array *axes = attribute(frame, AXES, 0, TRUESUM_MAX_DIMS);
    const xla_array *options = attribute(frame, OPTIONS, OPTION_COUNT, OPTION_COUNT);
    const xla_array *types = attribute(frame, TYPES, ROLES, ROLES);
    if (!axes || !options || !types) return fail_as_malformed();
    TSUM_TRY(read_buffers(frame, types->data, call));
    for (size_t i = 0; i < axes->length; i++) {
        int64_t axis = ((const int64_t *)axes->data)[i];
        if (axis < 0 || axis >= call->operands[X].view.ndim) return fail_as_malformed();
        call->axes[i] = (int)axis;
    }
    const int64_t *option = options->data;
    call->request = (tsum_request){.op = (truesum_op)option[OP],
                                   .x = view_of(call, X),
                                   .y = view_of(call, Y),
                                   .offsets = view_of(call, OFFSETS),
                                   .keys = view_of(call, KEYS),
                                   .start = view_of(call, START),
                                   .out = view_of(call, OUT),
                                   .axes = call->axes,
                                   .axis_count = (int)axes->length,
                                   .options = TRUESUM_OPTIONS_INIT};
    call->request.options.mask = view_of(call, WHERE);
    call->request.options.flags = (uint32_t)option[FLAGS];
    call->request.options.correction = option[CORRECTION];
    return TRUESUM_OK;
}

/* Under vmap, samples may share x and differ in their masks or keys. XLA could repeat x only by
 * copying it, and the library does not broadcast x to those. */
static void stretch(operand *x, const operand *other) {
    for (int a = 0; a < x->view.ndim && a < other->view.ndim; a++) {
        if (x->shape[a] != 1) continue;
        x->shape[a] = other->shape[a];
        x->strides[a] = 0;
    }
}

/* The library's segments lie along axis 0, where vmap may have put its samples. */
static void swap_with_first_axis(operand *array, int axis) {
    const operand old = *array;
    array->shape[0] = old.shape[axis];
    array->shape[axis] = old.shape[0];
    array->strides[0] = old.strides[axis];
    array->strides[axis] = old.strides[0];
}

static truesum_status move_to_gpu(xla_call *call, void *stream) {
    int device;
    TSUM_TRY(tsum_cuda_device_of(call->operands[OUT].view.data, "the result", stream, &device));
    for (int role = 0; role < ROLES; role++) {
        call->operands[role].view.device = TRUESUM_CUDA;
        call->operands[role].view.device_index = device;
    }
    call->request.options.stream = stream;
    return TRUESUM_OK;
}

static truesum_status run(const xla_frame *frame, truesum_device device, void *stream) {
    xla_call call = {0};
    TSUM_TRY(read_call(frame, &call));
    stretch(&call.operands[X], &call.operands[WHERE]);
    stretch(&call.operands[X], &call.operands[KEYS]);
    if (call.request.offsets) {
        swap_with_first_axis(&call.operands[X], call.axes[0]);
        swap_with_first_axis(&call.operands[OUT], call.axes[0]);
    }
    if (tsum_view_count(call.request.out) == 0) return TRUESUM_OK;
    if (device == TRUESUM_CUDA) TSUM_TRY(move_to_gpu(&call, stream));
    return tsum_py_call_library(&call.request, call.request.options);
}

static xla_error *error_for(const xla_api *api, truesum_status status) {
    if (status == TRUESUM_OK) return NULL;
    char message[512];
    (void)snprintf(message, sizeof message, "truesum: %s", truesum_last_error());
    xla_error_request request = {{sizeof request, NULL}, message, XLA_INTERNAL};
    if (status == TRUESUM_ERROR_MEMORY) request.code = XLA_RESOURCE_EXHAUSTED;
    if (status == TRUESUM_ERROR_VALUE || status == TRUESUM_ERROR_TYPE)
        request.code = XLA_INVALID_ARGUMENT;
    return api->create_error(&request);
}

/* XLA refuses a version that is newer than its own, and in time drops old ones.
 *
 * We claim no traits, so XLA leaves our calls out of its CUDA graphs. It would nest each as a child
 * graph, which may not allocate, and keyed sums allocate their scratch on the stream. */
static void describe(const xla_api *api, xla_metadata *metadata) {
    int minor = XLA_OLDEST_MINOR_VERSION; /* which passes no api to this call */
    if (api) minor = (int)tsum_min(api->version.minor, XLA_NEWEST_MINOR_VERSION);
    metadata->version = (xla_version){{sizeof(xla_version), NULL}, XLA_MAJOR_VERSION, minor};
    metadata->traits = 0;
}

static xla_error *handle(const xla_frame *frame, truesum_device device) {
    const xla_extension *extension = frame->head.extension;
    if (extension && extension->type == XLA_METADATA_EXTENSION) {
        describe(frame->api, extension->metadata);
        return NULL;
    }
    xla_stream_request queue = {{sizeof queue, NULL}, frame->context, NULL};
    xla_error *error = device == TRUESUM_CUDA ? frame->api->get_stream(&queue) : NULL;
    return error ? error : error_for(frame->api, run(frame, device, queue.stream));
}

static xla_error *handle_on_cpu(xla_frame *frame) { return handle(frame, TRUESUM_CPU); }

static xla_error *handle_on_gpu(xla_frame *frame) { return handle(frame, TRUESUM_CUDA); }

static bool add_handler(PyObject *module, const char *name, xla_handler *handler) {
    PyObject *capsule = PyCapsule_New((void *)handler, NULL, NULL);
    bool added = PyModule_AddObjectRef(module, name, capsule) == 0;
    Py_XDECREF(capsule);
    return added;
}

bool tsum_py_add_xla(PyObject *module) {
    return add_handler(module, "XLA_CPU_HANDLER", handle_on_cpu) &&
           add_handler(module, "XLA_CUDA_HANDLER", handle_on_gpu);
}
