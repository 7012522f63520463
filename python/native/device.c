/* The few driver calls that Python makes for itself: events, and memory for accumulators. */
#include "native.h"

static PyObject *perform(PyObject *args, tsum_chore chore) {
    tsum_chore_operands o = {0};
    int device;
    if (!PyArg_ParseTuple(args, "i|O&O&O&", &device, tsum_py_to_pointer, &o.stream,
                          tsum_py_to_pointer, &o.first, tsum_py_to_pointer, &o.second))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    truesum_status status = tsum_do_chore(chore, device, &o);
    PyEval_RestoreThread(thread);
    return tsum_py_check(status) ? PyLong_FromVoidPtr(o.result) : NULL;
}

#define DEFINE_FUNCTION(name)                                                                      \
    static PyObject *py_##name(PyObject *Py_UNUSED(module), PyObject *args) {                      \
        return perform(args, TSUM_CHORE_##name);                                                   \
    }
TSUM_CHORES(DEFINE_FUNCTION)

static PyObject *current_device(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    int device = 0;
    return tsum_py_check(tsum_current_device(&device)) ? PyLong_FromLong(device) : NULL;
}

bool tsum_py_add_device(PyObject *module) {
#define LIST_FUNCTION(name) {#name, py_##name, METH_VARARGS, NULL},
    static PyMethodDef functions[] = {
        TSUM_CHORES(LIST_FUNCTION){"current_device", current_device, METH_NOARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
