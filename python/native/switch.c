/* The switch's kernels for what a training step calls most: sums, and a list of norms. Where a step
 * is bound by the host, Python's frames around each would cost it several percent.
 *
 * A kernel takes a set of dispatch keys, and then its operator's arguments, less trailing defaults.
 * It passes any but the usual call of plain floats on to the kernel in Python. */
#include "shortcut.h"

/* The items of a kernel's `self`. */
enum { OWN_OP, OWN_FLAGS, PYTHON_KERNEL };

typedef PyObject *usual_call(PyObject *self, PyObject *args);

/* aten::sum(x, dim=None, keepdim=False), and its like. An empty list would mean all the axes. */
static PyObject *usual_sum(PyObject *self, PyObject *args) {
    PyObject *call[ARGUMENTS];
    PyObject *keys;
    for (int i = 0; i < ARGUMENTS; i++) call[i] = Py_None;
    call[OP] = PyTuple_GetItem(self, OWN_OP);
    call[FLAGS] = PyTuple_GetItem(self, OWN_FLAGS);
    call[KEEPDIMS] = call[CORRECTION] = Py_False;
    if (!PyArg_UnpackTuple(args, "sum", 2, 4, &keys, &call[X], &call[AXIS], &call[KEEPDIMS]) ||
        !tsum_py_is_plain_tensor(call[X]) || (call[AXIS] != Py_None && PyObject_Not(call[AXIS])))
        return NULL;
    return tsum_py_try_reduce(call, true);
}

/* `arrays` and `views` take the tensors, and after them their norms. */
static bool find_norms(truesum_op op, PyObject *tensors, PyObject *norms, tsum_py_array *arrays,
                       truesum_view *views) {
    Py_ssize_t count = PyList_Size(norms);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *tensor = PyList_GetItem(tensors, i);
        if (!tsum_py_is_plain_tensor(tensor) || !tsum_py_read_tensor(tensor, &arrays[i]))
            return false;
        views[i] = arrays[i].view;
        if (!tsum_is_float(views[i].type) || tsum_py_device(&views[i]) != tsum_py_device(views))
            return false;
        PyObject *norm = tsum_py_new_tensor(tensor, &views[i], views[i].type, NULL, 0);
        if (!norm || PyList_SetItem(norms, i, norm) != 0 ||
            !tsum_py_borrow_tensor(norm, &arrays[count + i]))
            return false;
        views[count + i] = arrays[count + i].view;
    }
    truesum_options options = TRUESUM_OPTIONS_INIT;
    if (!tsum_py_find_torch_stream(views, &options)) return false;
    tsum_py_release_gil(&options);
    truesum_status status = tsum_norm_each(op, views, (size_t)count, views + count, &options);
    return tsum_py_retake_gil(&options, status);
}

/* aten::_foreach_norm(tensors, ord=2) */
static PyObject *usual_norms(PyObject *self, PyObject *args) {
    (void)self;
    PyObject *keys;
    PyObject *tensors;
    double order = 2;
    if (!PyArg_ParseTuple(args, "OO!|d", &keys, &PyList_Type, &tensors, &order) ||
        (order != 1 && order != 2) || PyList_Size(tensors) == 0 || tsum_py_torch_is_watched())
        return NULL;
    size_t operands = 2 * (size_t)PyList_Size(tensors);
    PyObject *norms = PyList_New(PyList_Size(tensors));
    tsum_py_array *arrays = PyMem_Calloc(operands, sizeof *arrays);
    truesum_view *views = PyMem_Calloc(operands, sizeof *views);
    for (size_t i = 0; arrays && i < operands; i++) tsum_py_array_init(&arrays[i]);
    truesum_op op = order == 2 ? TRUESUM_NORM : TRUESUM_NORM_L1;
    if (!norms || !arrays || !views || !find_norms(op, tensors, norms, arrays, views))
        Py_CLEAR(norms);
    for (size_t i = 0; arrays && i < operands; i++) tsum_py_array_release(&arrays[i]);
    PyMem_Free(arrays);
    PyMem_Free(views);
    return norms;
}

static PyObject *kernel(PyObject *self, PyObject *args, PyObject *options) {
    bool is_list = PyLong_AsLong(PyTuple_GetItem(self, OWN_OP)) == TRUESUM_NORM;
    usual_call *usual = is_list ? usual_norms : usual_sum;
    PyObject *result = options && PyDict_Size(options) ? NULL : usual(self, args);
    if (!result) result = tsum_py_decline();
    if (result != Py_None) return result;
    Py_DECREF(result);
    return PyObject_Call(PyTuple_GetItem(self, PYTHON_KERNEL), args, options);
}

static PyObject *quick_kernel(PyObject *module, PyObject *args) {
    (void)module;
    static PyMethodDef definition = {"kernel", (PyCFunction)(void (*)(void))kernel,
                                     METH_VARARGS | METH_KEYWORDS, NULL};
    int op;
    int flags;
    PyObject *python_kernel;
    if (!PyArg_ParseTuple(args, "iiO", &op, &flags, &python_kernel)) return NULL;
    return PyCFunction_New(&definition, args);
}

bool tsum_py_add_switch(PyObject *module) {
    static PyMethodDef functions[] = {{"quick_kernel", quick_kernel, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
