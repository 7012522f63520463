#include "core/validate.h"

#include <string.h>

#include "core/error.h"
#include "core/formula.h"
#include "core/indices.h"
#include "core/view.h"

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

truesum_status tsum_check_correction(const tsum_operation *operation, int64_t correction) {
    if (correction < 0)
        return tsum_fail(TRUESUM_ERROR_VALUE, "the correction is negative: %lld",
                         (long long)correction);
    if (correction && operation->ratio != TSUM_VARIANCE)
        return tsum_fail(TRUESUM_ERROR_VALUE, "%s takes no correction", operation->name);
    return TRUESUM_OK;
}

/* The offsets or the keys, or NULL. */
static const truesum_view *indices_of(const tsum_request *request) {
    return request->offsets ? request->offsets : request->keys;
}

truesum_status tsum_check_input(const tsum_request *request, const truesum_view *view,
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
    TSUM_TRY(tsum_check_input(request, x, "x"));
    TSUM_TRY(tsum_check_input(request, request->y, "y"));
    TSUM_TRY(tsum_check_input(request, request->options.mask, "where"));
    TSUM_TRY(tsum_check_input(request, request->counts, "counts"));
    TSUM_TRY(tsum_check_input(request, request->offsets, "offsets"));
    TSUM_TRY(tsum_check_input(request, request->keys, "keys"));

    bool host_total = out->device == TRUESUM_CPU && out->type == TRUESUM_ACC &&
                      tsum_view_count(out) == 1 && !indices_of(request);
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

/* Lines a view up with the layout's last axes. Only if `may_grow` can it stretch the layout. */
static bool broadcast(tsum_layout *layout, const truesum_view *view, int operand, bool may_grow) {
    if (view->ndim > layout->rank) return false;
    tsum_layout_axis *axes = layout->axes + (layout->rank - view->ndim);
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

static truesum_status broadcast_inputs(const tsum_request *request, tsum_layout *layout) {
    const truesum_view *x = request->x;
    const truesum_view *y = request->y;
    const truesum_view *mask = request->counts ? request->counts : request->options.mask;
    layout->rank = y && y->ndim > x->ndim ? y->ndim : x->ndim;
    layout->element_size = tsum_type_size(tsum_part_type(x->type));
    layout->has_y = y != NULL;
    layout->is_indexed = indices_of(request) != NULL;
    for (int a = 0; a < layout->rank; a++) layout->axes[a] = (tsum_layout_axis){.size = 1};
    broadcast(layout, x, TSUM_X, true);
    if (y && !broadcast(layout, y, TSUM_Y, true)) return fail_to_broadcast(y, "y", x);
    if (mask && !broadcast(layout, mask, TSUM_MASK, false))
        return fail_to_broadcast(mask, "where", x);
    int64_t count = tsum_part_step(x) || tsum_part_step(y) ? 2 : 1;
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

static truesum_status lay_out_keys(const tsum_request *request, tsum_layout *layout) {
    const truesum_view *keys = request->keys;
    if (keys->ndim == layout->rank) {
        if (broadcast(layout, keys, TSUM_KEYS, false)) return TRUESUM_OK;
        return fail_to_broadcast(keys, "keys", request->x);
    }
    tsum_layout_axis *axis = &layout->axes[tsum_keyed_axis(request, layout->rank)];
    if (keys->ndim != 1 || keys->shape[0] != axis->size)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "keys has shape %s; give a vector of %lld, one for each slice along axis "
                         "%d, or an array of x's %d dimensions",
                         tsum_format_shape(keys->shape, keys->ndim).text, (long long)axis->size,
                         *request->axes, layout->rank);
    axis->stride[TSUM_KEYS] = tsum_view_stride(keys, 0);
    return TRUESUM_OK;
}

truesum_status tsum_lay_out_inputs(const tsum_request *request, tsum_layout *layout) {
    TSUM_TRY(broadcast_inputs(request, layout));
    TSUM_TRY(mark_summed_axes(request, layout));
    return request->keys ? lay_out_keys(request, layout) : TRUESUM_OK;
}

/* The length that the result has along summed axis `a`, if it keeps that axis. */
static int64_t reduced_length(const tsum_request *request, int a) {
    if (request->offsets) return request->offsets->shape[0] - 1;
    return request->keys && a < request->out->ndim ? request->out->shape[a] : 1;
}

static truesum_status lay_out_output(const tsum_request *request, tsum_layout *layout) {
    const truesum_view *out = request->out;
    bool keeps_dims = out->ndim == layout->rank || layout->is_indexed;
    int64_t shape[TRUESUM_MAX_DIMS];
    int ndim = 0;
    for (int a = 0; a < layout->rank; a++) {
        if (!layout->is_summed[a]) {
            int64_t *stride = layout->axes[a].stride;
            if (ndim < out->ndim) stride[TSUM_OUT] = tsum_view_stride(out, ndim);
            if (ndim < out->ndim && request->start)
                stride[TSUM_START] = tsum_view_stride(request->start, ndim);
            shape[ndim++] = layout->axes[a].size;
        } else if (keeps_dims) {
            shape[ndim++] = reduced_length(request, a);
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

/* A complex number's parts give two outputs, but its squared parts are two terms of one. */
static void add_axis_of_parts(const tsum_request *request, const tsum_job *job,
                              tsum_layout *layout) {
    bool is_summed = job->source.kind == TSUM_SQUARE;
    int size = is_summed ? 0 : tsum_type_size(job->finish.type);
    layout->is_summed[layout->rank] = is_summed;
    layout->axes[layout->rank++] = (tsum_layout_axis){2,
                                                      {[TSUM_X] = tsum_part_step(request->x),
                                                       [TSUM_Y] = tsum_part_step(request->y),
                                                       [TSUM_OUT] = size,
                                                       [TSUM_START] = request->start ? size : 0}};
}

/* The plan follows x through memory, so the larger factor of a product should be x. */
static void exchange_factors(tsum_layout *layout, tsum_job *job) {
    for (int a = 0; a < layout->rank; a++) {
        int64_t *stride = layout->axes[a].stride;
        int64_t of_x = stride[TSUM_X];
        stride[TSUM_X] = stride[TSUM_Y];
        stride[TSUM_Y] = of_x;
    }
    const tsum_source source = job->source;
    const tsum_formula formula = job->formula;
    job->source.x = source.y;
    job->source.y = source.x;
    job->source.x_swapped = source.y_swapped;
    job->source.y_swapped = source.x_swapped;
    job->source.type = formula.y_type;
    job->formula.y_type = source.type;
    job->formula.other_part[TSUM_X] = formula.other_part[TSUM_Y];
    job->formula.other_part[TSUM_Y] = formula.other_part[TSUM_X];
}

/* The elements that an operand steps through, not counting repeats. */
static int64_t count_distinct(const tsum_layout *layout, int operand) {
    int64_t count = 1;
    for (int a = 0; a < layout->rank; a++)
        if (layout->axes[a].stride[operand]) count *= layout->axes[a].size;
    return count;
}

static char *moved(const char *data, int64_t offset) { return data ? (char *)data + offset : NULL; }

static void move_to_origin(const tsum_request *request, tsum_job *job) {
    int64_t *origin = job->plan.origin;
    if (request->is_imaginary) {
        origin[TSUM_OUT] += tsum_type_size(job->finish.type);
        origin[TSUM_START] += tsum_type_size(job->finish.type);
    }
    job->source.x = moved(job->source.x, origin[TSUM_X]);
    job->source.y = moved(job->source.y, origin[TSUM_Y]);
    job->source.mask = moved(job->source.mask, origin[TSUM_MASK]);
    job->formula.counts = moved(job->formula.counts, origin[TSUM_MASK]);
    job->expansion.counts = moved(job->expansion.counts, origin[TSUM_OUT]);
    job->out = moved(request->out->data, origin[TSUM_OUT]);
}

truesum_status tsum_make_job(const tsum_request *request, tsum_job *job) {
    tsum_layout layout;
    TSUM_TRY(check_views(request));
    TSUM_TRY(tsum_choose_formula(request, job));
    if (request->offsets) TSUM_TRY(tsum_check_offsets_view(request->offsets));
    if (request->keys) TSUM_TRY(tsum_check_group_views(request, job->finish));
    TSUM_TRY(tsum_lay_out_inputs(request, &layout));
    TSUM_TRY(lay_out_output(request, &layout));
    if ((tsum_part_step(request->x) || tsum_part_step(request->y)) && !tsum_goes_by_parts(request))
        add_axis_of_parts(request, job, &layout);
    if (request->y && !job->formula.ratio &&
        count_distinct(&layout, TSUM_Y) > count_distinct(&layout, TSUM_X))
        exchange_factors(&layout, job);
    tsum_make_plan(&layout, &job->plan);
    move_to_origin(request, job);

    job->segments = (tsum_segments){0};
    job->groups = (tsum_groups){0};
    job->threads = request->options.threads;
    if (request->offsets) TSUM_TRY(tsum_describe_segments(request, job));
    return request->keys ? tsum_describe_groups(request, job) : TRUESUM_OK;
}

truesum_status tsum_make_list_job(const tsum_request *list, size_t index, tsum_job *job) {
    tsum_request item = *list;
    item.x += index;
    if (item.y) item.y += index;
    if (item.has_many_outs) item.out += index;
    return tsum_make_job(&item, job);
}
