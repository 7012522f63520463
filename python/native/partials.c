/* Totals that are left unrounded, and finished later. */
#include "native.h"

/* The first two axes of `totals` go through each total's parts, and through an output's totals. */
static bool lay_out_parts(const truesum_view *totals, tsum_expansion *expansion,
                          truesum_view *first) {
    if (!totals || totals->ndim < 2 || !totals->strides) {
        PyErr_SetString(PyExc_ValueError, "expected an array of totals");
        return false;
    }
    expansion->parts = totals->type == TRUESUM_ACC ? 0 : (int)totals->shape[0];
    expansion->part_stride = totals->strides[0];
    expansion->total_stride = totals->strides[1];
    *first = *totals;
    first->ndim -= 2;
    first->shape += 2;
    first->strides += 2;
    return true;
}

static PyObject *expand(PyObject *module, PyObject *args) {
    (void)module;
    int needed = 1;
    int axes[TRUESUM_MAX_DIMS];
    tsum_expansion expansion = {.needed = &needed};
    truesum_view out;
    tsum_request request = {.out = &out, .expansion = &expansion, .options = TRUESUM_OPTIONS_INIT};
    const truesum_view *totals;
    const truesum_view *counts;
    PyObject *axis_tuple;
    if (!PyArg_ParseTuple(args, "iIOO&O&O&O&O&O&", &request.op, &request.options.flags, &axis_tuple,
                          tsum_py_to_view, &totals, tsum_py_to_view, &counts, tsum_py_to_view,
                          &request.x, tsum_py_to_view, &request.y, tsum_py_to_view,
                          &request.options.mask, tsum_py_to_view, &request.keys) ||
        !tsum_py_read_axes(axis_tuple, axes, &request) || !lay_out_parts(totals, &expansion, &out))
        return NULL;
    expansion.counts = (char *)tsum_view_at(counts, 0);
    return tsum_py_run(&request) ? PyLong_FromLong(needed) : NULL;
}

static PyObject *finish(PyObject *module, PyObject *args) {
    (void)module;
    static const int first_axis = 0;
    tsum_request request = {.axes = &first_axis, .axis_count = 1, .options = TRUESUM_OPTIONS_INIT};
    long long correction;
    if (!PyArg_ParseTuple(args, "iLO&O&O&O&|O&", &request.op, &correction, tsum_py_to_view,
                          &request.out, tsum_py_to_pointer, &request.options.stream,
                          tsum_py_to_view, &request.counts, tsum_py_to_view, &request.x,
                          tsum_py_to_view, &request.y))
        return NULL;
    request.options.correction = correction;
    return tsum_py_none_if(tsum_py_run(&request));
}

bool tsum_py_add_partials(PyObject *module) {
    static PyMethodDef functions[] = {
        {"expand", expand, METH_VARARGS, NULL}, {"finish", finish, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0 &&
           PyModule_AddIntConstant(module, "NO_DOUBLES", TSUM_NO_DOUBLES) == 0;
}
