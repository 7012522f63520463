/* The general reductions, over views that Python has prepared. */
#include "native.h"

int tsum_py_to_view(PyObject *object, void *view) {
    const tsum_py_array *array = tsum_py_as_view(object);
    *(const truesum_view **)view = array ? &array->view : NULL;
    if (array || object == Py_None) return 1;
    PyErr_SetString(PyExc_TypeError, "expected a View");
    return 0;
}

static int to_output(PyObject *object, void *view) {
    const tsum_py_array *array = tsum_py_as_view(object);
    if (!array || !array->read_only) return tsum_py_to_view(object, view);
    PyErr_SetString(PyExc_ValueError, "out is read-only");
    return 0;
}

bool tsum_py_read_axes(PyObject *tuple, int axes[TRUESUM_MAX_DIMS], tsum_request *request) {
    if (tuple == Py_None) return true;
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count > TRUESUM_MAX_DIMS) PyErr_SetString(PyExc_ValueError, "there are too many axes");
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        axes[i] = (int)PyLong_AsLong(PyTuple_GetItem(tuple, i));
    request->axes = axes;
    request->axis_count = (int)count;
    return !PyErr_Occurred();
}

static PyObject *reduce(PyObject *module, PyObject *args) {
    (void)module;
    tsum_request request = {.options = TRUESUM_OPTIONS_INIT};
    int axes[TRUESUM_MAX_DIMS];
    PyObject *axis_tuple = Py_None;
    long long correction = 0;
    if (!PyArg_ParseTuple(args, "iIO&O&O&|O&O&OO&O&O&L", &request.op, &request.options.flags,
                          to_output, &request.out, tsum_py_to_pointer, &request.options.stream,
                          tsum_py_to_view, &request.x, tsum_py_to_view, &request.y, tsum_py_to_view,
                          &request.options.mask, &axis_tuple, tsum_py_to_view, &request.offsets,
                          tsum_py_to_view, &request.keys, tsum_py_to_view, &request.start,
                          &correction) ||
        !tsum_py_read_axes(axis_tuple, axes, &request))
        return NULL;
    request.options.correction = correction;
    return tsum_py_none_if(tsum_py_run(&request));
}

static bool read_item(PyObject *item, tsum_py_reader *read_tensor, tsum_py_array *array,
                      truesum_view *view) {
    const tsum_py_array *ready = tsum_py_as_view(item);
    if (!ready && !tsum_py_is_tensor(item)) {
        PyErr_Format(PyExc_TypeError, "expected a tensor, not %R", (PyObject *)Py_TYPE(item));
        return false;
    }
    if (!ready && !read_tensor(item, array)) return false;
    *view = ready ? ready->view : array->view;
    return true;
}

bool tsum_py_read_list(PyObject *sequence, tsum_py_reader *read_tensor, tsum_py_list *list) {
    list->items = PySequence_Tuple(sequence);
    if (!list->items) return false;
    Py_ssize_t length = PyTuple_Size(list->items);
    list->arrays = PyMem_Calloc((size_t)length, sizeof *list->arrays);
    list->views = PyMem_Calloc((size_t)length, sizeof *list->views);
    if (!list->arrays || !list->views) {
        PyErr_NoMemory();
        return false;
    }
    while (list->count < length) {
        Py_ssize_t i = list->count++;
        tsum_py_array_init(&list->arrays[i]);
        if (!read_item(PyTuple_GetItem(list->items, i), read_tensor, &list->arrays[i],
                       &list->views[i]))
            return false;
    }
    return true;
}

void tsum_py_release_list(tsum_py_list *list) {
    for (Py_ssize_t i = 0; i < list->count; i++) tsum_py_array_release(&list->arrays[i]);
    PyMem_Free(list->arrays);
    PyMem_Free(list->views);
    Py_XDECREF(list->items);
}

static bool run_lists(truesum_op op, const tsum_py_list *x, const tsum_py_list *y,
                      const truesum_view *out, truesum_options *options) {
    if (y->items && y->count != x->count) {
        PyErr_Format(PyExc_ValueError, "x has %zd arrays but y has %zd", x->count, y->count);
        return false;
    }
    tsum_py_release_gil(options);
    truesum_status status =
        truesum_reduce_list(op, x->views, y->views, (size_t)x->count, out, options);
    return tsum_py_retake_gil(options, status);
}

static PyObject *reduce_list(PyObject *module, PyObject *args) {
    (void)module;
    truesum_options options = TRUESUM_OPTIONS_INIT;
    const truesum_view *out;
    PyObject *xs;
    PyObject *ys = Py_None;
    truesum_op op;
    if (!PyArg_ParseTuple(args, "iIO&O&O|O", &op, &options.flags, to_output, &out,
                          tsum_py_to_pointer, &options.stream, &xs, &ys))
        return NULL;
    tsum_py_list x = {0};
    tsum_py_list y = {0};
    bool succeeded = tsum_py_read_list(xs, tsum_py_read_tensor, &x) &&
                     (ys == Py_None || tsum_py_read_list(ys, tsum_py_read_tensor, &y)) &&
                     run_lists(op, &x, &y, out, &options);
    tsum_py_release_list(&x);
    tsum_py_release_list(&y);
    return tsum_py_none_if(succeeded);
}

bool tsum_py_add_calls(PyObject *module) {
    static PyMethodDef functions[] = {{"reduce", reduce, METH_VARARGS, NULL},
                                      {"reduce_list", reduce_list, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
