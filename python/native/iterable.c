/* Totals of Python numbers, in constant memory. */
#include "native.h"

#include <math.h>

enum {
    BATCH = 2048,
    PART_BITS = 32,
    MAX_PARTS = DBL_MAX_EXP / PART_BITS /* an int must be below 2^1024, as for math.fsum */
};

/* A number as the exact sum of doubles of one sign. Only a wide int needs more than one. */
typedef struct {
    int count;
    double parts[MAX_PARTS];
} number;

typedef struct {
    bool multiplies; /* if not, y is left out */
    bool skip_nan;
    PyObject *convert; /* turns any other item into a float or an int, or raises */
    truesum_acc total;
    int64_t terms;
    int64_t filled;
    double x[BATCH];
    double y[BATCH];
} batch;

static bool split_wide_int(PyObject *value, bool negative, number *result) {
    PyObject *shift = PyLong_FromLong(PART_BITS);
    PyObject *rest = shift ? PyNumber_Absolute(value) : NULL;
    result->count = 0;
    for (int i = 0; rest && i < MAX_PARTS && PyObject_IsTrue(rest) > 0; i++) {
        double part = (uint32_t)PyLong_AsUnsignedLongMask(rest);
        if (part != 0)
            result->parts[result->count++] = ldexp(negative ? -part : part, i * PART_BITS);
        PyObject *higher = PyNumber_Rshift(rest, shift);
        Py_DECREF(rest);
        rest = higher;
    }
    Py_XDECREF(shift);
    int too_wide = tsum_py_take_truth(rest);
    if (too_wide > 0) PyErr_SetString(PyExc_OverflowError, "an int is too large for a float");
    return too_wide == 0;
}

static bool read_float_or_int(PyObject *item, number *result) {
    const long long exact_limit = 1LL << DBL_MANT_DIG;
    result->count = 1;
    if (PyFloat_Check(item)) {
        result->parts[0] = PyFloat_AsDouble(item);
        return true;
    }
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(item, &overflow);
    if (value == -1 && PyErr_Occurred()) return false;
    if (overflow || value > exact_limit || value < -exact_limit)
        return split_wide_int(item, overflow ? overflow < 0 : value < 0, result);
    result->parts[0] = (double)value;
    return true;
}

/* 1 for a number, 0 at the end, -1 for an error. */
static int next_number(const batch *b, PyObject *iterator, number *result) {
    PyObject *item = PyIter_Next(iterator);
    if (!item) return PyErr_Occurred() ? -1 : 0;
    if (!PyFloat_CheckExact(item) && !PyLong_Check(item) && !PyFloat_Check(item)) {
        PyObject *converted = PyObject_CallFunctionObjArgs(b->convert, item, NULL);
        Py_DECREF(item);
        if (!converted) return -1;
        item = converted;
    }
    bool succeeded = read_float_or_int(item, result);
    Py_DECREF(item);
    return succeeded ? 1 : -1;
}

static bool flush(batch *b) {
    truesum_view x = {.data = b->x, .type = TRUESUM_F64, .ndim = 1, .shape = &b->filled};
    truesum_view y = {.data = b->y, .type = TRUESUM_F64, .ndim = 1, .shape = &b->filled};
    truesum_view out = {.data = &b->total, .type = TRUESUM_ACC};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.flags = TRUESUM_ACCUMULATE;
    truesum_status status = truesum_reduce(b->multiplies ? TRUESUM_DOT : TRUESUM_SUM, &x,
                                           b->multiplies ? &y : NULL, NULL, 0, &out, &options);
    b->filled = 0;
    return tsum_py_check(status) && PyErr_CheckSignals() == 0;
}

static bool add_product(batch *b, const number *x, const number *y) {
    if (b->skip_nan && (isnan(x->parts[0]) || isnan(y->parts[0]))) return PyErr_CheckSignals() == 0;
    b->terms++;
    for (int i = 0; i < x->count; i++) {
        for (int j = 0; j < y->count; j++) {
            b->x[b->filled] = x->parts[i];
            b->y[b->filled] = y->parts[j];
            if (++b->filled == BATCH && !flush(b)) return false;
        }
    }
    return true;
}

/* ys is NULL unless the operation is a dot product. */
static bool add_all(batch *b, PyObject *xs, PyObject *ys) {
    number x = {1, {1}};
    number y = {1, {1}};
    const number *factor = b->multiplies && !ys ? &x : &y;
    for (;;) {
        int has_x = next_number(b, xs, &x);
        int has_y = ys && has_x >= 0 ? next_number(b, ys, &y) : has_x;
        if (has_y < 0) return false;
        if (has_x != has_y) {
            PyErr_SetString(PyExc_ValueError, "x and y have different lengths");
            return false;
        }
        if (!has_x) break;
        if (!add_product(b, &x, factor)) return false;
    }
    if (!flush(b)) return false;
    /* The library counted each part of a wide int as a term, and could not tell that x * x was a
     * square, so put both counts right. */
    b->total.words[TRUESUM_ACC_COUNT] = b->terms;
    b->total.words[TRUESUM_ACC_SQUARES] = factor == &x ? b->terms : 0;
    return true;
}

static PyObject *total_of_numbers(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *xs;
    PyObject *ys;
    int squares;
    int skip_nan;
    PyObject *convert;
    if (!PyArg_ParseTuple(args, "OOppO", &xs, &ys, &squares, &skip_nan, &convert)) return NULL;
    if (!PyIter_Check(xs) || (ys != Py_None && !PyIter_Check(ys)))
        return PyErr_Format(PyExc_TypeError, "expected iterators");
    batch *b = PyMem_Calloc(1, sizeof *b);
    if (!b) return PyErr_NoMemory();
    b->multiplies = squares || ys != Py_None;
    b->skip_nan = skip_nan;
    b->convert = convert;
    PyObject *words = add_all(b, xs, ys == Py_None ? NULL : ys)
                          ? PyBytes_FromStringAndSize((const char *)&b->total, sizeof b->total)
                          : NULL;
    PyMem_Free(b);
    return words;
}

bool tsum_py_add_iterable(PyObject *module) {
    static PyMethodDef functions[] = {{"total_of_numbers", total_of_numbers, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
