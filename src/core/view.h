/* Checks on strided views. `name` is what an error calls the view. */
#pragma once

#include "exact/types.h"

/* After this, the view's element count and its extent in bytes fit an int64_t. */
truesum_status tsum_view_check(const truesum_view *view, const char *name);

int64_t tsum_view_count(const truesum_view *view);
int64_t tsum_view_stride(const truesum_view *view, int axis);
bool tsum_view_is_aligned(const truesum_view *view, int alignment);

/* NULL if there is no view, or it has no data. */
static inline const char *tsum_view_at(const truesum_view *view, int64_t offset) {
    return view && view->data ? (const char *)view->data + offset : NULL;
}

static inline bool tsum_view_is_conjugated(const truesum_view *view) {
    return view && tsum_is_complex(view->type) && (view->flags & TRUESUM_CONJUGATED);
}

truesum_status tsum_view_check_same_device(const truesum_view *view, const char *name,
                                           const truesum_view *other, const char *other_name);

/* Whether an output may share a byte with an input, or with itself. These err towards yes. */
bool tsum_views_may_overlap(const truesum_view *a, const truesum_view *b);
bool tsum_view_may_overlap_itself(const truesum_view *view);

typedef struct {
    char text[96];
} tsum_shape_text;

/* As Python prints a tuple. */
tsum_shape_text tsum_format_shape(const int64_t *shape, int ndim);
