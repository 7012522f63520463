/* The common call, kept out of Python: one whose operands are all plain NumPy arrays, or all plain
 * PyTorch tensors. It declines anything else, and a route in Python then takes the call. It also
 * declines bad arguments, so that the errors for them are written only once. */
#include "shortcut.h"

#include <string.h>

/* The types that have been named so far, as a dict that Python fills. */
static PyObject *type_codes;

/* Operations are numbered from 1, so a scan takes the row 0. */
enum { OPERATION_ROWS = TRUESUM_NORM_L1 + 1 };

/* The methods of a Library that we call. */
typedef struct {
    PyObject *empty;
    PyObject *default_type;
    /* What default_type has answered, by the operation and the types of x and y; 0 if not asked. */
    uint8_t default_types[OPERATION_ROWS][TSUM_TYPE_END][TSUM_TYPE_END];
} library_methods;

static struct {
    library_methods library;
    PyObject *array_type;
    PyObject *scalar_types; /* a dict by truesum_type */
} numpy;

static struct {
    library_methods library;
    PyObject *parameter_type;
    PyObject *dtypes;       /* a dict by truesum_type */
    PyObject *interceptors; /* functions that are true while something watches PyTorch's calls */
    PyObject *forward_ad;
    PyObject *is_grad_enabled;
    PyObject *increment_version;
    PyObject *attach_gradient;
    PyObject *empty_on_cpu;
    PyObject *empty_on_current_gpu;
    PyObject *current_gpu;
} torch;

static PyObject *requires_grad_name;
static PyObject *current_level_name;

typedef struct {
    PyObject *const *args;
    bool is_torch;
    bool is_in_kernel;
    library_methods *library;
    bool needs_gradient;
    tsum_py_array x, y, where, offsets, keys, start, out;
    tsum_request request;
    int axes[TRUESUM_MAX_DIMS];
    /* The result's */
    truesum_type type;
    int ndim;
    int64_t shape[TRUESUM_MAX_DIMS];
} short_call;

/* ---- Reading the arguments ---- */

bool tsum_py_is_plain_tensor(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    return tsum_py_exchange && torch.parameter_type &&
           (type == tsum_py_tensor_type || (PyObject *)type == torch.parameter_type);
}

/* Whether tracing, a mode, a transform or forward-mode AD needs to see a call. */
static bool torch_is_watched(void) {
    for (Py_ssize_t i = PyTuple_Size(torch.interceptors); i-- > 0;)
        if (tsum_py_take_truth(PyObject_CallNoArgs(PyTuple_GetItem(torch.interceptors, i))))
            return true;
    PyObject *level = PyObject_GetAttr(torch.forward_ad, current_level_name);
    bool has_duals = !level || PyLong_AsLong(level) >= 0;
    Py_XDECREF(level);
    return has_duals;
}

static bool read_tensor(short_call *call, PyObject *tensor, tsum_py_array *array) {
    if (!tsum_py_is_plain_tensor(tensor)) return false;
    if (call->is_in_kernel)
        return tsum_py_borrow_tensor(tensor, array) &&
               (array == &call->keys || tsum_is_float(array->view.type));
    if (!tsum_py_read_tensor(tensor, array)) return false;
    if (tsum_is_integer(array->view.type)) return true;
    int needs_gradient = tsum_py_take_truth(PyObject_GetAttr(tensor, requires_grad_name));
    if (needs_gradient > 0)
        needs_gradient = tsum_py_take_truth(PyObject_CallNoArgs(torch.is_grad_enabled));
    call->needs_gradient |= needs_gradient > 0;
    return needs_gradient >= 0;
}

/* Points `view` at the argument's memory, unless the argument is None. */
static bool read_operand(short_call *call, int argument, tsum_py_array *array,
                         const truesum_view **view) {
    PyObject *object = call->args[argument];
    if (object == Py_None) return argument != X;
    *view = &array->view;
    if (call->is_torch) return read_tensor(call, object, array);
    return (PyObject *)Py_TYPE(object) == numpy.array_type && tsum_py_read_buffer(object, array);
}

/* These two give 0 if they fail. */
static truesum_type default_type(const short_call *call) {
    const tsum_request *request = &call->request;
    unsigned row = request->op == TSUM_PY_CUMSUM ? 0 : (unsigned)request->op;
    if (row >= OPERATION_ROWS) return 0;
    truesum_type x = request->x->type;
    truesum_type y = request->y ? request->y->type : x;
    uint8_t *known = &call->library->default_types[row][x][y];
    if (!*known) {
        PyObject *code =
            PyObject_CallFunction(call->library->default_type, "Oii", call->args[OP], x, y);
        if (code) *known = (uint8_t)PyLong_AsLong(code);
        Py_XDECREF(code);
    }
    return (truesum_type)*known;
}

static truesum_type named_type(PyObject *dtype) {
    PyObject *code = PyDict_GetItemWithError(type_codes, dtype);
    return code ? (truesum_type)PyLong_AsLong(code) : 0;
}

static bool choose_type(short_call *call) {
    call->type = call->request.start            ? call->start.view.type
                 : call->is_in_kernel           ? call->x.view.type
                 : call->args[DTYPE] == Py_None ? default_type(call)
                                                : named_type(call->args[DTYPE]);
    return call->type != 0;
}

/* Stretches the shape to take in a view's, as broadcasting does. */
static bool broadcast(short_call *call, const truesum_view *view) {
    int64_t *shape = call->shape + (call->ndim - view->ndim);
    for (int a = 0; a < view->ndim; a++) {
        if (shape[a] == 1) shape[a] = view->shape[a];
        if (view->shape[a] != 1 && view->shape[a] != shape[a]) return false;
    }
    return true;
}

static bool add_axis(short_call *call, PyObject *item, uint64_t *summed) {
    if (!PyLong_CheckExact(item)) return false;
    int overflow;
    long axis = PyLong_AsLongAndOverflow(item, &overflow);
    if (axis < 0) axis += call->ndim;
    if (overflow || axis < 0 || axis >= call->ndim || (*summed >> axis & 1)) return false;
    *summed |= UINT64_C(1) << axis;
    call->axes[call->request.axis_count++] = (int)axis;
    return true;
}

/* Lists the axes in the request, and sets a bit for each. */
static bool read_axes(short_call *call, uint64_t *summed) {
    static_assert(TRUESUM_MAX_DIMS <= 64, "an axis would have no bit");
    PyObject *axis = call->args[AXIS];
    call->request.axes = call->axes;
    if (axis == Py_None) {
        for (int a = 0; a < call->ndim; a++) call->axes[call->request.axis_count++] = a;
        *summed = UINT64_MAX;
        return call->request.op != TRUESUM_DOT ||
               (call->x.view.ndim == 1 && call->y.view.ndim == 1);
    }
    bool is_tuple = PyTuple_CheckExact(axis);
    if (!is_tuple && !PyList_CheckExact(axis)) return add_axis(call, axis, summed);
    for (Py_ssize_t i = 0; i < Py_SIZE(axis); i++)
        if (!add_axis(call, is_tuple ? PyTuple_GetItem(axis, i) : PyList_GetItem(axis, i), summed))
            return false;
    return true;
}

static bool has_result_shape(const short_call *call, const truesum_view *view) {
    return view->ndim == call->ndim &&
           memcmp(view->shape, call->shape, (size_t)call->ndim * sizeof *call->shape) == 0;
}

/* Puts the number of groups in the shape, in place of x's length at the one axis. */
static bool place_groups(short_call *call) {
    const truesum_view *start = call->request.start;
    if (call->request.axis_count != 1) return false;
    int axis = call->axes[0];
    const truesum_view *keys = call->request.keys;
    const truesum_view *mask = call->request.options.mask;
    if (keys->ndim == 1 && (keys->shape[0] != call->shape[axis] ||
                            (mask && mask->ndim == 1 && mask->shape[0] != call->shape[axis])))
        return false;
    if (start) {
        if (axis < start->ndim) call->shape[axis] = start->shape[axis];
        return has_result_shape(call, start);
    }
    call->shape[axis] =
        PyLong_CheckExact(call->args[GROUPS]) ? PyLong_AsLongLong(call->args[GROUPS]) : -1;
    return call->shape[axis] >= 0;
}

/* Whether they broadcast to x's shape, or are a vector that lies along the one axis. */
static bool weights_fit(const short_call *call) {
    const truesum_view *weights = &call->y.view;
    int first = call->ndim - weights->ndim;
    if (weights->ndim == 1 && call->request.axis_count == 1 && call->axes[0] != first) {
        if (call->needs_gradient) return false; /* which takes weights that broadcast as they are */
        first = call->axes[0];
    }
    if (first < 0) return false;
    for (int a = 0; a < weights->ndim; a++)
        if (weights->shape[a] != 1 && weights->shape[a] != call->shape[first + a]) return false;
    return true;
}

/* A scan keeps x's shape, unless it runs through all the axes. */
static bool place_prefixes(short_call *call) {
    if (call->request.start) return false;
    if (call->request.axis_count != call->ndim) return call->request.axis_count == 1;
    call->ndim = 1;
    call->shape[0] = tsum_view_count(&call->x.view);
    return true;
}

static bool choose_shape(short_call *call) {
    const tsum_request *request = &call->request;
    const truesum_view *factor = request->op == TRUESUM_DOT ? request->y : NULL;
    call->ndim = (int)tsum_max(request->x->ndim, factor ? factor->ndim : 0);
    for (int a = 0; a < call->ndim; a++) call->shape[a] = 1;
    if (!broadcast(call, request->x) || (factor && !broadcast(call, factor))) return false;
    if (request->offsets) {
        if (call->ndim == 0 || request->offsets->ndim != 1) return false;
        call->shape[0] = request->offsets->shape[0] - 1;
        return call->shape[0] >= 0;
    }
    uint64_t summed = 0;
    PyObject *keepdims = call->args[KEEPDIMS];
    if (!PyBool_Check(keepdims) || !read_axes(call, &summed)) return false;
    if (request->keys) return place_groups(call);
    if (request->op == TSUM_PY_CUMSUM) return place_prefixes(call);
    if (request->y && !factor && !weights_fit(call)) return false;
    int kept = 0;
    for (int a = 0; a < call->ndim; a++) {
        if (!(summed >> a & 1))
            call->shape[kept++] = call->shape[a];
        else if (keepdims == Py_True)
            call->shape[kept++] = 1;
    }
    call->ndim = kept;
    return true;
}

/* ---- Making the result ---- */

/* A borrowed reference, or NULL. */
static PyObject *look_up_type(PyObject *dict, truesum_type type) {
    PyObject *code = PyLong_FromLong(type);
    PyObject *entry = code ? PyDict_GetItemWithError(dict, code) : NULL;
    Py_XDECREF(code);
    return entry;
}

/* NumPy scalars are immutable, but nobody has seen this one yet, so the result can be written into
 * it. That is quicker than making a 0-d array and indexing it. */
static PyObject *new_scalar(const short_call *call) {
    PyObject *scalar_type = look_up_type(numpy.scalar_types, call->type);
    return scalar_type ? PyType_GenericAlloc((PyTypeObject *)scalar_type, 0) : NULL;
}

static PyObject *new_array(const library_methods *library, PyObject *like, truesum_type type,
                           const int64_t *shape, int ndim) {
    return PyObject_CallFunction(library->empty, "NiO", tsum_py_shape_tuple(shape, ndim), type,
                                 like);
}

/* By the allocators of PyTorch's compiled code, which take less than half of torch.empty's time. */
PyObject *tsum_py_new_tensor(PyObject *like, const truesum_view *view, truesum_type type,
                             const int64_t *shape, int ndim) {
    PyObject *allocate = torch.empty_on_cpu;
    if (view->device == TRUESUM_CUDA) {
        PyObject *current = PyObject_CallNoArgs(torch.current_gpu);
        if (!current) return NULL;
        bool is_current = PyLong_AsLong(current) == view->device_index;
        Py_DECREF(current);
        if (!is_current) return new_array(&torch.library, like, type, shape, ndim);
        allocate = torch.empty_on_current_gpu;
    }
    int64_t strides[TRUESUM_MAX_DIMS];
    uint64_t stride = 1; /* it wraps only for a size that PyTorch refuses */
    for (int a = ndim; a-- > 0; stride *= (uint64_t)tsum_max(shape[a], 1))
        strides[a] = (int64_t)stride;
    return PyObject_CallFunction(allocate, "NNO", tsum_py_shape_tuple(shape, ndim),
                                 tsum_py_shape_tuple(strides, ndim),
                                 look_up_type(torch.dtypes, type));
}

static PyObject *new_result(short_call *call) {
    PyObject *x = call->args[X];
    PyObject *result =
        call->is_torch ? tsum_py_new_tensor(x, &call->x.view, call->type, call->shape, call->ndim)
        : call->ndim   ? new_array(call->library, x, call->type, call->shape, call->ndim)
                       : new_scalar(call);
    if (result && !(call->is_torch ? tsum_py_borrow_tensor(result, &call->out)
                                   : tsum_py_read_buffer(result, &call->out)))
        Py_CLEAR(result);
    call->request.out = &call->out.view;
    return result;
}

static PyObject *given_result(short_call *call) {
    const truesum_view *out = &call->out.view;
    if (!read_operand(call, OUT, &call->out, &call->request.out) || call->needs_gradient ||
        call->out.read_only || out->type != call->type || !has_result_shape(call, out))
        return NULL;
    PyObject *object = call->args[OUT];
    if (call->is_torch && !call->is_in_kernel &&
        tsum_py_take_truth(PyObject_CallFunctionObjArgs(torch.increment_version, object, NULL)) < 0)
        return NULL;
    return Py_NewRef(object);
}

/* ---- The call ---- */

bool tsum_py_find_torch_stream(const truesum_view *view, truesum_options *options) {
    return view->device != TRUESUM_CUDA ||
           tsum_py_exchange->current_stream(DL_CUDA, view->device_index, &options->stream) == 0;
}

/* Fills the request, and returns the array for its result. */
static PyObject *prepare(short_call *call) {
    tsum_request *request = &call->request;
    if (!read_operand(call, X, &call->x, &request->x) ||
        !read_operand(call, Y, &call->y, &request->y) ||
        !read_operand(call, WHERE, &call->where, &request->options.mask) ||
        !read_operand(call, OFFSETS, &call->offsets, &request->offsets) ||
        !read_operand(call, KEYS, &call->keys, &request->keys) ||
        !read_operand(call, START, &call->start, &request->start) || !choose_type(call) ||
        !choose_shape(call))
        return NULL;
    /* Python turns a mask of integers into bools. */
    if (request->options.mask && request->options.mask->type != TRUESUM_BOOL) return NULL;
    if (!tsum_py_find_torch_stream(request->x, &request->options)) return NULL;
    return call->args[OUT] == Py_None ? new_result(call) : given_result(call);
}

/* Passes the arguments of _forward in torch_gradients.py. */
static PyObject *attach_gradient(const short_call *call, PyObject *result) {
    PyObject *const *args = call->args;
    int64_t axes[TRUESUM_MAX_DIMS];
    for (int i = 0; i < call->request.axis_count; i++) axes[i] = call->axes[i];
    PyObject *axis_tuple = tsum_py_shape_tuple(axes, call->request.axis_count);
    PyObject *facts =
        axis_tuple ? PyTuple_Pack(9, result, args[OP], args[FLAGS], axis_tuple, args[KEEPDIMS],
                                  args[CORRECTION], args[WHERE], args[OFFSETS], args[KEYS])
                   : NULL;
    /* NULL ends the arguments early. */
    PyObject *y = call->request.y ? args[Y] : call->request.start ? args[START] : NULL;
    PyObject *attached =
        facts ? PyObject_CallFunctionObjArgs(torch.attach_gradient, facts, args[X], y, NULL) : NULL;
    Py_XDECREF(axis_tuple);
    Py_XDECREF(facts);
    return attached;
}

PyObject *tsum_py_decline(void) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
    PyErr_Clear();
    Py_RETURN_NONE;
}

static PyObject *run(short_call *call) {
    PyObject *result = prepare(call);
    if (!result) return tsum_py_decline();
    PyObject *finished = !tsum_py_run(&call->request) ? NULL
                         : call->needs_gradient       ? attach_gradient(call, result)
                                                      : Py_NewRef(result);
    Py_DECREF(result);
    return finished;
}

PyObject *tsum_py_try_reduce(PyObject *const *args, bool is_in_kernel) {
    short_call call; /* too large to zero for each call */
    call.args = args;
    call.is_in_kernel = is_in_kernel;
    call.is_torch = tsum_py_is_plain_tensor(args[X]);
    if (call.is_torch && !is_in_kernel && torch_is_watched()) return tsum_py_decline();
    call.library = call.is_torch ? &torch.library : &numpy.library;
    call.needs_gradient = false;
    call.request =
        (tsum_request){.op = (truesum_op)PyLong_AsLong(args[OP]), .options = TRUESUM_OPTIONS_INIT};
    call.request.options.flags = (uint32_t)PyLong_AsLong(args[FLAGS]);
    call.request.options.correction = PyLong_AsLongLong(args[CORRECTION]);

    tsum_py_array *arrays[] = {&call.x,    &call.y,     &call.where, &call.offsets,
                               &call.keys, &call.start, &call.out,   NULL};
    for (tsum_py_array **array = arrays; *array; array++) tsum_py_array_init(*array);
    PyObject *result = run(&call);
    for (tsum_py_array **array = arrays; *array; array++) tsum_py_array_release(*array);
    return result;
}

static PyObject *try_reduce(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    if (count != ARGUMENTS)
        return PyErr_Format(PyExc_TypeError, "expected %d arguments", ARGUMENTS);
    return tsum_py_try_reduce(args, false);
}

/* Both of these keep a reference to their tuple of arguments, and so to all that is in it. */
static PyObject *register_numpy(PyObject *module, PyObject *args) {
    (void)module;
    if (!PyArg_ParseTuple(args, "OOOO!", &numpy.library.empty, &numpy.library.default_type,
                          &numpy.array_type, &PyDict_Type, &numpy.scalar_types))
        return NULL;
    Py_INCREF(args);
    Py_RETURN_NONE;
}

static PyObject *register_torch(PyObject *module, PyObject *args) {
    (void)module;
    if (!PyArg_ParseTuple(args, "OOOO!O!OOOOOOO", &torch.library.empty, &torch.library.default_type,
                          &torch.parameter_type, &PyDict_Type, &torch.dtypes, &PyTuple_Type,
                          &torch.interceptors, &torch.forward_ad, &torch.is_grad_enabled,
                          &torch.increment_version, &torch.attach_gradient, &torch.empty_on_cpu,
                          &torch.empty_on_current_gpu, &torch.current_gpu))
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
    current_level_name = PyUnicode_InternFromString("_current_level");
    return type_codes && requires_grad_name && current_level_name &&
           PyModule_AddObjectRef(module, "TYPE_CODES", type_codes) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}
