#include "core/validate.h"

#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "core/operations.h"
#include "core/view.h"
#include "core/watch.h"

truesum_status tsum_read_options(const truesum_options *given, truesum_options *options) {
    enum { FIRST_SIZE = offsetof(truesum_options, flags) + sizeof(uint32_t), MAX_SIZE = 1024 };
    *options = (truesum_options)TRUESUM_OPTIONS_INIT;
    if (!given) return TRUESUM_OK;
    if (given->size < FIRST_SIZE || given->size > MAX_SIZE)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "options.size is %zu; start from TRUESUM_OPTIONS_INIT", given->size);
    memcpy(options, given, given->size < sizeof *options ? given->size : sizeof *options);
    bool unknown = (options->flags & ~(uint32_t)(TRUESUM_SKIP_NAN | TRUESUM_ACCUMULATE)) != 0;
    for (size_t i = sizeof *options; i < given->size; i++) unknown |= ((const char *)given)[i] != 0;
    if (unknown)
        return tsum_fail(TRUESUM_ERROR_VALUE, "an option is unknown to truesum " TRUESUM_VERSION);
    if (options->threads < 0)
        return tsum_fail(TRUESUM_ERROR_VALUE, "options.threads is negative: %d", options->threads);
    return TRUESUM_OK;
}

static truesum_status check_input(const tsum_request *request, const truesum_view *view,
                                  const char *name) {
    if (!view) return TRUESUM_OK;
    TSUM_TRY(tsum_view_check(view, name));
    TSUM_TRY(tsum_view_check_same_device(request->x, "x", view, name));
    if (tsum_views_may_overlap(view, request->out))
        return tsum_fail(TRUESUM_ERROR_VALUE, "out overlaps %s; give it memory of its own", name);
    return TRUESUM_OK;
}

static truesum_status check_views(const tsum_request *request) {
    const truesum_view *x = request->x;
    const truesum_view *out = request->out;
    if (!x) return tsum_fail(TRUESUM_ERROR_VALUE, "x is a null pointer");
    TSUM_TRY(tsum_view_check(out, "out"));
    TSUM_TRY(check_input(request, x, "x"));
    TSUM_TRY(check_input(request, request->y, "y"));
    TSUM_TRY(check_input(request, request->options.mask, "where"));
    TSUM_TRY(check_input(request, request->offsets, "offsets"));

    bool host_total = out->device == TRUESUM_CPU && out->type == TRUESUM_ACC &&
                      tsum_view_count(out) == 1 && !request->offsets;
    if (!host_total) TSUM_TRY(tsum_view_check_same_device(x, "x", out, "out"));
    if (out->flags)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "out must be plain: not byte-swapped, negated or conjugated");
    if (tsum_view_may_overlap_itself(out))
        return tsum_fail(TRUESUM_ERROR_VALUE, "the elements of out overlap each other");
    if (out->type == TRUESUM_ACC && !tsum_view_is_aligned(out, sizeof(int64_t)))
        return tsum_fail(TRUESUM_ERROR_VALUE, "accumulators must be aligned to 8 bytes");
    return TRUESUM_OK;
}

static truesum_status check_acc_input(const tsum_request *request,
                                      const tsum_operation *operation) {
    if (!operation->takes_accumulators)
        return tsum_fail(TRUESUM_ERROR_TYPE, "accumulators give their sum, mean or norm only");
    if (request->options.mask || request->offsets || request->x->flags ||
        (request->options.flags & TRUESUM_SKIP_NAN))
        return tsum_fail(TRUESUM_ERROR_TYPE,
                         "accumulators take no mask, segments, view flags or NaN skipping");
    if (!tsum_view_is_aligned(request->x, sizeof(int64_t)))
        return tsum_fail(TRUESUM_ERROR_VALUE, "accumulators must be aligned to 8 bytes");
    return TRUESUM_OK;
}

static bool has_flag(const truesum_view *view, uint32_t flag) {
    return view && (view->flags & flag);
}

static truesum_status choose_source(const tsum_request *request, const tsum_operation *operation,
                                    tsum_source *source) {
    const truesum_view *x = request->x;
    const truesum_view *y = request->y;
    const truesum_view *mask = request->options.mask;
    bool skip_nan = (request->options.flags & TRUESUM_SKIP_NAN) != 0;
    if ((operation->term == TSUM_PRODUCT) != (y != NULL))
        return tsum_fail(TRUESUM_ERROR_VALUE, "a dot product needs y, and nothing else takes it");
    if (y && y->type != x->type)
        return tsum_fail(TRUESUM_ERROR_TYPE, "x is %s but y is %s; convert one of them",
                         tsum_type_name(x->type), tsum_type_name(y->type));
    if (mask && mask->type != TRUESUM_BOOL)
        return tsum_fail(TRUESUM_ERROR_TYPE, "where must be bool, not %s",
                         tsum_type_name(mask->type));
    if (tsum_is_complex(x->type) && (!operation->takes_complex || skip_nan))
        return tsum_fail(TRUESUM_ERROR_TYPE, "%s has only sum and mean, with no NaN skipping",
                         tsum_type_name(x->type));
    if (x->type == TRUESUM_ACC) TSUM_TRY(check_acc_input(request, operation));

    *source = (tsum_source){
        .kind = x->type == TRUESUM_ACC ? TSUM_VALUE : operation->term,
        .type = tsum_part_type(x->type),
        .skip_nan = skip_nan && tsum_is_float(x->type),
        .mask_inverted = has_flag(mask, TRUESUM_NEGATED),
        .x_swapped = has_flag(x, TRUESUM_BYTE_SWAPPED),
        .y_swapped = has_flag(y, TRUESUM_BYTE_SWAPPED),
    };
    return TRUESUM_OK;
}

static truesum_status choose_finish(const tsum_request *request, const tsum_operation *operation,
                                    tsum_finish *finish) {
    truesum_type from = request->x->type;
    truesum_type to = request->out->type;
    bool accumulate = (request->options.flags & TRUESUM_ACCUMULATE) != 0;
    finish->type = tsum_part_type(to);
    finish->negate = operation->term != TSUM_SQUARE &&
                     has_flag(request->x, TRUESUM_NEGATED) != has_flag(request->y, TRUESUM_NEGATED);
    finish->kind = operation->finish;

    if (accumulate && to != TRUESUM_ACC)
        return tsum_fail(TRUESUM_ERROR_TYPE, "only an accumulator can be added to, and out is %s",
                         tsum_type_name(to));
    if (tsum_is_complex(from) != tsum_is_complex(to))
        return tsum_fail(TRUESUM_ERROR_TYPE,
                         "%s cannot give %s: the result is complex exactly when the input is",
                         tsum_type_name(from), tsum_type_name(to));
    if (to == TRUESUM_ACC) finish->kind = accumulate ? TSUM_ADD_TO_ACC : TSUM_STORE_ACC;
    if (tsum_is_integer(to)) {
        if (to == TRUESUM_BOOL || !tsum_is_integer(from) || finish->kind != TSUM_ROUND)
            return tsum_fail(TRUESUM_ERROR_TYPE,
                             "%s cannot give %s here: only a sum or dot product of integers is an "
                             "integer; ask for a float type",
                             tsum_type_name(from), tsum_type_name(to));
        finish->kind = TSUM_WRAP;
    }
    return TRUESUM_OK;
}

/* Lines a view up with the layout's last axes. Only if `may_grow` can it stretch the layout. */
static bool broadcast(tsum_layout *layout, const truesum_view *view, int operand, bool may_grow) {
    if (view->ndim > layout->rank) return false;
    tsum_axis *axes = layout->axes + (layout->rank - view->ndim);
    for (int a = 0; a < view->ndim; a++) {
        if (may_grow && axes[a].size == 1) axes[a].size = view->shape[a];
        if (view->shape[a] != 1 && view->shape[a] != axes[a].size) return false;
        axes[a].stride[operand] = tsum_view_stride(view, a);
    }
    return true;
}

static truesum_status fail_to_broadcast(const truesum_view *view, const char *name,
                                        const truesum_view *x) {
    return tsum_fail(TRUESUM_ERROR_VALUE, "%s of shape %s does not broadcast to x of shape %s",
                     name, tsum_format_shape(view->shape, view->ndim).text,
                     tsum_format_shape(x->shape, x->ndim).text);
}

static truesum_status lay_out_inputs(const tsum_request *request, tsum_layout *layout) {
    const truesum_view *x = request->x;
    const truesum_view *y = request->y;
    const truesum_view *mask = request->options.mask;
    layout->rank = y && y->ndim > x->ndim ? y->ndim : x->ndim;
    layout->element_size = tsum_type_size(tsum_part_type(x->type));
    layout->has_y = y != NULL;
    layout->segmented = request->offsets != NULL;
    for (int a = 0; a < layout->rank; a++) layout->axes[a] = (tsum_axis){.size = 1};
    broadcast(layout, x, TSUM_X, true);
    if (y && !broadcast(layout, y, TSUM_Y, true)) return fail_to_broadcast(y, "y", x);
    if (mask && !broadcast(layout, mask, TSUM_MASK, false))
        return fail_to_broadcast(mask, "where", x);
    int64_t count = tsum_is_complex(x->type) ? 2 : 1;
    for (int a = 0; a < layout->rank; a++)
        if (__builtin_mul_overflow(count, tsum_max(layout->axes[a].size, 1), &count))
            return tsum_fail(TRUESUM_ERROR_VALUE, "the input has more than 2^63 - 1 terms");
    return TRUESUM_OK;
}

static truesum_status mark_summed_axes(const tsum_request *request, tsum_layout *layout) {
    if (request->axis_count < 0 || (!request->axes && request->axis_count))
        return tsum_fail(TRUESUM_ERROR_VALUE, "axis_count is %d, with %s axes", request->axis_count,
                         request->axes ? "those" : "null");
    for (int a = 0; a < layout->rank; a++) layout->is_summed[a] = !request->axes;
    for (int i = 0; i < request->axis_count; i++) {
        int axis = request->axes[i];
        if (axis < -layout->rank || axis >= layout->rank)
            return tsum_fail(TRUESUM_ERROR_AXIS,
                             "axis %d is out of bounds for an array of dimension %d", axis,
                             layout->rank);
        bool *summed = &layout->is_summed[axis < 0 ? axis + layout->rank : axis];
        if (*summed) return tsum_fail(TRUESUM_ERROR_AXIS, "axis %d is repeated", axis);
        *summed = true;
    }
    return TRUESUM_OK;
}

static truesum_status lay_out_output(const tsum_request *request, tsum_layout *layout) {
    const truesum_view *out = request->out;
    bool keeps_dims = out->ndim == layout->rank || layout->segmented;
    int64_t shape[TRUESUM_MAX_DIMS];
    int ndim = 0;
    for (int a = 0; a < layout->rank; a++) {
        if (!layout->is_summed[a]) {
            if (ndim < out->ndim) layout->axes[a].stride[TSUM_OUT] = tsum_view_stride(out, ndim);
            shape[ndim++] = layout->axes[a].size;
        } else if (keeps_dims) {
            shape[ndim++] = layout->segmented ? request->offsets->shape[0] - 1 : 1;
        }
    }
    bool matches = ndim == out->ndim;
    for (int a = 0; matches && a < ndim; a++) matches = shape[a] == out->shape[a];
    if (!matches)
        return tsum_fail(TRUESUM_ERROR_VALUE, "out has shape %s, but the result has shape %s",
                         tsum_format_shape(out->shape, out->ndim).text,
                         tsum_format_shape(shape, ndim).text);
    return TRUESUM_OK;
}

static void add_axis_of_parts(tsum_layout *layout, truesum_type out_part) {
    layout->is_summed[layout->rank] = false;
    layout->axes[layout->rank++] =
        (tsum_axis){2, {[TSUM_X] = layout->element_size, [TSUM_OUT] = tsum_type_size(out_part)}};
}

static truesum_status check_offsets_view(const truesum_view *offsets) {
    if (!tsum_is_integer(offsets->type) || tsum_type_size(offsets->type) < 4)
        return tsum_fail(TRUESUM_ERROR_TYPE, "offsets must be 32-bit or 64-bit integers, not %s",
                         tsum_type_name(offsets->type));
    if (offsets->ndim != 1 || offsets->shape[0] < 1)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "offsets must be a vector of at least one entry, but has shape %s",
                         tsum_format_shape(offsets->shape, offsets->ndim).text);
    if (offsets->flags)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "offsets must be in native byte order, and not negated");
    return TRUESUM_OK;
}

static truesum_status read_segments(const tsum_request *request, int64_t length,
                                    tsum_segments *segments) {
    const truesum_view *offsets = request->offsets;
    *segments = (tsum_segments){offsets->data, offsets->type, tsum_view_stride(offsets, 0),
                                offsets->shape[0] - 1, tsum_view_stride(request->out, 0)};
    if (offsets->device != TRUESUM_CPU) return TRUESUM_OK;
    tsum_watch watch = {.options = &request->options};
    int64_t previous = 0;
    for (int64_t i = 0; i <= segments->count; i++) {
        int64_t offset = tsum_segment_offset(segments, i);
        if (offset < previous || offset > length)
            return tsum_fail(TRUESUM_ERROR_VALUE,
                             "offsets[%" PRId64 "] is %" PRId64
                             ", but offsets must never decrease, "
                             "and must lie between 0 and x's length, %" PRId64,
                             i, offset, length);
        previous = offset;
        TSUM_TRY(tsum_watch_poll(&watch, sizeof offset));
    }
    return TRUESUM_OK;
}

/* The plan follows x through memory, so the larger factor of a product should be x. */
static void exchange_factors(tsum_layout *layout, tsum_source *source) {
    for (int a = 0; a < layout->rank; a++) {
        int64_t *stride = layout->axes[a].stride;
        int64_t of_x = stride[TSUM_X];
        stride[TSUM_X] = stride[TSUM_Y];
        stride[TSUM_Y] = of_x;
    }
    bool x_swapped = source->x_swapped;
    source->x_swapped = source->y_swapped;
    source->y_swapped = x_swapped;
}

/* The elements that an operand steps through, not counting repeats. */
static int64_t count_distinct(const tsum_layout *layout, int operand) {
    int64_t count = 1;
    for (int a = 0; a < layout->rank; a++)
        if (layout->axes[a].stride[operand]) count *= layout->axes[a].size;
    return count;
}

static const char *start_of(const truesum_view *view, int64_t origin) {
    return view && view->data ? (const char *)view->data + origin : NULL;
}

truesum_status tsum_make_job(const tsum_request *request, tsum_job *job) {
    tsum_layout layout;
    TSUM_TRY(check_views(request));
    if (request->offsets) TSUM_TRY(check_offsets_view(request->offsets));
    const tsum_operation *operation = tsum_describe_operation(request->op);
    if (!operation) return tsum_fail(TRUESUM_ERROR_VALUE, "unknown operation %d", (int)request->op);
    TSUM_TRY(choose_source(request, operation, &job->source));
    TSUM_TRY(choose_finish(request, operation, &job->finish));
    TSUM_TRY(lay_out_inputs(request, &layout));
    TSUM_TRY(mark_summed_axes(request, &layout));
    TSUM_TRY(lay_out_output(request, &layout));
    if (tsum_is_complex(request->x->type) && !tsum_view_is_conjugated(request->x))
        add_axis_of_parts(&layout, job->finish.type);
    bool y_is_larger =
        request->y && count_distinct(&layout, TSUM_Y) > count_distinct(&layout, TSUM_X);
    if (y_is_larger) exchange_factors(&layout, &job->source);
    tsum_make_plan(&layout, &job->plan);

    job->segments = (tsum_segments){0};
    if (request->offsets) {
        TSUM_TRY(read_segments(request, job->plan.terms, &job->segments));
        if (job->segments.count == 0) job->plan.outputs = 0;
    }
    const int64_t *origin = job->plan.origin;
    job->source.x = start_of(y_is_larger ? request->y : request->x, origin[TSUM_X]);
    job->source.y = start_of(y_is_larger ? request->x : request->y, origin[TSUM_Y]);
    job->source.mask = start_of(request->options.mask, origin[TSUM_MASK]);
    job->out = (char *)start_of(request->out, origin[TSUM_OUT]);
    job->threads = request->options.threads;
    return TRUESUM_OK;
}

truesum_status tsum_make_list_job(const tsum_request *list, size_t index, tsum_job *job) {
    tsum_request item = *list;
    item.x += index;
    if (item.y) item.y += index;
    return tsum_make_job(&item, job);
}
