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

static const number one = {1, {1}};

/* A total, and the terms that have yet to be added to it. */
typedef struct {
    bool multiplies; /* if not, y is left out */
    bool squares;
    truesum_acc total;
    int64_t terms;
    int64_t filled;
    double x[BATCH];
    double y[BATCH];
} batch;

typedef struct {
    truesum_op op;
    bool skip_nan;
    PyObject *convert; /* turns any other item into a float or an int, or raises */
    int total_count;
    batch totals[2]; /* in the order of truesum_acc_round_pair */
} reduction;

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

static bool read_number(PyObject *item, PyObject *convert, number *result) {
    if (PyFloat_CheckExact(item) || PyLong_Check(item) || PyFloat_Check(item))
        return read_float_or_int(item, result);
    PyObject *converted = PyObject_CallFunctionObjArgs(convert, item, NULL);
    bool succeeded = converted && read_float_or_int(converted, result);
    Py_XDECREF(converted);
    return succeeded;
}

/* 1 for a number, 0 at the end, -1 for an error. */
static int next_number(PyObject *iterator, PyObject *convert, number *result) {
    PyObject *item = PyIter_Next(iterator);
    if (!item) return PyErr_Occurred() ? -1 : 0;
    bool succeeded = read_number(item, convert, result);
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

static bool add_term(reduction *r, number *x, const number *y) {
    if (r->skip_nan && (isnan(x->parts[0]) || isnan(y->parts[0]))) return PyErr_CheckSignals() == 0;
    batch *first = &r->totals[0];
    batch *second = &r->totals[1];
    for (int i = 0; r->op == TRUESUM_NORM_L1 && i < x->count; i++) x->parts[i] = fabs(x->parts[i]);
    if (!add_product(first, x, first->squares ? x : y)) return false;
    if (r->total_count == 1) return true;
    return second->squares ? add_product(second, x, x) : add_product(second, y, &one);
}

/* ys is NULL unless the operation takes y. */
static bool add_all(reduction *r, PyObject *xs, PyObject *ys) {
    number x = one;
    number y = one;
    for (;;) {
        int has_x = next_number(xs, r->convert, &x);
        int has_y = ys && has_x >= 0 ? next_number(ys, r->convert, &y) : has_x;
        if (has_y < 0) return false;
        if (has_x != has_y) {
            PyErr_Format(PyExc_ValueError, "x and %s have different lengths",
                         r->op == TRUESUM_AVERAGE ? "weights" : "y");
            return false;
        }
        if (!has_x) return true;
        if (!add_term(r, &x, &y)) return false;
    }
}

static PyObject *words_of(batch *b) {
    if (!flush(b)) return NULL;
    /* The library counted each part of a wide int as a term, and could not tell that x * x was a
     * square, so put both counts right. */
    b->total.words[TRUESUM_ACC_COUNT] = b->terms;
    b->total.words[TRUESUM_ACC_SQUARES] = b->squares ? b->terms : 0;
    return PyBytes_FromStringAndSize((const char *)&b->total, sizeof b->total);
}

static void choose_totals(reduction *r, bool has_y) {
    bool is_variance = r->op == TRUESUM_VAR || r->op == TRUESUM_STD;
    r->total_count = is_variance || r->op == TRUESUM_AVERAGE ? 2 : 1;
    r->totals[0].squares = r->op == TRUESUM_SUM_SQUARES || r->op == TRUESUM_NORM;
    r->totals[0].multiplies = r->totals[0].squares || has_y;
    r->totals[1].squares = r->totals[1].multiplies = is_variance;
}

static PyObject *totals_of_numbers(PyObject *module, PyObject *args) {
    (void)module;
    truesum_op op;
    PyObject *xs;
    PyObject *ys;
    int skip_nan;
    PyObject *convert;
    if (!PyArg_ParseTuple(args, "iOOpO", &op, &xs, &ys, &skip_nan, &convert)) return NULL;
    if (!PyIter_Check(xs) || (ys != Py_None && !PyIter_Check(ys)))
        return PyErr_Format(PyExc_TypeError, "expected iterators");
    reduction *r = PyMem_Calloc(1, sizeof *r);
    if (!r) return PyErr_NoMemory();
    r->op = op;
    r->skip_nan = skip_nan;
    r->convert = convert;
    choose_totals(r, ys != Py_None);
    PyObject *totals =
        add_all(r, xs, ys == Py_None ? NULL : ys) ? PyTuple_New(r->total_count) : NULL;
    for (int i = 0; totals && i < r->total_count; i++) {
        PyObject *words = words_of(&r->totals[i]);
        if (!words || PyTuple_SetItem(totals, i, words) < 0) Py_CLEAR(totals);
    }
    PyMem_Free(r);
    return totals;
}

static PyObject *split_number(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *item;
    PyObject *convert;
    number x;
    if (!PyArg_ParseTuple(args, "OO", &item, &convert) || !read_number(item, convert, &x))
        return NULL;
    return PyBytes_FromStringAndSize((const char *)x.parts, x.count * (Py_ssize_t)sizeof *x.parts);
}

bool tsum_py_add_iterable(PyObject *module) {
    static PyMethodDef functions[] = {{"totals_of_numbers", totals_of_numbers, METH_VARARGS, NULL},
                                      {"split_number", split_number, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
