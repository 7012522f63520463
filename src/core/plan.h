/* The plan: from shapes, strides and axes to the fewest loops. A pure function of its arguments. */
#pragma once

#include "exact/types.h"

enum { TSUM_X, TSUM_Y, TSUM_MASK, TSUM_OUT, TSUM_OPERANDS };

/* Only groups have these, so the axes that every kernel takes leave them out. */
enum { TSUM_KEYS = TSUM_OPERANDS, TSUM_START, TSUM_ALL_OPERANDS };

/* Complex numbers add an axis for their two parts. */
enum { TSUM_MAX_AXES = TRUESUM_MAX_DIMS + 1 };

/* Strides are in bytes, and 0 for an operand that is absent or broadcast. */
typedef struct {
    int64_t size;
    int64_t stride[TSUM_OPERANDS];
} tsum_axis;

typedef struct {
    int64_t keys;
    int64_t start;
} tsum_group_strides;

/* Each list has at least one axis, perhaps of size 1, and runs from the innermost outwards: by x's
 * stride, which is never negative, with the axes along which x is broadcast last. */
typedef struct {
    int kept_rank;
    int summed_rank;
    int64_t outputs; /* the product of the kept sizes */
    int64_t terms;   /* the product of the summed sizes; may be 0 */
    int64_t
        origin[TSUM_ALL_OPERANDS]; /* where the walk starts, in bytes from each operand's data */
    tsum_axis kept[TSUM_MAX_AXES];
    tsum_axis summed[TSUM_MAX_AXES];
    tsum_group_strides group_strides[TSUM_MAX_AXES]; /* along each kept axis */
} tsum_plan;

typedef struct {
    int64_t size;
    int64_t stride[TSUM_ALL_OPERANDS];
} tsum_layout_axis;

/* The operands' axes, broadcast to one shape. */
typedef struct {
    int rank;
    int element_size;
    bool has_y;
    bool is_indexed; /* by offsets or keys: there is one summed axis, and it keeps its direction */
    bool is_summed[TSUM_MAX_AXES];
    tsum_layout_axis axes[TSUM_MAX_AXES];
} tsum_layout;

void tsum_make_plan(const tsum_layout *layout, tsum_plan *plan);

/* Adds to `offsets` the byte offsets of the position that `index` counts to, innermost first. */
TSUM_INLINE void tsum_locate(const tsum_axis *axes, int rank, int64_t index,
                             int64_t offsets[TSUM_OPERANDS]) {
    for (int a = 0; a < rank; a++) {
        int64_t position = index;
        if (a + 1 < rank) {
            index /= axes[a].size;
            position -= index * axes[a].size;
        }
        for (int k = 0; k < TSUM_OPERANDS; k++) offsets[k] += position * axes[a].stride[k];
    }
}
