/* What the files of the extension share. A function that returns false or NULL has set an error. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "api/private.h"
#include "dlpack.h"

/* The headers of Python 3.12 and later return these objects without taking a reference, even for
 * the stable ABI. They are immortal there, but the same wheel also runs on 3.11, which counts. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#define Py_RETURN_NONE return Py_NewRef(Py_None)
#define Py_RETURN_TRUE return Py_NewRef(Py_True)
#define Py_RETURN_FALSE return Py_NewRef(Py_False)
#define Py_RETURN_NOTIMPLEMENTED return Py_NewRef(Py_NotImplemented)

/* ---- module.c ---- */

/* Turns a failure into the matching exception. */
bool tsum_py_check(truesum_status status);

static inline PyObject *tsum_py_none_if(bool succeeded) {
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

/* ---- array.c: reading the memory of a Python object ---- */

enum { TSUM_PY_INLINE_DIMS = 6 };

/* The view points to inline_dims, so this must not be copied or moved once it is filled. */
typedef struct {
    truesum_view view;
    bool read_only;
    Py_buffer buffer; /* held if buffer.obj is set */
    int64_t *dims;    /* the shape, and then the strides */
    int64_t inline_dims[2 * TSUM_PY_INLINE_DIMS];
} tsum_py_array;

/* PyTorch's exchange API and tensor class, or NULL until they are registered. */
extern const dl_exchange *tsum_py_exchange;
extern PyTypeObject *tsum_py_tensor_type;

/* Makes an array that holds nothing. Release it whether or not reading succeeds. */
void tsum_py_array_init(tsum_py_array *array);
void tsum_py_array_release(tsum_py_array *array);
bool tsum_py_array_set_ndim(tsum_py_array *array, Py_ssize_t ndim);

/* The caller keeps the object alive while it uses the array. */
bool tsum_py_read_buffer(PyObject *object, tsum_py_array *array);
bool tsum_py_read_tensor(PyObject *tensor, tsum_py_array *array);
bool tsum_py_read_capsule(PyObject *capsule, tsum_py_array *array);

/* Whether this is a tensor, of any subclass, that tsum_py_read_tensor can be given. */
bool tsum_py_is_tensor(PyObject *object);

/* A tensor's memory as it lies, without any pending negation or conjugation. */
bool tsum_py_borrow_tensor(PyObject *tensor, tsum_py_array *array);

/* -1 for the CPU, or else the GPU's index, as Python numbers devices. */
static inline int tsum_py_device(const truesum_view *view) {
    return view->device == TRUESUM_CPU ? -1 : view->device_index;
}

/* The truth of a new reference, which it drops; -1 for NULL or an error. */
int tsum_py_take_truth(PyObject *value);

PyObject *tsum_py_shape_tuple(const int64_t *shape, int ndim);

/* ---- view.c ---- */

/* The array inside a View, or NULL with no error if the object is something else. */
const tsum_py_array *tsum_py_as_view(PyObject *object);

/* ---- calls.c ---- */

/* For "O&" in PyArg_ParseTuple: a View as a const truesum_view *, or None as NULL. */
int tsum_py_to_view(PyObject *object, void *view);

/* Points the request at a tuple's axes, which it copies into `axes`. None means all of them. */
bool tsum_py_read_axes(PyObject *tuple, int axes[TRUESUM_MAX_DIMS], tsum_request *request);

typedef struct {
    PyObject *items; /* a tuple, which keeps them alive */
    Py_ssize_t count;
    tsum_py_array *arrays;
    truesum_view *views;
} tsum_py_list;

typedef bool tsum_py_reader(PyObject *tensor, tsum_py_array *array);

/* Of tensors and Views, into a zeroed list. Release it whether or not reading succeeds. */
bool tsum_py_read_list(PyObject *sequence, tsum_py_reader *read_tensor, tsum_py_list *list);
void tsum_py_release_list(tsum_py_list *list);

/* ---- run.c ---- */

/* The operation of a request for truesum_scan, as in _codes.py. It runs along the one axis, or
 * through all of them. */
#define TSUM_PY_CUMSUM ((truesum_op)(-1))

/* Picks the library's entry point for a request. It needs no GIL, and sets no Python error. */
truesum_status tsum_py_call_library(const tsum_request *request, truesum_options options);

/* These go round a call of the library with `options`, which Ctrl-C can then stop. */
void tsum_py_release_gil(truesum_options *options);
bool tsum_py_retake_gil(const truesum_options *options, truesum_status status);

/* Runs a request, without the GIL unless it is brief, and stopping for Ctrl-C if it is long. */
bool tsum_py_run(const tsum_request *request);

/* ---- Each adds its file's functions and types to the module. ---- */

bool tsum_py_add_arrays(PyObject *module);
bool tsum_py_add_calls(PyObject *module);
bool tsum_py_add_columns(PyObject *module);
bool tsum_py_add_device(PyObject *module);
bool tsum_py_add_iterable(PyObject *module);
bool tsum_py_add_partials(PyObject *module);
bool tsum_py_add_shortcut(PyObject *module);
bool tsum_py_add_switch(PyObject *module);
bool tsum_py_add_tools(PyObject *module);
bool tsum_py_add_totals(PyObject *module);
bool tsum_py_add_views(PyObject *module);
bool tsum_py_add_xla(PyObject *module);

/* For "O&" in PyArg_ParseTuple: an int as a pointer. */
int tsum_py_to_pointer(PyObject *object, void *pointer);
