/* Accumulators in host memory, which Python holds as buffers of words. Each function keeps the GIL,
 * so threads may share an accumulator. */
#include "native.h"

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

/* A narrower float's bits as a Python float. A cast would turn subnormals into 0 under
 * flush-to-zero flags, so the library converts it, as a sum of one term. */
static PyObject *widen(uint64_t bits, truesum_type type) {
    union {
        double value;
        uint64_t bits;
    } wide = {.bits = bits};
    truesum_view x = {.data = &bits, .type = type};
    truesum_view out = {.data = &wide, .type = TRUESUM_F64};
    if (type != TRUESUM_F64 &&
        !tsum_py_check(truesum_reduce(TRUESUM_SUM, &x, NULL, NULL, 0, &out, NULL)))
        return NULL;
    bool was_minus_zero = bits != 0 && wide.bits == 0; /* which sums to +0 */
    return PyFloat_FromDouble(was_minus_zero ? -0.0 : wide.value);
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
    return widen(bits, type);
}

static PyObject *round_pair(PyObject *module, PyObject *args) {
    (void)module;
    truesum_acc first;
    truesum_acc second;
    truesum_op op;
    long long correction;
    truesum_type type;
    uint64_t bits = 0;
    if (!PyArg_ParseTuple(args, "O&O&iLi", to_total, &first, to_total, &second, &op, &correction,
                          &type) ||
        !tsum_py_check(truesum_acc_round_pair(&first, &second, op, correction, type, &bits)))
        return NULL;
    return widen(bits, type);
}

static PyObject *widen_bits(PyObject *module, PyObject *args) {
    (void)module;
    unsigned long long bits;
    truesum_type type;
    if (!PyArg_ParseTuple(args, "Ki", &bits, &type)) return NULL;
    return widen(bits, type);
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
                                      {"round_pair", round_pair, METH_VARARGS, NULL},
                                      {"widen_bits", widen_bits, METH_VARARGS, NULL},
                                      {"save", save, METH_O, NULL},
                                      {"load", load, METH_O, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
