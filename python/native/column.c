/* Column: the chunks of an Arrow array or stream, held where they lie until it is dropped. */
#include "native.h"

#include "chunk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* What must be unpacked is read this many bytes at a time, which stay in the cache. */
enum { UNPACKED_BYTES = 1 << 20 };
/* Gathering a chunk below this size costs less than a call of its own would. */
enum { SMALL_CHUNK_BYTES = 1 << 18 };

typedef struct {
    arrow_array array;
    int64_t start; /* in the column */
} held_chunk;

typedef struct {
    PyObject base;
    tsum_arrow_layout layout;
    held_chunk *chunks; /* none is empty */
    size_t count, capacity;
    int64_t length;
    bool may_have_nulls;
} column_object;

static PyTypeObject *column_type;

static void column_dealloc(column_object *self) {
    PyObject *error[3]; /* a producer's release may run Python */
    PyErr_Fetch(&error[0], &error[1], &error[2]);
    for (size_t i = 0; i < self->count; i++) self->chunks[i].array.release(&self->chunks[i].array);
    PyErr_Restore(error[0], error[1], error[2]);
    free(self->chunks);
    PyObject_Free(self);
    Py_DECREF(column_type);
}

/* ---- Importing ---- */

/* Beside 0 and the errnos. */
enum { MALFORMED = -1 };

static bool make_room(column_object *self) {
    if (self->count < self->capacity) return true;
    size_t capacity = 2 * self->capacity + 1;
    held_chunk *chunks = realloc(self->chunks, capacity * sizeof *chunks);
    if (!chunks) return false;
    self->chunks = chunks;
    self->capacity = capacity;
    return true;
}

/* Moves the array into the column, or else releases it. */
static int take_chunk(column_object *self, arrow_array *array) {
    int error = 0;
    if (array->length != 0) {
        if (!tsum_arrow_is_sound(&self->layout, array) || array->length > INT64_MAX - self->length)
            error = MALFORMED;
        else if (!make_room(self))
            error = ENOMEM;
    }
    if (error || array->length == 0) {
        array->release(array);
        return error;
    }
    self->chunks[self->count++] = (held_chunk){*array, self->length};
    self->length += array->length;
    self->may_have_nulls |= tsum_arrow_may_have_nulls(&self->layout, array);
    array->release = NULL;
    return 0;
}

static int take_chunks(column_object *self, arrow_stream *stream, const char **message) {
    for (;;) {
        arrow_array array = {0};
        int error = stream->get_next(stream, &array);
        if (error) *message = stream->get_last_error(stream);
        if (error || !array.release) return error;
        error = take_chunk(self, &array);
        if (error) return error;
    }
}

static bool check(int error, const char *message) {
    if (error == MALFORMED && !message)
        PyErr_SetString(PyExc_ValueError,
                        "the Arrow data is malformed: its buffers do not fit its type and length");
    else if (error)
        PyErr_Format(error == ENOMEM ? PyExc_MemoryError : PyExc_OSError,
                     "the Arrow stream failed: %s", message ? message : strerror(error));
    return !error;
}

static bool refuse_used(void) {
    PyErr_SetString(PyExc_ValueError, "the Arrow data has been read already; export it again");
    return false;
}

/* NULL with an error, the format that is refused, or else the column itself. */
static PyObject *read_schema(column_object *self, const arrow_schema *schema) {
    const char *refused = tsum_arrow_read_schema(schema, &self->layout);
    return refused ? PyUnicode_FromString(refused) : Py_NewRef((PyObject *)self);
}

static PyObject *import_array(column_object *self, PyObject *capsules) {
    PyObject *schema_capsule;
    PyObject *array_capsule;
    if (!PyArg_ParseTuple(capsules, "OO", &schema_capsule, &array_capsule)) return NULL;
    const arrow_schema *schema = PyCapsule_GetPointer(schema_capsule, "arrow_schema");
    arrow_array *array = schema ? PyCapsule_GetPointer(array_capsule, "arrow_array") : NULL;
    if (!array || !((schema->release && array->release) || refuse_used())) return NULL;
    PyObject *result = read_schema(self, schema);
    if (result == (PyObject *)self && !check(take_chunk(self, array), NULL)) Py_CLEAR(result);
    return result;
}

static PyObject *import_stream(column_object *self, PyObject *capsule) {
    arrow_stream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream || !(stream->release || refuse_used())) return NULL;
    arrow_schema schema = {0};
    int error = stream->get_schema(stream, &schema);
    if (!check(error, error ? stream->get_last_error(stream) : NULL)) return NULL;
    PyObject *result = read_schema(self, &schema);
    schema.release(&schema);
    if (result != (PyObject *)self) return result;

    const char *message = NULL;
    PyThreadState *thread = PyEval_SaveThread(); /* the producer's threads may need the GIL */
    error = take_chunks(self, stream, &message);
    PyEval_RestoreThread(thread);
    /* Released here, a stream that is exported twice is an error and not an empty column. */
    PyObject *copy = message ? PyBytes_FromString(message) : NULL;
    stream->release(stream);
    stream->release = NULL;
    if (!check(error, copy ? PyBytes_AsString(copy) : NULL)) Py_CLEAR(result);
    Py_XDECREF(copy);
    return result;
}

static PyObject *import_column(PyObject *module, PyObject *exported) {
    (void)module;
    column_object *self = (column_object *)PyType_GenericAlloc(column_type, 0);
    if (!self) return NULL;
    PyObject *result = (PyTuple_Check(exported) ? import_array : import_stream)(self, exported);
    Py_DECREF(self);
    return result;
}

/* ---- Reading ---- */

static bool check_range(const column_object *self, int64_t start, int64_t stop) {
    if (0 <= start && start < stop && stop <= self->length) return true;
    PyErr_SetString(PyExc_IndexError, "the range is empty, or outside the column");
    return false;
}

static const held_chunk *chunk_at(const column_object *self, int64_t position) {
    size_t low = 0;
    for (size_t high = self->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (self->chunks[middle].start <= position)
            low = middle;
        else
            high = middle;
    }
    return &self->chunks[low];
}

static PyObject *column_address(column_object *self, PyObject *args) {
    long long start;
    long long stop;
    if (!PyArg_ParseTuple(args, "LL", &start, &stop) || !check_range(self, start, stop))
        return NULL;
    const held_chunk *chunk = chunk_at(self, start);
    const char *values = tsum_arrow_values(&self->layout, &chunk->array);
    if (!values || stop > chunk->start + chunk->array.length) Py_RETURN_NONE;
    values += (start - chunk->start) * tsum_type_size(self->layout.type);
    return PyLong_FromSize_t((uintptr_t)values);
}

static bool unpack(const column_object *self, int64_t start, int64_t stop, char *values,
                   char *nulls) {
    int size = tsum_type_size(self->layout.type);
    const held_chunk *chunk = chunk_at(self, start);
    for (int64_t at = start; at < stop; chunk++) {
        int64_t count = tsum_min(stop, chunk->start + chunk->array.length) - at;
        if (!tsum_arrow_unpack(&self->layout, &chunk->array, at - chunk->start, count,
                               values ? values + (at - start) * size : NULL,
                               nulls ? nulls + (at - start) : NULL))
            return false;
        at += count;
    }
    return true;
}

/* None leaves the buffer empty. */
static bool get_room(PyObject *object, int64_t count, int size, Py_buffer *buffer) {
    if (object == Py_None) return true;
    if (PyObject_GetBuffer(object, buffer, PyBUF_WRITABLE) < 0) return false;
    if (buffer->len / size == count) return true;
    PyErr_SetString(PyExc_ValueError, "the buffer does not fit the range");
    return false;
}

static PyObject *column_unpack(column_object *self, PyObject *args) {
    long long start;
    long long stop;
    PyObject *values_object;
    PyObject *nulls_object;
    Py_buffer values = {0};
    Py_buffer nulls = {0};
    bool succeeded =
        PyArg_ParseTuple(args, "LLOO", &start, &stop, &values_object, &nulls_object) &&
        check_range(self, start, stop) &&
        get_room(values_object, stop - start, tsum_type_size(self->layout.type), &values) &&
        get_room(nulls_object, stop - start, 1, &nulls) &&
        check(unpack(self, start, stop, values.buf, nulls.buf) ? 0 : MALFORMED, NULL);
    PyBuffer_Release(&values);
    PyBuffer_Release(&nulls);
    return tsum_py_none_if(succeeded);
}

static PyObject *column_block_end(column_object *self, PyObject *argument) {
    int64_t start = PyLong_AsLongLong(argument);
    if (PyErr_Occurred() || !check_range(self, start, self->length)) return NULL;
    const tsum_arrow_layout *layout = &self->layout;
    int size = tsum_type_size(layout->type);
    const held_chunk *chunk = chunk_at(self, start);
    int64_t end = start + tsum_min(self->length - start, UNPACKED_BYTES / size);
    for (; chunk < self->chunks + self->count && chunk->start < end; chunk++) {
        int64_t length = chunk->array.length;
        if (length < SMALL_CHUNK_BYTES / size || !tsum_arrow_values(layout, &chunk->array))
            continue;
        if (chunk->start > start) return PyLong_FromLongLong(chunk->start);
        int64_t rest = chunk->start + length - start;
        return PyLong_FromLongLong(start +
                                   (self->may_have_nulls ? tsum_min(rest, UNPACKED_BYTES) : rest));
    }
    return PyLong_FromLongLong(end);
}

static PyObject *column_element_type(column_object *self, void *unused) {
    (void)unused;
    return PyLong_FromLong(self->layout.type);
}

static PyObject *column_length(column_object *self, void *unused) {
    (void)unused;
    return PyLong_FromLongLong(self->length);
}

static PyObject *column_may_have_nulls(column_object *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(self->may_have_nulls);
}

bool tsum_py_add_columns(PyObject *module) {
    static PyMethodDef methods[] = {{"address", (PyCFunction)column_address, METH_VARARGS, NULL},
                                    {"unpack", (PyCFunction)column_unpack, METH_VARARGS, NULL},
                                    {"block_end", (PyCFunction)column_block_end, METH_O, NULL},
                                    {0}};
    static PyGetSetDef properties[] = {
        {.name = "type", .get = (getter)column_element_type},
        {.name = "length", .get = (getter)column_length},
        {.name = "may_have_nulls", .get = (getter)column_may_have_nulls},
        {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, (void *)column_dealloc},
                                  {Py_tp_methods, methods},
                                  {Py_tp_getset, properties},
                                  {0}};
    static PyType_Spec spec = {"truesum._native.Column", sizeof(column_object), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef functions[] = {{"import_column", import_column, METH_O, NULL}, {0}};
    column_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return column_type && PyModule_AddType(module, column_type) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}
