/* Running a call without the GIL, and stopping it for Ctrl-C. */
#include "native.h"

#include <sys/syscall.h>
#include <unistd.h>

/* This many terms take about as long as handing the GIL over and back. */
enum { BRIEF_TERMS = 1 << 14 };

/* Only the main thread runs signal handlers. Any other must not ask for the GIL here: at exit that
 * would end the thread, while workers still use its stack. */
static int run_signal_handlers(void *thread) {
    if (syscall(SYS_gettid) != getpid()) return 0;
    PyEval_RestoreThread(thread);
    int raised = PyErr_CheckSignals();
    PyEval_SaveThread();
    return raised;
}

void tsum_py_release_gil(truesum_options *options) {
    options->cancel = run_signal_handlers;
    options->cancel_context = PyEval_SaveThread();
}

bool tsum_py_retake_gil(const truesum_options *options, truesum_status status) {
    PyEval_RestoreThread(options->cancel_context);
    if (status == TRUESUM_ERROR_CANCELLED && PyErr_Occurred()) return false;
    return tsum_py_check(status);
}

/* In Python, a vector mask lies along the axis of a vector of keys. The library lines any mask up
 * with x's last axes, so it is given one of length 1 for each axis that follows. */
static truesum_status reduce_groups(const tsum_request *r, truesum_options options) {
    int axis = r->axes[0]; /* which both callers have brought between 0 and x's last */
    int64_t shape[TRUESUM_MAX_DIMS];
    int64_t strides[TRUESUM_MAX_DIMS];
    truesum_view mask;
    if (options.mask && options.mask->ndim == 1 && r->keys->ndim == 1) {
        mask = *options.mask;
        mask.ndim = r->x->ndim - axis;
        for (int a = 0; a < mask.ndim; a++) {
            shape[a] = a ? 1 : options.mask->shape[0];
            strides[a] = a ? 0 : tsum_view_stride(options.mask, 0);
        }
        mask.shape = shape;
        mask.strides = strides;
        options.mask = &mask;
    }
    return truesum_reduce_groups(r->op, r->x, r->y, r->keys, axis, r->start, r->out, &options);
}

static truesum_status call_library(const tsum_request *r, const truesum_options *options) {
    if (r->keys) return reduce_groups(r, *options);
    if (r->offsets) return truesum_reduce_segments(r->op, r->x, r->y, r->offsets, r->out, options);
    return truesum_reduce(r->op, r->x, r->y, r->axes, r->axis_count, r->out, options);
}

/* The length of the broadcast axis that is `from_end` before the last. */
static int64_t size_from_end(const truesum_view *view, int from_end) {
    return view && from_end < view->ndim ? view->shape[view->ndim - 1 - from_end] : 1;
}

/* Of x and y broadcast together, with each word of an accumulator as a term. It is a double,
 * since the shapes are not yet checked and could overflow an integer. */
static double count_terms(const truesum_view *x, const truesum_view *y) {
    if (!x) return 0;
    double terms = x->type == TRUESUM_ACC ? TRUESUM_ACC_WORDS : 1;
    for (int a = 0; a < x->ndim || (y && a < y->ndim); a++) {
        int64_t size = size_from_end(x, a);
        terms *= (double)(size == 1 ? size_from_end(y, a) : size);
    }
    return terms;
}

/* A launch is never brief: it can block, on a full queue or while it loads a kernel. */
static bool is_brief(const tsum_request *r) {
    return r->x && r->x->device == TRUESUM_CPU && count_terms(r->x, r->y) <= BRIEF_TERMS &&
           count_terms(r->out, NULL) + count_terms(r->offsets, NULL) <= BRIEF_TERMS;
}

bool tsum_py_run(const tsum_request *request) {
    if (is_brief(request)) return tsum_py_check(call_library(request, &request->options));
    truesum_options options = request->options;
    tsum_py_release_gil(&options);
    return tsum_py_retake_gil(&options, call_library(request, &options));
}
