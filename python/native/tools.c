/* Settings, facts about the machine, the tuner, the classic methods, and hooks for tests. */
#include "native.h"

#include "truesum_classic.h"

static PyObject *set_num_threads(PyObject *Py_UNUSED(module), PyObject *args) {
    int threads;
    return tsum_py_none_if(PyArg_ParseTuple(args, "i", &threads) &&
                           tsum_py_check(truesum_set_num_threads(threads)));
}

static PyObject *get_num_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return PyLong_FromLong(truesum_get_num_threads());
}

static PyObject *cpu_path(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return PyUnicode_FromString(tsum_cpu_path());
}

static PyObject *describe_driver(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    int version;
    int devices;
    if (!tsum_py_check(tsum_describe_driver(&version, &devices))) return NULL;
    return Py_BuildValue("ii", version, devices);
}

static PyObject *describe_card(PyObject *Py_UNUSED(module), PyObject *args) {
    int device;
    tsum_card card;
    char path[TSUM_PATH_BYTES];
    if (!PyArg_ParseTuple(args, "i", &device) || !tsum_py_check(tsum_describe_card(device, &card)))
        return NULL;
    return Py_BuildValue("{ss s(ii) si ss ss}", "name", card.name, "compute_capability", card.major,
                         card.minor, "sm_count", card.sm_count, "path",
                         card.slow_fp64 ? "integer" : "fp64", "tuning",
                         tsum_tuning_state(&card, path));
}

static void show_progress(const char *line) {
    PyGILState_STATE state = PyGILState_Ensure();
    PySys_FormatStderr("%s\n", line);
    PyGILState_Release(state);
}

static PyObject *tune(PyObject *Py_UNUSED(module), PyObject *args) {
    int device;
    tsum_tuning tuning;
    if (!PyArg_ParseTuple(args, "i", &device)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    truesum_status status = tsum_tune(device, show_progress, &tuning);
    PyEval_RestoreThread(thread);
    return tsum_py_check(status) ? PyUnicode_DecodeFSDefault(tuning.path) : NULL;
}

static PyObject *classic_method(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_ssize_t index;
    if (!PyArg_ParseTuple(args, "n", &index)) return NULL;
    return Py_BuildValue("z", truesum_classic_method((size_t)index));
}

static bool is_contiguous(const truesum_view *view) {
    truesum_view packed = *view;
    packed.strides = NULL;
    bool matches = !view->flags;
    for (int a = 0; a < view->ndim; a++)
        matches &= tsum_view_stride(view, a) == tsum_view_stride(&packed, a);
    return matches || tsum_view_count(view) == 0;
}

static PyObject *classic_sum(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *method;
    const truesum_view *out;
    const truesum_view *x;
    void *stream;
    if (!PyArg_ParseTuple(args, "sO&O&O&", &method, tsum_py_to_view, &out, tsum_py_to_pointer,
                          &stream, tsum_py_to_view, &x) ||
        !tsum_py_check(tsum_view_check(x, "x")) || !tsum_py_check(tsum_view_check(out, "out")))
        return NULL;
    if (!is_contiguous(x))
        return PyErr_Format(PyExc_ValueError, "a classic method needs a plain contiguous array");
    PyThreadState *thread = PyEval_SaveThread();
    truesum_status status = truesum_classic_sum_f32(method, x->data, (size_t)tsum_view_count(x),
                                                    (float *)out->data, stream);
    PyEval_RestoreThread(thread);
    return tsum_py_none_if(tsum_py_check(status));
}

static PyObject *force_geometry(PyObject *Py_UNUSED(module), PyObject *args) {
    bool undo = PyTuple_Size(args) == 0;
    static _Thread_local tsum_geometry geometry; /* the library keeps the pointer */
    int evict_first = 0;
    if (!undo && !PyArg_ParseTuple(args, "iip", &geometry.threads, &geometry.batches, &evict_first))
        return NULL;
    geometry.evict_first = evict_first;
    tsum_force_geometry(undo ? NULL : &geometry);
    Py_RETURN_NONE;
}

static PyObject *plain_sum(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object;
    int threads;
    if (!PyArg_ParseTuple(args, "Oi", &object, &threads)) return NULL;
    tsum_py_array x;
    tsum_py_array_init(&x);
    PyObject *result = NULL;
    if (tsum_py_read_buffer(object, &x)) {
        if (is_contiguous(&x.view) && tsum_is_float(x.view.type))
            result = PyFloat_FromDouble(
                tsum_cpu_plain_sum(x.view.data, tsum_view_count(&x.view), x.view.type, threads));
        else
            PyErr_SetString(PyExc_ValueError, "the plain sum takes contiguous floats");
    }
    tsum_py_array_release(&x);
    return result;
}

bool tsum_py_add_tools(PyObject *module) {
    static PyMethodDef functions[] = {{"set_num_threads", set_num_threads, METH_VARARGS, NULL},
                                      {"get_num_threads", get_num_threads, METH_NOARGS, NULL},
                                      {"cpu_path", cpu_path, METH_NOARGS, NULL},
                                      {"describe_driver", describe_driver, METH_NOARGS, NULL},
                                      {"describe_card", describe_card, METH_VARARGS, NULL},
                                      {"tune", tune, METH_VARARGS, NULL},
                                      {"classic_method", classic_method, METH_VARARGS, NULL},
                                      {"classic_sum", classic_sum, METH_VARARGS, NULL},
                                      {"_force_geometry", force_geometry, METH_VARARGS, NULL},
                                      {"_plain_sum", plain_sum, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
