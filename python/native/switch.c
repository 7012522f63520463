/* The switch's kernels for what a training step calls most: sums, norms and scatters. Where a step
 * is bound by the host, Python's frames around each would cost it several percent.
 *
 * A kernel takes its operator's arguments, less trailing defaults. It passes any but the usual call
 * of plain floats on to the kernel in Python. */
#include "shortcut.h"

#include <string.h>

/* The items of a kernel's `self`. */
enum { OWN_FORM, OWN_OP, OWN_FLAGS, PYTHON_KERNEL };

/* An operator's kind of signature, as in kernels.py. The last four take the same arguments. */
typedef enum { SUM, NORM, NORMS, INDEX_ADD, INDEX_ADD_, SCATTER_ADD, SCATTER_ADD_ } form;

/* 0 for an order that is not ours. */
static truesum_op norm_of_order(double order) {
    return order == 2 ? TRUESUM_NORM : order == 1 ? TRUESUM_NORM_L1 : 0;
}

/* An empty list means all the axes. */
static PyObject *reduce(PyObject **call) {
    if (PyList_CheckExact(call[AXIS]) && PyList_Size(call[AXIS]) == 0) call[AXIS] = Py_None;
    return tsum_py_is_plain_tensor(call[X]) ? tsum_py_try_reduce(call, true) : NULL;
}

/* aten::sum(x, dim=None, keepdim=False), and its like */
static PyObject *usual_sum(PyObject *args, PyObject **call) {
    if (!PyArg_UnpackTuple(args, "sum", 1, 3, &call[X], &call[AXIS], &call[KEEPDIMS])) return NULL;
    return reduce(call);
}

/* aten::linalg_vector_norm(x, ord=2, dim=None, keepdim=False) */
static PyObject *usual_norm(PyObject *args, PyObject **call) {
    double order = 2;
    if (!PyArg_ParseTuple(args, "O|dOO", &call[X], &order, &call[AXIS], &call[KEEPDIMS]) ||
        !norm_of_order(order))
        return NULL;
    call[OP] = PyLong_FromLong(norm_of_order(order));
    PyObject *norm = call[OP] ? reduce(call) : NULL;
    Py_XDECREF(call[OP]);
    return norm;
}

/* PyTorch takes fewer types than we do, and never broadcasts an index. */
static bool is_usual_scatter(const truesum_view *target, const truesum_view *index,
                             const truesum_view *source, bool is_by_element) {
    if (source->type != target->type || (index->type != TRUESUM_I32 && index->type != TRUESUM_I64))
        return false;
    if (!is_by_element) return index->ndim == 1;
    return index->ndim == source->ndim &&
           memcmp(index->shape, source->shape, (size_t)index->ndim * sizeof *index->shape) == 0;
}

/* aten::index_add(target, dim, index, source), and its like */
static PyObject *usual_scatter(PyObject *args, PyObject **call, form kind) {
    if (!PyArg_UnpackTuple(args, "scatter", 4, 4, &call[START], &call[AXIS], &call[KEYS], &call[X]))
        return NULL;
    if (kind == INDEX_ADD_ || kind == SCATTER_ADD_) call[OUT] = call[START];
    tsum_py_list operands = {0};
    PyObject *tensors = PyTuple_Pack(3, call[START], call[KEYS], call[X]);
    bool is_usual = tensors && tsum_py_read_list(tensors, tsum_py_borrow_tensor, &operands) &&
                    tsum_py_is_plain_tensor(call[X]) &&
                    is_usual_scatter(&operands.views[0], &operands.views[1], &operands.views[2],
                                     kind >= SCATTER_ADD);
    tsum_py_release_list(&operands);
    Py_XDECREF(tensors);
    return is_usual ? tsum_py_try_reduce(call, true) : NULL;
}

static bool make_norms(const tsum_py_list *tensors, PyObject *norms) {
    for (Py_ssize_t i = 0; i < tensors->count; i++) {
        PyObject *tensor = PyTuple_GetItem(tensors->items, i);
        const truesum_view *view = &tensors->views[i];
        if (!tsum_py_is_plain_tensor(tensor) || !tsum_is_float(view->type)) return false;
        PyObject *norm = tsum_py_new_tensor(tensor, view, view->type, NULL, 0);
        if (!norm || PyList_SetItem(norms, i, norm) != 0) return false;
    }
    return true;
}

static bool find_norms(truesum_op op, const tsum_py_list *x, const tsum_py_list *outs) {
    truesum_options options = TRUESUM_OPTIONS_INIT;
    if (!tsum_py_find_torch_stream(x->views, &options)) return false;
    tsum_py_release_gil(&options);
    truesum_status status = tsum_norm_each(op, x->views, (size_t)x->count, outs->views, &options);
    return tsum_py_retake_gil(&options, status);
}

/* aten::_foreach_norm(tensors, ord=2) */
static PyObject *usual_norms(PyObject *args) {
    PyObject *tensors;
    double order = 2;
    if (!PyArg_ParseTuple(args, "O!|d", &PyList_Type, &tensors, &order) || !norm_of_order(order) ||
        PyList_Size(tensors) == 0)
        return NULL;
    tsum_py_list x = {0};
    tsum_py_list outs = {0};
    PyObject *norms = PyList_New(PyList_Size(tensors));
    if (!norms || !tsum_py_read_list(tensors, tsum_py_borrow_tensor, &x) ||
        !make_norms(&x, norms) || !tsum_py_read_list(norms, tsum_py_borrow_tensor, &outs) ||
        !find_norms(norm_of_order(order), &x, &outs))
        Py_CLEAR(norms);
    tsum_py_release_list(&x);
    tsum_py_release_list(&outs);
    return norms;
}

static PyObject *usual_call(PyObject *self, PyObject *args, PyObject *options) {
    PyObject *call[ARGUMENTS];
    for (int i = 0; i < ARGUMENTS; i++) call[i] = Py_None;
    call[OP] = PyTuple_GetItem(self, OWN_OP);
    call[FLAGS] = PyTuple_GetItem(self, OWN_FLAGS);
    call[KEEPDIMS] = call[CORRECTION] = Py_False;
    form kind = (form)PyLong_AsLong(PyTuple_GetItem(self, OWN_FORM));
    if (options && PyDict_Size(options)) {
        call[OUT] = PyDict_GetItemString(options, "out");
        if (!call[OUT] || PyDict_Size(options) > 1) return NULL;
    }
    switch (kind) {
    case SUM: return usual_sum(args, call);
    case NORM: return usual_norm(args, call);
    case NORMS: return usual_norms(args);
    default: return usual_scatter(args, call, kind);
    }
}

static PyObject *kernel(PyObject *self, PyObject *args, PyObject *options) {
    PyObject *result = usual_call(self, args, options);
    if (!result) result = tsum_py_decline();
    if (result != Py_None) return result;
    Py_DECREF(result);
    return PyObject_Call(PyTuple_GetItem(self, PYTHON_KERNEL), args, options);
}

static PyObject *quick_kernel(PyObject *module, PyObject *args) {
    (void)module;
    static PyMethodDef definition = {"kernel", (PyCFunction)(void (*)(void))kernel,
                                     METH_VARARGS | METH_KEYWORDS, NULL};
    int numbers[PYTHON_KERNEL];
    PyObject *python_kernel;
    if (!PyArg_ParseTuple(args, "iiiO", &numbers[OWN_FORM], &numbers[OWN_OP], &numbers[OWN_FLAGS],
                          &python_kernel))
        return NULL;
    return PyCFunction_New(&definition, args);
}

bool tsum_py_add_switch(PyObject *module) {
    static PyMethodDef functions[] = {{"quick_kernel", quick_kernel, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
