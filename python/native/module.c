/* truesum._native. Its functions are described in python/truesum/_native.pyi. */
#include "native.h"

static PyObject *axis_error;

static PyObject *exception_for(truesum_status status) {
    switch (status) {
    case TRUESUM_ERROR_VALUE:
    case TRUESUM_ERROR_FORMAT: return PyExc_ValueError;
    case TRUESUM_ERROR_TYPE: return PyExc_TypeError;
    case TRUESUM_ERROR_AXIS: return axis_error;
    case TRUESUM_ERROR_MEMORY: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
    }
}

bool tsum_py_check(truesum_status status) {
    if (status == TRUESUM_OK) return true;
    PyErr_Format(exception_for(status), "%s", truesum_last_error());
    return false;
}

int tsum_py_to_pointer(PyObject *object, void *pointer) {
    *(void **)pointer = PyLong_AsVoidPtr(object);
    return !PyErr_Occurred();
}

static bool add_axis_error(PyObject *module) {
    PyObject *bases = PyTuple_Pack(2, PyExc_ValueError, PyExc_IndexError);
    if (!bases) return false;
    axis_error = PyErr_NewExceptionWithDoc("truesum.AxisError",
                                           "An axis is out of range, or repeated.", bases, NULL);
    Py_DECREF(bases);
    return axis_error && PyModule_AddObjectRef(module, "AxisError", axis_error) == 0;
}

/* The library's table of types, without the accumulator, which no array library has. */
static bool add_types(PyObject *module) {
    static const char *const families[] = {[TSUM_UNSIGNED] = "unsigned",
                                           [TSUM_SIGNED] = "signed",
                                           [TSUM_FLOAT] = "float",
                                           [TSUM_COMPLEX] = "complex"};
    PyObject *types = PyDict_New();
    for (truesum_type type = 1; types && type < TSUM_TYPE_END; type++) {
        if (type == TRUESUM_ACC) continue;
        tsum_type_row row = tsum_describe_type(type);
        PyObject *entry =
            Py_BuildValue("{i:(sisi)}", type, row.name, row.size, families[row.family], row.part);
        if (!entry || PyDict_Update(types, entry) < 0) Py_CLEAR(types);
        Py_XDECREF(entry);
    }
    bool added = PyModule_AddObjectRef(module, "TYPES", types) == 0;
    Py_XDECREF(types);
    return added;
}

static bool add_constants(PyObject *module) {
    return add_types(module) &&
           PyModule_AddStringConstant(module, "VERSION", TRUESUM_VERSION) == 0 &&
           PyModule_AddIntConstant(module, "ACC_WORDS", TRUESUM_ACC_WORDS) == 0 &&
           PyModule_AddIntConstant(module, "ACC_COUNT", TRUESUM_ACC_COUNT) == 0;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): Python chooses the name. */
PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "truesum._native",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    if (add_axis_error(module) && add_constants(module) && tsum_py_add_arrays(module) &&
        tsum_py_add_views(module) && tsum_py_add_calls(module) && tsum_py_add_shortcut(module) &&
        tsum_py_add_iterable(module) && tsum_py_add_totals(module) &&
        tsum_py_add_partials(module) && tsum_py_add_device(module) && tsum_py_add_columns(module) &&
        tsum_py_add_switch(module) && tsum_py_add_tools(module) && tsum_py_add_xla(module))
        return module;
    Py_DECREF(module);
    return NULL;
}
