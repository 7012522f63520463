#include "core/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"

enum { KNOWN_FLAGS = TRUESUM_BYTE_SWAPPED | TRUESUM_NEGATED | TRUESUM_CONJUGATED };

int64_t tsum_view_count(const truesum_view *view) {
    int64_t count = 1;
    for (int a = 0; a < view->ndim; a++) count *= view->shape[a];
    return count;
}

int64_t tsum_view_stride(const truesum_view *view, int axis) {
    if (view->shape[axis] <= 1) return 0;
    if (view->strides) return view->strides[axis];
    int64_t stride = tsum_type_size(view->type);
    for (int a = axis + 1; a < view->ndim; a++) stride *= view->shape[a];
    return stride;
}

static truesum_status check_size(const truesum_view *view, const char *name) {
    int64_t count = 1;
    int64_t extent = tsum_type_size(view->type);
    bool overflow = false;
    for (int a = 0; a < view->ndim; a++) {
        int64_t size = view->shape[a];
        if (size < 0) return tsum_fail(TRUESUM_ERROR_VALUE, "%s has a negative length", name);
        if (size <= 1) continue;
        overflow |= __builtin_mul_overflow(count, size, &count);
        int64_t stride = view->strides ? view->strides[a] : extent;
        int64_t span;
        overflow |= __builtin_mul_overflow(stride, stride < 0 ? 1 - size : size - 1, &span);
        overflow |= __builtin_add_overflow(extent, span, &extent);
    }
    if (overflow) return tsum_fail(TRUESUM_ERROR_VALUE, "%s is larger than any memory", name);
    return TRUESUM_OK;
}

truesum_status tsum_view_check(const truesum_view *view, const char *name) {
    if (!view) return tsum_fail(TRUESUM_ERROR_VALUE, "%s is a null pointer", name);
    if (!tsum_type_size(view->type))
        return tsum_fail(
            TRUESUM_ERROR_TYPE,
            "%s has the unknown type %d; the types are bool, integers of 8 to 64 bits, "
            "float16, bfloat16, float32, float64, complex64 and complex128",
            name, (int)view->type);
    if (view->ndim < 0 || view->ndim > TRUESUM_MAX_DIMS)
        return tsum_fail(TRUESUM_ERROR_VALUE, "%s has %d dimensions; 0 to %d are supported", name,
                         view->ndim, TRUESUM_MAX_DIMS);
    if (view->ndim && !view->shape)
        return tsum_fail(TRUESUM_ERROR_VALUE, "the shape of %s is a null pointer", name);
    if (view->device != TRUESUM_CPU && view->device != TRUESUM_CUDA)
        return tsum_fail(TRUESUM_ERROR_VALUE, "%s is on the unknown device %d", name,
                         (int)view->device);
    if (view->flags & ~(uint32_t)KNOWN_FLAGS)
        return tsum_fail(TRUESUM_ERROR_VALUE, "%s has unknown flags 0x%x", name, view->flags);
    if ((view->flags & TRUESUM_BYTE_SWAPPED) && view->device != TRUESUM_CPU)
        return tsum_fail(TRUESUM_ERROR_VALUE, "%s is byte-swapped, which only the CPU reads", name);
    TSUM_TRY(check_size(view, name));
    if (!view->data && tsum_view_count(view) > 0)
        return tsum_fail(TRUESUM_ERROR_VALUE, "the data of %s is a null pointer", name);
    return TRUESUM_OK;
}

bool tsum_view_is_aligned(const truesum_view *view, int alignment) {
    uint64_t bits = (uintptr_t)view->data;
    for (int a = 0; a < view->ndim; a++) bits |= (uint64_t)tsum_view_stride(view, a);
    return (bits & (uint64_t)(alignment - 1)) == 0;
}

static const char *name_device(const truesum_view *view, char text[24]) {
    (void)snprintf(text, 24, "cuda:%d", view->device_index);
    return view->device == TRUESUM_CPU ? "cpu" : text;
}

truesum_status tsum_view_check_same_device(const truesum_view *view, const char *name,
                                           const truesum_view *other, const char *other_name) {
    if (view->device == other->device &&
        (view->device == TRUESUM_CPU || view->device_index == other->device_index))
        return TRUESUM_OK;
    char here[24];
    char there[24];
    return tsum_fail(TRUESUM_ERROR_VALUE, "%s is on %s but %s is on %s; move one of them", name,
                     name_device(view, here), other_name, name_device(other, there));
}

typedef struct {
    uint64_t start;
    uint64_t length;
} byte_range;

/* The bytes that a view spans along those of its axes whose strides are below `limit`. */
static byte_range span_below(const truesum_view *view, uint64_t limit) {
    byte_range range = {(uintptr_t)view->data, (uint64_t)tsum_type_size(view->type)};
    for (int a = 0; a < view->ndim; a++) {
        int64_t stride = tsum_view_stride(view, a);
        int64_t span = stride * (view->shape[a] - 1);
        if (span < 0) range.start += (uint64_t)span;
        if ((uint64_t)llabs(stride) < limit) range.length += (uint64_t)llabs(span);
    }
    return range;
}

static bool strides_are_multiples(const truesum_view *view, int64_t period) {
    for (int a = 0; a < view->ndim; a++) {
        int64_t stride = llabs(tsum_view_stride(view, a));
        if (stride >= period && stride % period != 0) return false;
    }
    return true;
}

/* Other columns of one table, or fields of one record, lie apart within each of a's strides. */
static bool interleave(const truesum_view *a, const truesum_view *b) {
    for (int axis = 0; axis < a->ndim; axis++) {
        int64_t stride = llabs(tsum_view_stride(a, axis));
        if (!stride || !strides_are_multiples(a, stride) || !strides_are_multiples(b, stride))
            continue;
        uint64_t period = (uint64_t)stride;
        byte_range first = span_below(a, period);
        byte_range second = span_below(b, period);
        uint64_t gap = (second.start % period + period - first.start % period) % period;
        if (first.length <= gap && gap + second.length <= period) return true;
    }
    return false;
}

bool tsum_views_may_overlap(const truesum_view *a, const truesum_view *b) {
    if (a->device != b->device || !tsum_view_count(a) || !tsum_view_count(b)) return false;
    byte_range first = span_below(a, UINT64_MAX);
    byte_range second = span_below(b, UINT64_MAX);
    if (second.start - first.start >= first.length && first.start - second.start >= second.length)
        return false;
    return !interleave(a, b) && !interleave(b, a);
}

bool tsum_view_may_overlap_itself(const truesum_view *view) {
    if (!view->strides || !tsum_view_count(view)) return false;
    for (int a = 0; a < view->ndim; a++) {
        if (view->shape[a] == 1) continue;
        uint64_t stride = (uint64_t)llabs(view->strides[a]);
        uint64_t own_span = stride * (uint64_t)(view->shape[a] - 1);
        if (span_below(view, stride + 1).length - own_span > stride) return true;
    }
    return false;
}

tsum_shape_text tsum_format_shape(const int64_t *shape, int ndim) {
    enum { LONGEST_ITEM = 32 };
    tsum_shape_text result = {"("};
    size_t used = 1;
    int a = 0;
    for (; a < ndim && used + LONGEST_ITEM < sizeof result.text; a++)
        used += (size_t)snprintf(result.text + used, LONGEST_ITEM, "%s%" PRId64, a ? ", " : "",
                                 shape[a]);
    const char *ending = a < ndim ? ", ...)" : ndim == 1 ? ",)" : ")";
    (void)snprintf(result.text + used, sizeof result.text - used, "%s", ending);
    return result;
}
