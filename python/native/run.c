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

typedef struct {
    truesum_view view;
    int64_t shape[TRUESUM_MAX_DIMS];
    int64_t strides[TRUESUM_MAX_DIMS];
} laid_vector;

/* The library lines an operand up with x's last axes. To lie along the request's one axis, a vector
 * is given one of length 1 for each that follows. */
static const truesum_view *lay_along(const tsum_request *r, const truesum_view *vector,
                                     laid_vector *laid) {
    if (!vector || vector->ndim != 1 || r->axis_count != 1) return vector;
    int axis = r->axes[0]; /* which every caller has brought between 0 and x's last */
    if (axis < 0 || axis >= r->x->ndim) return vector;
    laid->view = *vector;
    laid->view.ndim = r->x->ndim - axis;
    for (int a = 0; a < laid->view.ndim; a++) {
        laid->shape[a] = a ? 1 : vector->shape[0];
        laid->strides[a] = a ? 0 : tsum_view_stride(vector, 0);
    }
    laid->view.shape = laid->shape;
    laid->view.strides = laid->strides;
    return &laid->view;
}

/* In Python, a vector of weights lies along the axis, as does a vector mask beside one of keys. */
truesum_status tsum_py_call_library(const tsum_request *r, truesum_options options) {
    if (r->expansion || r->counts) { /* which no public function takes */
        tsum_request copy = *r;
        return tsum_run_request(&copy, &options);
    }
    laid_vector laid;
    if (r->op == TSUM_PY_CUMSUM) {
        const int *axis = r->axis_count == 1 ? r->axes : NULL;
        return truesum_scan(TRUESUM_SUM, r->x, axis, r->start, r->out, &options);
    }
    if (r->keys) {
        if (r->keys->ndim == 1) options.mask = lay_along(r, options.mask, &laid);
        return truesum_reduce_groups(r->op, r->x, r->y, r->keys, r->axes[0], r->start, r->out,
                                     &options);
    }
    if (r->offsets) return truesum_reduce_segments(r->op, r->x, r->y, r->offsets, r->out, &options);
    const truesum_view *y = r->op == TRUESUM_AVERAGE ? lay_along(r, r->y, &laid) : r->y;
    return truesum_reduce(r->op, r->x, y, r->axes, r->axis_count, r->out, &options);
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
    const truesum_view *y = r->op == TRUESUM_AVERAGE ? NULL : r->y; /* weights add no terms */
    return r->x && r->x->device == TRUESUM_CPU && count_terms(r->x, y) <= BRIEF_TERMS &&
           count_terms(r->out, NULL) + count_terms(r->offsets, NULL) <= BRIEF_TERMS;
}

bool tsum_py_run(const tsum_request *request) {
    if (is_brief(request)) return tsum_py_check(tsum_py_call_library(request, request->options));
    truesum_options options = request->options;
    tsum_py_release_gil(&options);
    return tsum_py_retake_gil(&options, tsum_py_call_library(request, options));
}
