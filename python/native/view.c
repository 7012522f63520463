/* View: an array's memory as the library takes it, and a reference that keeps it alive. */
#include "native.h"

typedef struct {
    PyObject base;
    PyObject *owner;
    tsum_py_array array;
} view_object;

static PyTypeObject *view_type;

const tsum_py_array *tsum_py_as_view(PyObject *object) {
    return Py_IS_TYPE(object, view_type) ? &((view_object *)object)->array : NULL;
}

static view_object *new_view(PyObject *owner) {
    view_object *self = (view_object *)PyType_GenericAlloc(view_type, 0);
    if (!self) return NULL;
    self->owner = Py_NewRef(owner);
    tsum_py_array_init(&self->array);
    return self;
}

static PyObject *keep_if(bool succeeded, view_object *self) {
    if (!succeeded) Py_CLEAR(self);
    return (PyObject *)self;
}

static void view_dealloc(view_object *self) {
    tsum_py_array_release(&self->array);
    Py_XDECREF(self->owner);
    PyObject_Free(self);
    Py_DECREF(view_type);
}

static bool read_object(PyObject *object, tsum_py_array *array) {
    if (PyCapsule_CheckExact(object)) return tsum_py_read_capsule(object, array);
    if (tsum_py_is_tensor(object)) return tsum_py_read_tensor(object, array);
    return tsum_py_read_buffer(object, array);
}

static PyObject *view_of(PyObject *module, PyObject *object) {
    (void)module;
    view_object *self = new_view(object);
    return keep_if(self && read_object(object, &self->array), self);
}

static bool read_dims(PyObject *tuple, int ndim, int64_t *dims) {
    for (int a = 0; a < ndim; a++) {
        PyObject *item = PyTuple_GetItem(tuple, a);
        if (item) dims[a] = PyLong_AsLongLong(item);
        if (PyErr_Occurred()) return false;
    }
    return true;
}

static PyObject *view_at(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *owner;
    PyObject *shape;
    PyObject *strides;
    void *address;
    int type;
    int device;
    if (!PyArg_ParseTuple(args, "OO&iO!O!i", &owner, tsum_py_to_pointer, &address, &type,
                          &PyTuple_Type, &shape, &PyTuple_Type, &strides, &device))
        return NULL;
    view_object *self = new_view(owner);
    if (!self) return NULL;
    tsum_py_array *array = &self->array;
    truesum_view *view = &array->view;
    view->data = address;
    view->type = (truesum_type)type;
    view->device = device < 0 ? TRUESUM_CPU : TRUESUM_CUDA;
    view->device_index = device < 0 ? 0 : device;
    return keep_if(tsum_py_array_set_ndim(array, PyTuple_Size(shape)) &&
                       read_dims(shape, view->ndim, array->dims) &&
                       read_dims(strides, view->ndim, array->dims + view->ndim),
                   self);
}

/* Python holds accumulators as int64 arrays with an extra last axis. This drops that axis. */
static bool fold_words(tsum_py_array *array) {
    truesum_view *view = &array->view;
    int last = view->ndim - 1;
    if (view->type != TRUESUM_I64 || last < 0 || view->shape[last] != TRUESUM_ACC_WORDS ||
        (tsum_view_count(view) && tsum_view_stride(view, last) != sizeof(int64_t))) {
        PyErr_Format(PyExc_ValueError, "accumulators are contiguous rows of %d int64 words",
                     TRUESUM_ACC_WORDS);
        return false;
    }
    view->ndim = last;
    return true;
}

static PyObject *view_retype(view_object *self, PyObject *argument) {
    truesum_type type = (truesum_type)PyLong_AsLong(argument);
    if (PyErr_Occurred() || (type == TRUESUM_ACC && !fold_words(&self->array))) return NULL;
    self->array.view.type = type;
    return Py_NewRef((PyObject *)self);
}

static PyObject *view_toggle(view_object *self, PyObject *argument) {
    unsigned long flags = PyLong_AsUnsignedLong(argument);
    if (PyErr_Occurred()) return NULL;
    self->array.view.flags ^= (uint32_t)flags;
    return Py_NewRef((PyObject *)self);
}

static PyObject *view_shape(view_object *self, void *unused) {
    (void)unused;
    return tsum_py_shape_tuple(self->array.view.shape, self->array.view.ndim);
}

static PyObject *view_element_type(view_object *self, void *unused) {
    (void)unused;
    return PyLong_FromLong(self->array.view.type);
}

static PyObject *view_device(view_object *self, void *unused) {
    (void)unused;
    return PyLong_FromLong(tsum_py_device(&self->array.view));
}

bool tsum_py_add_views(PyObject *module) {
    static PyMethodDef methods[] = {{"retype", (PyCFunction)view_retype, METH_O, NULL},
                                    {"toggle", (PyCFunction)view_toggle, METH_O, NULL},
                                    {0}};
    static PyGetSetDef properties[] = {{.name = "shape", .get = (getter)view_shape},
                                       {.name = "type", .get = (getter)view_element_type},
                                       {.name = "device", .get = (getter)view_device},
                                       {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, (void *)view_dealloc},
                                  {Py_tp_methods, methods},
                                  {Py_tp_getset, properties},
                                  {0}};
    static PyType_Spec spec = {"truesum._native.View", sizeof(view_object), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef functions[] = {
        {"view_of", view_of, METH_O, NULL}, {"view_at", view_at, METH_VARARGS, NULL}, {0}};
    view_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return view_type && PyModule_AddType(module, view_type) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}
