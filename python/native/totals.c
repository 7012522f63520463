/* Accumulators in host memory, which Python holds as buffers of words. Each function keeps the GIL,
 * so threads may share an accumulator. */
#include "native.h"

#include <math.h>
#include <string.h>

/* For "O&": copies the words out of a buffer. */
static int to_total(PyObject *object, void *total) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(object, &buffer, PyBUF_SIMPLE) < 0) return 0;
    bool fits = buffer.len == sizeof(truesum_acc);
    if (fits)
        memcpy(total, buffer.buf, sizeof(truesum_acc));
    else
        PyErr_Format(PyExc_ValueError, "an accumulator has %d words", TRUESUM_ACC_WORDS);
    PyBuffer_Release(&buffer);
    return fits;
}

static PyObject *merge(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *target;
    truesum_acc total;
    truesum_acc other;
    Py_buffer buffer;
    if (!PyArg_ParseTuple(args, "OO&", &target, to_total, &other) || !to_total(target, &total) ||
        !tsum_py_check(truesum_acc_merge(&total, &other)) ||
        PyObject_GetBuffer(target, &buffer, PyBUF_WRITABLE) < 0)
        return NULL;
    memcpy(buffer.buf, &total, sizeof total);
    PyBuffer_Release(&buffer);
    Py_RETURN_NONE;
}

/* A float's bits as a double. A cast would turn subnormals into 0 under flush-to-zero flags. */
static double widen(uint64_t bits, truesum_type type) {
    double value;
    if (type == TRUESUM_F64) return *(double *)memcpy(&value, &bits, sizeof value);
    tsum_format format = tsum_format_of(type);
    int fraction_bits = format.precision - 1;
    uint64_t magnitude = bits & (tsum_sign_bit(format) - 1);
    if (magnitude > tsum_infinity_bits(format)) return NAN;
    int64_t biased = tsum_max((int64_t)(magnitude >> fraction_bits), 1);
    int64_t significand = (int64_t)magnitude - ((biased - 1) << fraction_bits);
    value = ldexp((double)significand, (int)biased - tsum_bias(format) - fraction_bits);
    if (magnitude == tsum_infinity_bits(format)) value = INFINITY;
    return bits == magnitude ? value : -value;
}

static PyObject *round_total(PyObject *module, PyObject *args) {
    (void)module;
    truesum_acc total;
    truesum_op op;
    truesum_type type;
    uint64_t bits = 0;
    if (!PyArg_ParseTuple(args, "O&ii", to_total, &total, &op, &type) ||
        !tsum_py_check(truesum_acc_round(&total, op, type, &bits)))
        return NULL;
    return PyFloat_FromDouble(widen(bits, type));
}

static PyObject *widen_bits(PyObject *module, PyObject *args) {
    (void)module;
    unsigned long long bits;
    truesum_type type;
    if (!PyArg_ParseTuple(args, "Ki", &bits, &type)) return NULL;
    return PyFloat_FromDouble(widen(bits, type));
}

static PyObject *save(PyObject *module, PyObject *words) {
    (void)module;
    truesum_acc total;
    char saved[TRUESUM_ACC_BYTES];
    if (!to_total(words, &total) ||
        !tsum_py_check(truesum_acc_to_bytes(&total, saved, sizeof saved)))
        return NULL;
    return PyBytes_FromStringAndSize(saved, sizeof saved);
}

static PyObject *load(PyObject *module, PyObject *bytes) {
    (void)module;
    Py_buffer saved;
    truesum_acc total;
    if (PyObject_GetBuffer(bytes, &saved, PyBUF_SIMPLE) < 0) return NULL;
    truesum_status status = truesum_acc_from_bytes(&total, saved.buf, (size_t)saved.len);
    PyBuffer_Release(&saved);
    if (!tsum_py_check(status)) return NULL;
    return PyBytes_FromStringAndSize((const char *)&total, sizeof total);
}

bool tsum_py_add_totals(PyObject *module) {
    static PyMethodDef functions[] = {{"merge", merge, METH_VARARGS, NULL},
                                      {"round_total", round_total, METH_VARARGS, NULL},
                                      {"widen_bits", widen_bits, METH_VARARGS, NULL},
                                      {"save", save, METH_O, NULL},
                                      {"load", load, METH_O, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
