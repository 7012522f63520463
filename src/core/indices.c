#include "core/indices.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/error.h"
#include "core/view.h"
#include "core/watch.h"

static truesum_status check_plain(const truesum_view *view, const char *name) {
    if (!view->flags) return TRUESUM_OK;
    return tsum_fail(TRUESUM_ERROR_VALUE,
                     "%s must be in native byte order, and not negated or conjugated; pass a "
                     "plain copy",
                     name);
}

truesum_status tsum_check_offsets_view(const truesum_view *offsets) {
    if (!tsum_is_integer(offsets->type) || tsum_type_size(offsets->type) < 4)
        return tsum_fail(TRUESUM_ERROR_TYPE, "offsets must be 32-bit or 64-bit integers, not %s",
                         tsum_type_name(offsets->type));
    if (offsets->ndim != 1 || offsets->shape[0] < 1)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "offsets must be a vector of at least one entry, but has shape %s",
                         tsum_format_shape(offsets->shape, offsets->ndim).text);
    return check_plain(offsets, "offsets");
}

truesum_status tsum_describe_segments(const tsum_request *request, tsum_job *job) {
    const truesum_view *offsets = request->offsets;
    int64_t length = job->plan.terms;
    job->segments = (tsum_segments){offsets->data, offsets->type, tsum_view_stride(offsets, 0),
                                    offsets->shape[0] - 1, tsum_view_stride(request->out, 0)};
    if (job->segments.count == 0) job->plan.outputs = 0;
    if (offsets->device != TRUESUM_CPU) return TRUESUM_OK;
    tsum_watch watch = {.options = &request->options};
    int64_t previous = 0;
    for (int64_t i = 0; i <= job->segments.count; i++) {
        int64_t offset = tsum_segment_offset(&job->segments, i);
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

static truesum_status check_start(const truesum_view *start, const truesum_view *out) {
    TSUM_TRY(tsum_view_check(start, "the target"));
    TSUM_TRY(tsum_view_check_same_device(start, "the target", out, "out"));
    TSUM_TRY(check_plain(start, "the target"));
    if (start->type != out->type)
        return tsum_fail(TRUESUM_ERROR_TYPE, "the target is %s but out is %s; they must agree",
                         tsum_type_name(start->type), tsum_type_name(out->type));
    bool same_shape = start->ndim == out->ndim;
    bool same_place = start->data == out->data;
    for (int a = 0; same_shape && a < out->ndim; a++) {
        same_shape = start->shape[a] == out->shape[a];
        same_place &= tsum_view_stride(start, a) == tsum_view_stride(out, a);
    }
    if (!same_shape)
        return tsum_fail(TRUESUM_ERROR_VALUE, "the target has shape %s, but out has shape %s",
                         tsum_format_shape(start->shape, start->ndim).text,
                         tsum_format_shape(out->shape, out->ndim).text);
    if (!same_place && tsum_views_may_overlap(start, out))
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "out overlaps the target; pass the target itself, or memory of its own");
    return TRUESUM_OK;
}

truesum_status tsum_check_group_views(const tsum_request *request, tsum_finish finish) {
    const truesum_view *keys = request->keys;
    if (!tsum_is_integer(keys->type) || keys->type == TRUESUM_BOOL)
        return tsum_fail(TRUESUM_ERROR_TYPE, "keys must be integers, not %s",
                         tsum_type_name(keys->type));
    TSUM_TRY(check_plain(keys, "keys"));
    if (!request->start) return TRUESUM_OK;
    if (finish.kind != TSUM_ROUND && finish.kind != TSUM_WRAP)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "only a sum has a target to start from: not a mean, a norm or an "
                         "accumulator");
    return check_start(request->start, request->out);
}

truesum_status tsum_describe_groups(const tsum_request *request, tsum_job *job) {
    const truesum_view *keys = request->keys;
    const truesum_view *start = request->start;
    const truesum_view *out = request->out;
    tsum_plan *plan = &job->plan;
    int axis = tsum_keyed_axis(request, out->ndim);
    job->groups = (tsum_groups){.type = keys->type,
                                .keys = tsum_view_at(keys, plan->origin[TSUM_KEYS]),
                                .start = tsum_view_at(start, plan->origin[TSUM_START]),
                                .count = out->shape[axis],
                                .key_stride = tsum_view_stride(keys, keys->ndim == 1 ? 0 : axis),
                                .out_stride = tsum_view_stride(out, axis),
                                .start_stride = start ? tsum_view_stride(start, axis) : 0};
    for (int a = 0; a < plan->kept_rank; a++)
        job->groups.by_element |= plan->group_strides[a].keys != 0;
    if (job->groups.count) return TRUESUM_OK;
    plan->outputs = 0;
    return keys->device == TRUESUM_CPU ? tsum_find_bad_key(request) : TRUESUM_OK;
}

static truesum_status name_bad_key(const tsum_request *request, const int64_t *position,
                                   uint64_t key) {
    const truesum_view *keys = request->keys;
    int axis = tsum_keyed_axis(request, request->out->ndim);
    bool is_negative = tsum_is_signed_integer(keys->type) && (int64_t)key < 0;
    char index[24];
    (void)snprintf(index, sizeof index, "%" PRId64, position[axis]);
    return tsum_fail(TRUESUM_ERROR_VALUE,
                     "the key at position %s is %s%" PRIu64 ", but there are %" PRId64
                     " groups, counted from 0; `where` can leave such terms out",
                     keys->ndim == 1 ? index : tsum_format_shape(position, keys->ndim).text,
                     is_negative ? "-" : "", is_negative ? -key : key, request->out->shape[axis]);
}

truesum_status tsum_find_bad_key(const tsum_request *request) {
    const truesum_view *mask = request->options.mask;
    tsum_layout layout;
    TSUM_TRY(tsum_lay_out_inputs(request, &layout));
    for (int a = 0; a < layout.rank; a++) {
        tsum_layout_axis *axis = &layout.axes[a];
        if (axis->size == 0) return TRUESUM_OK;
        if (!axis->stride[TSUM_KEYS] && !axis->stride[TSUM_MASK]) axis->size = 1;
    }
    uint64_t groups = (uint64_t)request->out->shape[tsum_keyed_axis(request, layout.rank)];
    tsum_watch watch = {.options = &request->options};
    int64_t position[TRUESUM_MAX_DIMS] = {0};
    for (int moved = 0; moved >= 0;) {
        int64_t key_at = 0;
        int64_t mask_at = 0;
        for (int a = 0; a < layout.rank; a++) {
            key_at += position[a] * layout.axes[a].stride[TSUM_KEYS];
            mask_at += position[a] * layout.axes[a].stride[TSUM_MASK];
        }
        uint64_t key =
            tsum_read_key((const char *)request->keys->data + key_at, request->keys->type);
        if (key >= groups && (!mask || (((const char *)mask->data)[mask_at] != 0) !=
                                           ((mask->flags & TRUESUM_NEGATED) != 0)))
            return name_bad_key(request, position, key);
        TSUM_TRY(tsum_watch_poll(&watch, TSUM_STEP_BYTES));
        for (moved = layout.rank - 1; moved >= 0 && ++position[moved] == layout.axes[moved].size;)
            position[moved--] = 0;
    }
    return TRUESUM_OK;
}
