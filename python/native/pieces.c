/* Running a request. A huge one on the host goes in pieces, with a look for Ctrl-C after each. */
#include "native.h"

#include <stdlib.h>
#include <string.h>

#include "core/acc.h"
#include "core/view.h"

enum {
    BRIEF_TERMS = 1 << 14, /* take about as long as handing the GIL over and back */
    PIECE_BYTES = 256 << 20,
    MAX_PARTIALS = 1 << 10 /* more accumulators leave the cache, and cost up to half the speed */
};

static truesum_status call_library(const tsum_request *r) {
    if (r->offsets)
        return truesum_reduce_segments(r->op, r->x, r->y, r->offsets, r->out, &r->options);
    return truesum_reduce(r->op, r->x, r->y, r->axes, r->axis_count, r->out, &r->options);
}

static bool run_without_gil(const tsum_request *request) {
    PyThreadState *thread = PyEval_SaveThread();
    truesum_status status = call_library(request);
    PyEval_RestoreThread(thread);
    return tsum_py_check(status);
}

enum { X, Y, MASK, OUT, OPERANDS };

/* A box of terms. Every operand is broadcast to its shape, with the output's strides 0 along the
 * summed axes. */
typedef struct {
    const tsum_request *request;
    uint32_t flags;
    int ndim;
    int64_t shape[TRUESUM_MAX_DIMS];
    bool is_summed[TRUESUM_MAX_DIMS];
    truesum_view views[OPERANDS]; /* the type is 0 for one that is absent */
    int64_t strides[OPERANDS][TRUESUM_MAX_DIMS];
} box;

static void place_input(box *b, int operand, const truesum_view *view) {
    if (!view) return;
    b->views[operand] = *view;
    for (int a = 0, at = b->ndim - view->ndim; a < view->ndim; a++, at++) {
        if (view->shape[a] != 1) b->shape[at] = view->shape[a];
        b->strides[operand][at] = tsum_view_stride(view, a);
    }
}

static void place_output(box *b, const truesum_view *out) {
    b->views[OUT] = *out;
    for (int a = 0, from = 0; a < b->ndim; a++) {
        if (!b->is_summed[a]) b->strides[OUT][a] = tsum_view_stride(out, from);
        from += !b->is_summed[a] || out->ndim == b->ndim;
    }
}

/* Accumulators are real, so the parts of a complex number become a last axis. */
static void split_complex(box *b) {
    for (int operand = X; operand <= OUT; operand += OUT - X) {
        truesum_view *view = &b->views[operand];
        view->type = view->type == TRUESUM_C64 ? TRUESUM_F32 : TRUESUM_F64;
        b->strides[operand][b->ndim] = tsum_type_size(view->type);
    }
    b->shape[b->ndim++] = 2;
}

/* The request must be valid. */
static void make_box(const tsum_request *request, box *b) {
    *b = (box){.request = request, .flags = request->options.flags};
    b->ndim = (int)tsum_max(request->x->ndim, request->y ? request->y->ndim : 0);
    for (int a = 0; a < b->ndim; a++) {
        b->shape[a] = 1;
        b->is_summed[a] = !request->axes;
    }
    for (int i = 0; request->axes && i < request->axis_count; i++)
        b->is_summed[request->axes[i] + (request->axes[i] < 0 ? b->ndim : 0)] = true;
    place_input(b, X, request->x);
    place_input(b, Y, request->y);
    place_input(b, MASK, request->options.mask);
    place_output(b, request->out);
    if (tsum_is_complex(request->x->type)) split_complex(b);
}

static int64_t count_terms(const box *b, bool outputs_only) {
    int64_t count = 1;
    for (int a = 0; a < b->ndim; a++)
        if (!outputs_only || !b->is_summed[a]) count *= b->shape[a];
    return count;
}

static bool run_piece(const box *b) {
    int axes[TRUESUM_MAX_DIMS];
    int64_t out_shape[TRUESUM_MAX_DIMS];
    truesum_view views[OPERANDS];
    tsum_request piece = {.op = b->request->op, .axes = axes, .options = b->request->options};
    for (int a = 0; a < b->ndim; a++) {
        out_shape[a] = b->is_summed[a] ? 1 : b->shape[a];
        if (b->is_summed[a]) axes[piece.axis_count++] = a;
    }
    for (int operand = 0; operand < OPERANDS; operand++) {
        views[operand] = b->views[operand];
        views[operand].ndim = b->ndim;
        views[operand].shape = operand == OUT ? out_shape : b->shape;
        views[operand].strides = b->strides[operand];
    }
    piece.x = &views[X];
    piece.y = views[Y].type ? &views[Y] : NULL;
    piece.out = &views[OUT];
    piece.options.mask = views[MASK].type ? &views[MASK] : NULL;
    piece.options.flags = b->flags;
    return run_without_gil(&piece) && PyErr_CheckSignals() == 0;
}

/* An axis that only repeats the input counts as the widest. */
static int64_t step_along(const box *b, int axis) {
    int64_t step = tsum_max(llabs(b->strides[X][axis]), llabs(b->strides[Y][axis]));
    return step ? step : INT64_MAX;
}

/* The axis that can be halved with the least harm to the order of reading. */
static int outermost_axis(const box *b, bool kept_only) {
    int best = -1;
    for (int a = 0; a < b->ndim; a++)
        if (b->shape[a] > 1 && !(kept_only && b->is_summed[a]) &&
            (best < 0 || step_along(b, a) > step_along(b, best)))
            best = a;
    return best;
}

static void move_along(box *b, int axis, int64_t steps) {
    for (int operand = 0; operand < OPERANDS; operand++) {
        truesum_view *view = &b->views[operand];
        if (view->data) view->data = (const char *)view->data + steps * b->strides[operand][axis];
    }
}

static void finish_partials(const box *b, const truesum_acc *partials) {
    truesum_op op = b->request->op;
    tsum_finish finish = {TSUM_ROUND, b->views[OUT].type, false};
    if (op == TRUESUM_MEAN) finish.kind = TSUM_DIVIDE;
    if (op == TRUESUM_NORM) finish.kind = TSUM_ROOT;
    if (tsum_is_integer(finish.type)) finish.kind = TSUM_WRAP;
    if (finish.type == TRUESUM_ACC) finish.kind = TSUM_STORE_ACC;
    for (int64_t i = 0, count = count_terms(b, true); i < count; i++) {
        char *out = (char *)b->views[OUT].data;
        int64_t rest = i;
        for (int a = b->ndim - 1; a >= 0; a--) {
            if (b->is_summed[a]) continue;
            out += rest % b->shape[a] * b->strides[OUT][a];
            rest /= b->shape[a];
        }
        const int64_t *words = partials[i].words;
        tsum_finish_words(words, 0, TSUM_DIGITS, tsum_read_tally(words), finish, out);
    }
}

/* Each level halves an axis, so the depth is at most 64. NOLINTBEGIN(misc-no-recursion) */
static bool run_box(box *b);

static bool run_halves(box *b, int axis) {
    int64_t size = b->shape[axis];
    int64_t half = size / 2;
    b->shape[axis] = half;
    bool succeeded = run_box(b);
    move_along(b, axis, half);
    b->shape[axis] = size - half;
    succeeded = succeeded && run_box(b);
    move_along(b, axis, -half);
    b->shape[axis] = size;
    return succeeded;
}

/* Before a summed axis can be halved, the outputs must become accumulators. */
static bool run_through_partials(const box *b) {
    truesum_acc *partials = PyMem_Calloc((size_t)count_terms(b, true), sizeof *partials);
    if (!partials) {
        PyErr_NoMemory();
        return false;
    }
    box unrounded = *b;
    unrounded.flags |= TRUESUM_ACCUMULATE;
    unrounded.views[OUT] = (truesum_view){.data = partials, .type = TRUESUM_ACC};
    int64_t stride = sizeof *partials;
    for (int a = b->ndim - 1; a >= 0; a--) {
        if (b->is_summed[a]) continue;
        unrounded.strides[OUT][a] = stride;
        stride *= b->shape[a];
    }
    bool succeeded = run_box(&unrounded);
    if (succeeded) finish_partials(b, partials);
    PyMem_Free(partials);
    return succeeded;
}

static bool run_box(box *b) {
    if (count_terms(b, false) <= PIECE_BYTES / tsum_type_size(b->views[X].type))
        return run_piece(b);
    int axis = outermost_axis(b, false);
    if (!b->is_summed[axis] || (b->flags & TRUESUM_ACCUMULATE)) return run_halves(b, axis);
    if (count_terms(b, true) > MAX_PARTIALS) return run_halves(b, outermost_axis(b, true));
    return run_through_partials(b);
}
/* NOLINTEND(misc-no-recursion) */

/* Segments [first, end) in one call. */
static bool run_segment_range(const tsum_request *request, int64_t first, int64_t end) {
    int64_t shape[TRUESUM_MAX_DIMS];
    int64_t entries = end - first + 1;
    truesum_view offsets = *request->offsets;
    truesum_view out = *request->out;
    offsets.data = (const char *)offsets.data + first * tsum_view_stride(&offsets, 0);
    offsets.shape = &entries;
    out.data = (const char *)out.data + first * tsum_view_stride(&out, 0);
    out.shape = memcpy(shape, out.shape, (size_t)out.ndim * sizeof *shape);
    shape[0] = end - first;
    tsum_request range = *request;
    range.offsets = &offsets;
    range.out = &out;
    return run_without_gil(&range) && PyErr_CheckSignals() == 0;
}

/* Neighbouring segments go together until they fill a piece; a longer one is a box of its own. */
static bool run_segments(const tsum_request *request, const tsum_segments *segments) {
    const truesum_view *x = request->x;
    int64_t row_terms = tsum_view_count(x) / x->shape[0];
    int64_t piece_rows = PIECE_BYTES / tsum_type_size(x->type) / row_terms;
    bool succeeded = true;
    for (int64_t first = 0, end = 1; succeeded && first < segments->count; first = end++) {
        int64_t start = tsum_segment_offset(segments, first);
        int64_t rows = tsum_segment_offset(segments, end) - start;
        if (rows > piece_rows) {
            box b;
            make_box(request, &b);
            move_along(&b, 0, start);
            b.shape[0] = rows;
            b.views[OUT].data =
                (const char *)request->out->data + first * tsum_view_stride(request->out, 0);
            succeeded = run_box(&b);
            continue;
        }
        while (end < segments->count &&
               tsum_segment_offset(segments, end + 1) - start <= piece_rows)
            end++;
        succeeded = run_segment_range(request, first, end);
    }
    return succeeded;
}

static bool run_in_pieces(const tsum_request *request) {
    tsum_job job;
    if (!tsum_py_check(tsum_make_job(request, &job))) return false;
    if (job.plan.outputs == 0) return true;
    if (request->offsets) return run_segments(request, &job.segments);
    box b;
    make_box(request, &b);
    return run_box(&b);
}

/* The length of the broadcast axis that is `from_end` before the last. */
static int64_t size_from_end(const truesum_view *view, int from_end) {
    return view && from_end < view->ndim ? view->shape[view->ndim - 1 - from_end] : 1;
}

/* In a double, since the shapes are not yet checked and could overflow an integer. */
static double estimate_terms(const truesum_view *x, const truesum_view *y) {
    double terms = 1;
    for (int a = 0; a < x->ndim || (y && a < y->ndim); a++) {
        int64_t size = size_from_end(x, a);
        terms *= (double)(size == 1 ? size_from_end(y, a) : size);
    }
    return terms;
}

bool tsum_py_run(const tsum_request *request) {
    const truesum_view *x = request->x;
    /* A launch can block, on a full queue or while it loads a kernel. */
    if (!x || x->device != TRUESUM_CPU) return run_without_gil(request);
    double terms = estimate_terms(x, request->y);
    if (terms <= BRIEF_TERMS) return tsum_py_check(call_library(request));
    bool can_split =
        x->type != TRUESUM_ACC && x->ndim < TRUESUM_MAX_DIMS && !(x->flags & TRUESUM_CONJUGATED);
    if (can_split && terms * tsum_type_size(x->type) > PIECE_BYTES) return run_in_pieces(request);
    return run_without_gil(request);
}
