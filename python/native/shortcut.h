/* What the shortcut shares with the switch's kernels. */
#pragma once

#include "native.h"

/* The arguments of try_reduce, which are the fields of a Request. */
enum {
    OP,
    FLAGS,
    X,
    Y,
    AXIS,
    DTYPE,
    KEEPDIMS,
    OUT,
    WHERE,
    OFFSETS,
    KEYS,
    GROUPS,
    START,
    CORRECTION,
    ARGUMENTS
};

/* The result, or None if the call is declined. Inside one of PyTorch's kernels, only floats are
 * summed. Autograd, modes and transforms have then seen the call, and negations are carried out. */
PyObject *tsum_py_try_reduce(PyObject *const *args, bool is_in_kernel);

/* Clears any error and returns None, unless the error is one such as Ctrl-C. */
PyObject *tsum_py_decline(void);

bool tsum_py_is_plain_tensor(PyObject *object);

/* An empty one on the device of `like`, whose memory is `view`. */
PyObject *tsum_py_new_tensor(PyObject *like, const truesum_view *view, truesum_type type,
                             const int64_t *shape, int ndim);

/* Sets the stream to PyTorch's current one, if the view is on a GPU. */
bool tsum_py_find_torch_stream(const truesum_view *view, truesum_options *options);
