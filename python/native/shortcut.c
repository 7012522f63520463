/* The common call, kept out of Python: a plain NumPy array or PyTorch tensor, whole or along one
 * axis. It declines anything else, errors too, and the general route then takes the call. */
#include "native.h"

#include <string.h>

/* The types that have been named so far, as a dict that Python fills. */
static PyObject *type_codes;

static struct {
    PyObject *array_type;
    PyObject *scalar_types; /* a dict by truesum_type */
    PyObject *empty;
} numpy;

static struct {
    PyObject *parameter_type;
    PyObject *interceptors; /* functions that are true while something watches PyTorch's calls */
    PyObject *forward_ad;
    PyObject *is_grad_enabled;
    PyObject *increment_version;
    PyObject *empty_like;
    PyObject *pattern;
    PyObject *empty;
} torch;

static PyObject *requires_grad_name;
static PyObject *new_empty_name;
static PyObject *current_level_name;

typedef struct {
    truesum_op op;
    uint32_t flags;
    PyObject *x_object;
    bool is_torch;
    tsum_py_array x;
    tsum_py_array y;
    bool has_y;
    bool has_axis;
    int axis;
    truesum_type type;
    int ndim; /* of the result */
    int64_t shape[TRUESUM_MAX_DIMS];
} short_call;

static bool is_plain_tensor(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    return tsum_py_exchange && torch.parameter_type &&
           (type == tsum_py_tensor_type || (PyObject *)type == torch.parameter_type);
}

/* Whether tracing, a mode, a transform or forward-mode AD needs to see the call. */
static bool torch_is_watched(void) {
    for (Py_ssize_t i = PyTuple_Size(torch.interceptors); i-- > 0;)
        if (tsum_py_take_truth(PyObject_CallNoArgs(PyTuple_GetItem(torch.interceptors, i))))
            return true;
    PyObject *level = PyObject_GetAttr(torch.forward_ad, current_level_name);
    bool has_duals = !level || PyLong_AsLong(level) >= 0;
    Py_XDECREF(level);
    return has_duals;
}

static bool needs_gradient(PyObject *tensor) {
    return tsum_py_take_truth(PyObject_GetAttr(tensor, requires_grad_name)) &&
           tsum_py_take_truth(PyObject_CallNoArgs(torch.is_grad_enabled));
}

static bool read_operand(const short_call *call, PyObject *object, tsum_py_array *array) {
    if (call->is_torch)
        return is_plain_tensor(object) && !needs_gradient(object) &&
               tsum_py_read_tensor(object, array);
    return (PyObject *)Py_TYPE(object) == numpy.array_type && tsum_py_read_buffer(object, array);
}

static bool has_shape(const truesum_view *view, const int64_t *shape, int ndim) {
    return view->ndim == ndim && memcmp(view->shape, shape, (size_t)ndim * sizeof *shape) == 0;
}

static bool read_y(short_call *call, PyObject *object) {
    const truesum_view *x = &call->x.view;
    call->has_y = call->op == TRUESUM_DOT;
    return !call->has_y ||
           (read_operand(call, object, &call->y) && has_shape(&call->y.view, x->shape, x->ndim));
}

static bool choose_type(short_call *call, PyObject *dtype) {
    call->type = call->x.view.type;
    if (dtype == Py_None) return !tsum_is_integer(call->type);
    PyObject *code = PyDict_GetItemWithError(type_codes, dtype);
    if (code) call->type = (truesum_type)PyLong_AsLong(code);
    return code != NULL;
}

static bool choose_shape(short_call *call, PyObject *axis, PyObject *keepdims) {
    const truesum_view *x = &call->x.view;
    if (keepdims != Py_False && keepdims != Py_True) return false;
    call->has_axis = axis != Py_None;
    if (call->has_axis) {
        if (!PyLong_CheckExact(axis)) return false;
        long index = PyLong_AsLong(axis);
        if (index < -x->ndim || index >= x->ndim || PyErr_Occurred()) return false;
        call->axis = (int)(index < 0 ? index + x->ndim : index);
    } else if (call->has_y && x->ndim != 1) {
        return false;
    }
    call->ndim = 0;
    for (int a = 0; a < x->ndim; a++) {
        bool is_summed = !call->has_axis || a == call->axis;
        if (!is_summed || keepdims == Py_True)
            call->shape[call->ndim++] = is_summed ? 1 : x->shape[a];
    }
    return true;
}

/* NumPy scalars are immutable, but nobody has seen this one yet, so the result can be written into
 * it. That is quicker than making a 0-d array and indexing it. */
static PyObject *new_scalar(truesum_type type, tsum_py_array *out) {
    PyObject *code = PyLong_FromLong(type);
    PyObject *scalar_type = code ? PyDict_GetItemWithError(numpy.scalar_types, code) : NULL;
    Py_XDECREF(code);
    if (!scalar_type) return NULL;
    PyObject *scalar = PyType_GenericAlloc((PyTypeObject *)scalar_type, 0);
    if (scalar && !tsum_py_read_buffer(scalar, out)) Py_CLEAR(scalar);
    return scalar;
}

static PyObject *new_array(const short_call *call) {
    PyObject *shape = tsum_py_shape_tuple(call->shape, call->ndim);
    if (!shape) return NULL;
    PyObject *array = call->is_torch && call->type == call->x.view.type
                          ? PyObject_CallMethodObjArgs(call->x_object, new_empty_name, shape, NULL)
                          : PyObject_CallFunction(call->is_torch ? torch.empty : numpy.empty, "OiO",
                                                  shape, (int)call->type, call->x_object);
    Py_DECREF(shape);
    return array;
}

/* torch.empty_like of a kept pattern is the quickest way to a 0-d tensor. */
static PyObject *new_scalar_tensor(const short_call *call) {
    PyObject *pattern =
        PyObject_CallFunction(torch.pattern, "ii", (int)call->type, tsum_py_device(&call->x.view));
    PyObject *tensor =
        pattern ? PyObject_CallFunctionObjArgs(torch.empty_like, pattern, NULL) : NULL;
    Py_XDECREF(pattern);
    return tensor;
}

static PyObject *new_result(const short_call *call, tsum_py_array *out) {
    if (!call->is_torch && call->ndim == 0) return new_scalar(call->type, out);
    PyObject *array = call->ndim == 0 ? new_scalar_tensor(call) : new_array(call);
    if (array &&
        !(call->is_torch ? tsum_py_borrow_tensor(array, out) : tsum_py_read_buffer(array, out)))
        Py_CLEAR(array);
    return array;
}

static PyObject *given_result(const short_call *call, PyObject *object, tsum_py_array *out) {
    if (!read_operand(call, object, out) || out->read_only || out->view.type != call->type ||
        out->view.device != call->x.view.device || !has_shape(&out->view, call->shape, call->ndim))
        return NULL;
    if (call->is_torch &&
        tsum_py_take_truth(PyObject_CallFunctionObjArgs(torch.increment_version, object, NULL)) < 0)
        return NULL;
    return Py_NewRef(object);
}

static bool run(const short_call *call, const truesum_view *out) {
    tsum_request request = {.op = call->op,
                            .x = &call->x.view,
                            .y = call->has_y ? &call->y.view : NULL,
                            .out = out,
                            .axes = call->has_axis ? &call->axis : NULL,
                            .axis_count = call->has_axis,
                            .options = TRUESUM_OPTIONS_INIT};
    request.options.flags = call->flags;
    if (out->device == TRUESUM_CUDA &&
        tsum_py_exchange->current_stream(DL_CUDA, out->device_index, &request.options.stream) != 0)
        return false;
    return tsum_py_run(&request);
}

static PyObject *decline(void) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
    PyErr_Clear();
    Py_RETURN_NONE;
}

static PyObject *try_reduce(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    enum { OP, FLAGS, X, Y, AXIS, DTYPE, KEEPDIMS, OUT, ARGUMENTS };
    (void)module;
    if (count != ARGUMENTS)
        return PyErr_Format(PyExc_TypeError, "expected %d arguments", ARGUMENTS);
    short_call call;
    call.op = (truesum_op)PyLong_AsLong(args[OP]);
    call.flags = (uint32_t)PyLong_AsLong(args[FLAGS]);
    call.x_object = args[X];
    call.is_torch = is_plain_tensor(args[X]);
    if (call.is_torch && torch_is_watched()) return decline();

    tsum_py_array out;
    tsum_py_array_init(&call.x);
    tsum_py_array_init(&call.y);
    tsum_py_array_init(&out);
    PyObject *result = NULL;
    if (read_operand(&call, args[X], &call.x) && read_y(&call, args[Y]) &&
        choose_type(&call, args[DTYPE]) && choose_shape(&call, args[AXIS], args[KEEPDIMS]))
        result =
            args[OUT] == Py_None ? new_result(&call, &out) : given_result(&call, args[OUT], &out);
    if (!result)
        result = decline();
    else if (!run(&call, &out.view))
        Py_CLEAR(result);
    tsum_py_array_release(&call.x);
    tsum_py_array_release(&call.y);
    tsum_py_array_release(&out);
    return result;
}

/* Both of these keep a reference to their tuple of arguments, and so to all that is in it. */
static PyObject *register_numpy(PyObject *module, PyObject *args) {
    (void)module;
    if (!PyArg_ParseTuple(args, "OO!O", &numpy.array_type, &PyDict_Type, &numpy.scalar_types,
                          &numpy.empty))
        return NULL;
    Py_INCREF(args);
    Py_RETURN_NONE;
}

static PyObject *register_torch(PyObject *module, PyObject *args) {
    (void)module;
    if (!PyArg_ParseTuple(args, "OO!OOOOOO", &torch.parameter_type, &PyTuple_Type,
                          &torch.interceptors, &torch.forward_ad, &torch.is_grad_enabled,
                          &torch.increment_version, &torch.empty_like, &torch.pattern,
                          &torch.empty))
        return NULL;
    Py_INCREF(args);
    Py_RETURN_NONE;
}

bool tsum_py_add_shortcut(PyObject *module) {
    static PyMethodDef functions[] = {
        {"try_reduce", (PyCFunction)(void (*)(void))try_reduce, METH_FASTCALL, NULL},
        {"register_numpy", register_numpy, METH_VARARGS, NULL},
        {"register_torch", register_torch, METH_VARARGS, NULL},
        {0}};
    type_codes = PyDict_New();
    requires_grad_name = PyUnicode_InternFromString("requires_grad");
    new_empty_name = PyUnicode_InternFromString("new_empty");
    current_level_name = PyUnicode_InternFromString("_current_level");
    return type_codes && requires_grad_name && new_empty_name && current_level_name &&
           PyModule_AddObjectRef(module, "TYPE_CODES", type_codes) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}
