/* Reading the memory of a Python object, through the buffer protocol or DLPack. */
#include "native.h"

#include <string.h>

#define SUPPORTED_TYPES                                                                            \
    "bool, int8 to int64, uint8 to uint64, float16, bfloat16, float32, float64, complex64 and "    \
    "complex128"

#define NO_MEMORY                                                                                  \
    "only a dense tensor with memory of its own can be read here: not a sparse, nested, "          \
    "quantized, meta or fake one, nor a wrapper such as a DTensor"

const dl_exchange *tsum_py_exchange;
PyTypeObject *tsum_py_tensor_type;

static PyObject *is_neg_name;
static PyObject *is_conj_name;
static PyObject *storage_offset_name;

void tsum_py_array_init(tsum_py_array *array) {
    array->view = (truesum_view){0};
    array->read_only = false;
    array->buffer.obj = NULL;
    array->dims = array->inline_dims;
}

void tsum_py_array_release(tsum_py_array *array) {
    if (array->buffer.obj) PyBuffer_Release(&array->buffer);
    if (array->dims != array->inline_dims) PyMem_Free(array->dims);
}

bool tsum_py_array_set_ndim(tsum_py_array *array, Py_ssize_t ndim) {
    if (ndim < 0 || ndim > TRUESUM_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "the array has %zd dimensions; 0 to %d are supported", ndim,
                     TRUESUM_MAX_DIMS);
        return false;
    }
    if (ndim > TSUM_PY_INLINE_DIMS) array->dims = PyMem_Calloc(2 * (size_t)ndim, sizeof(int64_t));
    if (!array->dims) {
        PyErr_NoMemory();
        return false;
    }
    array->view.ndim = (int)ndim;
    array->view.shape = array->dims;
    array->view.strides = array->dims + ndim;
    return true;
}

/* 0 if we have no such type. */
static truesum_type find_type(int dl_code, Py_ssize_t bits) {
    static const struct {
        int dl_code;
        truesum_type type;
    } types[] = {{DL_FLOAT, TRUESUM_F32},   {DL_FLOAT, TRUESUM_F64},   {DL_FLOAT, TRUESUM_F16},
                 {DL_BFLOAT, TRUESUM_BF16}, {DL_INT, TRUESUM_I64},     {DL_INT, TRUESUM_I32},
                 {DL_INT, TRUESUM_I16},     {DL_INT, TRUESUM_I8},      {DL_UINT, TRUESUM_U64},
                 {DL_UINT, TRUESUM_U32},    {DL_UINT, TRUESUM_U16},    {DL_UINT, TRUESUM_U8},
                 {DL_BOOL, TRUESUM_BOOL},   {DL_COMPLEX, TRUESUM_C64}, {DL_COMPLEX, TRUESUM_C128}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (types[i].dl_code == dl_code && (Py_ssize_t)8 * tsum_type_size(types[i].type) == bits)
            return types[i].type;
    return 0;
}

/* The DLPack code for a format of the struct module, past its byte order; -1 if there is none. */
static int code_of_format(const char *format) {
    if (format[0] == 'Z')
        return strcmp(format, "Zf") == 0 || strcmp(format, "Zd") == 0 ? DL_COMPLEX : -1;
    if (!format[0] || format[1]) return -1;
    if (strchr("fde", format[0])) return DL_FLOAT;
    if (strchr("bhilqn", format[0])) return DL_INT;
    if (strchr("BHILQN", format[0])) return DL_UINT;
    if (strchr("FD", format[0])) return DL_COMPLEX;
    return format[0] == '?' ? DL_BOOL : -1;
}

static bool read_format(const Py_buffer *buffer, truesum_view *view) {
    const char *format = buffer->format ? buffer->format : "B";
    bool big_endian = format[0] == '>' || format[0] == '!';
    bool has_order = format[0] && strchr("@=<>!^", format[0]);
    view->type = find_type(code_of_format(format + has_order), 8 * buffer->itemsize);
    view->flags = big_endian && buffer->itemsize > 1 ? TRUESUM_BYTE_SWAPPED : 0;
    if (!view->type)
        PyErr_Format(PyExc_TypeError,
                     "a buffer of format '%s' is not supported; the types are " SUPPORTED_TYPES,
                     format);
    return view->type != 0;
}

bool tsum_py_read_buffer(PyObject *object, tsum_py_array *array) {
    Py_buffer *buffer = &array->buffer;
    if (PyObject_GetBuffer(object, buffer, PyBUF_RECORDS_RO) < 0) {
        buffer->obj = NULL;
        return false;
    }
    if (!read_format(buffer, &array->view) || !tsum_py_array_set_ndim(array, buffer->ndim))
        return false;
    array->view.data = buffer->buf;
    array->read_only = buffer->readonly;
    for (int a = 0; a < buffer->ndim; a++) {
        array->dims[a] = buffer->shape[a];
        if (buffer->strides) array->dims[buffer->ndim + a] = buffer->strides[a];
    }
    if (!buffer->strides) array->view.strides = NULL;
    return true;
}

static bool read_device(const dl_tensor *tensor, truesum_view *view) {
    if (tensor->device_type == DL_CPU || tensor->device_type == DL_CUDA_HOST) return true;
    if (tensor->device_type != DL_CUDA && tensor->device_type != DL_CUDA_MANAGED) {
        PyErr_Format(PyExc_ValueError,
                     "the array is on a device of DLPack type %d; move it to the CPU or to CUDA",
                     tensor->device_type);
        return false;
    }
    view->device = TRUESUM_CUDA;
    view->device_index = tensor->device_id;
    return true;
}

static bool read_dl_tensor(const dl_tensor *tensor, tsum_py_array *array) {
    truesum_view *view = &array->view;
    view->type = tensor->lanes == 1 ? find_type(tensor->code, tensor->bits) : 0;
    if (!view->type) {
        PyErr_Format(PyExc_TypeError,
                     "DLPack type %d of %d bits is not supported; the types are " SUPPORTED_TYPES,
                     tensor->code, tensor->bits * tensor->lanes);
        return false;
    }
    if (!read_device(tensor, view) || !tsum_py_array_set_ndim(array, tensor->ndim)) return false;
    view->data = tensor->data ? (const char *)tensor->data + tensor->byte_offset : NULL;
    uint64_t size = (uint64_t)tsum_type_size(view->type);
    for (int a = 0; a < view->ndim; a++) {
        array->dims[a] = tensor->shape[a];
        /* An axis of length 1 may have any stride, so this may wrap. */
        if (tensor->strides)
            array->dims[view->ndim + a] = (int64_t)((uint64_t)tensor->strides[a] * size);
    }
    if (!tensor->strides) view->strides = NULL;
    return true;
}

int tsum_py_take_truth(PyObject *value) {
    if (!value) return -1;
    int truth = PyObject_IsTrue(value);
    Py_DECREF(value);
    return truth;
}

static bool read_lazy_bit(PyObject *tensor, PyObject *method, uint32_t flag, truesum_view *view) {
    int is_set = tsum_py_take_truth(PyObject_CallMethodObjArgs(tensor, method, NULL));
    if (is_set > 0) view->flags |= flag;
    return is_set >= 0;
}

bool tsum_py_is_tensor(PyObject *object) {
    return tsum_py_exchange && PyObject_TypeCheck(object, tsum_py_tensor_type);
}

bool tsum_py_borrow_tensor(PyObject *tensor, tsum_py_array *array) {
    dl_tensor borrowed;
    if (tsum_py_exchange->borrow(tensor, &borrowed) != 0) {
        PyErr_SetString(PyExc_TypeError, NO_MEMORY);
        return false;
    }
    return read_dl_tensor(&borrowed, array);
}

/* A wrapper subclass, and a fake, functional, zero or freed tensor, has a storage at address 0.
 * PyTorch adds the tensor's offset to that, so a slice of one has an address that looks real. */
static bool check_storage(PyObject *tensor, const truesum_view *view) {
    PyObject *offset = PyObject_CallMethodObjArgs(tensor, storage_offset_name, NULL);
    if (!offset) return false;
    size_t elements = PyLong_AsSize_t(offset);
    Py_DECREF(offset);
    if (PyErr_Occurred()) return false;
    if ((uintptr_t)view->data > elements * (size_t)tsum_type_size(view->type)) return true;
    for (int a = 0; a < view->ndim; a++)
        if (view->shape[a] == 0) return true;
    PyErr_SetString(PyExc_TypeError, NO_MEMORY);
    return false;
}

bool tsum_py_read_tensor(PyObject *tensor, tsum_py_array *array) {
    truesum_view *view = &array->view;
    return tsum_py_borrow_tensor(tensor, array) && check_storage(tensor, view) &&
           read_lazy_bit(tensor, is_neg_name, TRUESUM_NEGATED, view) &&
           (!tsum_is_complex(view->type) ||
            read_lazy_bit(tensor, is_conj_name, TRUESUM_CONJUGATED, view));
}

bool tsum_py_read_capsule(PyObject *capsule, tsum_py_array *array) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return read_dl_tensor(PyCapsule_GetPointer(capsule, "dltensor"), array);
    const dl_versioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (!managed) return false;
    if (managed->major != DL_MAJOR_VERSION) {
        PyErr_Format(PyExc_TypeError, "the array uses DLPack %u, and truesum reads version %d",
                     managed->major, DL_MAJOR_VERSION);
        return false;
    }
    array->read_only = (managed->flags & DL_READ_ONLY) != 0;
    return read_dl_tensor(&managed->tensor, array);
}

PyObject *tsum_py_shape_tuple(const int64_t *shape, int ndim) {
    PyObject *tuple = PyTuple_New(ndim);
    for (int a = 0; tuple && a < ndim; a++) {
        PyObject *size = PyLong_FromLongLong(shape[a]);
        if (!size || PyTuple_SetItem(tuple, a, size) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *register_tensors(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O!O", &PyType_Type, &tsum_py_tensor_type, &capsule)) return NULL;
    Py_INCREF(args); /* keeps both for good */
    if (PyCapsule_IsValid(capsule, "dlpack_exchange_api")) {
        const dl_exchange *exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
        if (exchange->major == DL_MAJOR_VERSION && exchange->borrow) tsum_py_exchange = exchange;
    }
    return PyBool_FromLong(tsum_py_exchange != NULL);
}

bool tsum_py_add_arrays(PyObject *module) {
    static PyMethodDef functions[] = {{"register_tensors", register_tensors, METH_VARARGS, NULL},
                                      {0}};
    is_neg_name = PyUnicode_InternFromString("is_neg");
    is_conj_name = PyUnicode_InternFromString("is_conj");
    storage_offset_name = PyUnicode_InternFromString("storage_offset");
    return is_neg_name && is_conj_name && storage_offset_name &&
           PyModule_AddStringConstant(module, "NO_MEMORY", NO_MEMORY) == 0 &&
           PyModule_AddFunctions(module, functions) == 0 &&
           PyModule_AddStringConstant(module, "SUPPORTED_TYPES", SUPPORTED_TYPES) == 0;
}
