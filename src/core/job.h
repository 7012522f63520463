/* A validated, planned reduction: all that a back end is told. */
#pragma once

#include "core/plan.h"
#include "exact/round.h"

/* Segment i sums positions offsets[i] to offsets[i + 1] of the plan's one summed axis, for each of
 * the plan's outputs. On the CPU the offsets have been checked. */
typedef struct {
    const char *offsets; /* NULL unless the job has segments */
    truesum_type type;   /* a 32-bit or 64-bit integer, in native order */
    int64_t stride;
    int64_t count;      /* of segments, at least 1 */
    int64_t out_stride; /* from one segment's outputs to the next one's */
} tsum_segments;

TSUM_INLINE int64_t tsum_segment_offset(const tsum_segments *segments, int64_t index) {
    const char *at = segments->offsets + index * segments->stride;
    if (segments->type == TRUESUM_I32) return (int32_t)tsum_load_bits(at, 4);
    return (int64_t)(segments->type == TRUESUM_U32 ? tsum_load_bits(at, 4) : tsum_load_bits(at, 8));
}

/* Each term of the plan's one summed axis goes to the group that its key names, and each group has
 * all the plan's outputs. The keys have not been checked. */
typedef struct {
    truesum_type type; /* of the keys, in native order; 0 unless the job has groups */
    bool by_element;   /* the keys differ along a kept axis, and so do not name whole slices */
    const char *keys;
    const char *start;    /* NULL, or each output's first term: it has the output's type, and
                           * finish.negate does not apply to it. It may be the job's `out` */
    int64_t count;        /* of groups, at least 1 */
    int64_t key_stride;   /* along the summed axis */
    int64_t out_stride;   /* from one group's outputs to the next one's */
    int64_t start_stride; /* likewise */
} tsum_groups;

/* A negative key comes out too large, so one comparison with the count of groups checks it. */
TSUM_INLINE uint64_t tsum_read_key(const char *at, truesum_type type) {
    int size = (int)tsum_min(tsum_type_size(type), sizeof(uint64_t));
    uint64_t bits = tsum_load_bits(at, size);
    int spare = 64 - 8 * size;
    return tsum_is_signed_integer(type) ? (uint64_t)((int64_t)(bits << spare) >> spare) : bits;
}

/* The terms. The pointers include the plan's origin, and may have any alignment, except that
 * accumulators are aligned. Complex numbers arrive as their real parts and imaginary parts. */
typedef struct {
    const char *x;
    const char *y;    /* NULL unless kind is TSUM_PRODUCT, and perhaps even then if it is empty */
    const char *mask; /* NULL, or bytes: a term counts if (byte != 0) != mask_inverted */
    tsum_term_kind kind;
    truesum_type type; /* x's: real, or TRUESUM_ACC, which has no mask, segments or groups */
    bool skip_nan;     /* set only if there are floats */
    bool mask_inverted;
    bool x_swapped; /* CPU only */
    bool y_swapped;
} tsum_source;

/* How two totals become the one value that is finished. */
typedef enum {
    TSUM_ONE_TOTAL,
    TSUM_VARIANCE, /* from the totals of x and of its squares */
    TSUM_QUOTIENT  /* the total of x * y over that of y */
} tsum_ratio;

typedef enum { TSUM_AS_IS, TSUM_ABSOLUTE, TSUM_NEGATIVE } tsum_sign;

/* What the walks over axes can do to the terms beyond adding them up. For segments or groups,
 * y_type is x's type and the rest has no effect. */
typedef struct {
    truesum_type y_type;
    tsum_sign sign; /* of x */
    /* The bytes from the part of a complex x or y that is read to its other part, or 0. A NaN there
     * is skipped too, and each term gains `cross`, 1 or -1, times the product of those parts. */
    int other_part[2];
    int cross;
    tsum_ratio ratio; /* adds a second total: of y, or else of x's squares */
    int64_t correction;
    bool is_summed;     /* x holds pieces of the first total, and y of the second */
    const char *counts; /* NULL, or the terms behind each output's pieces, at the mask's strides */
} tsum_formula;

TSUM_INLINE int tsum_count_totals(const tsum_formula *formula) { return formula->ratio ? 2 : 1; }

/* Leaves totals unrounded, each as a few doubles whose exact sum it is, or as one accumulator. The
 * job's `out` takes the leading part of the first total. CPU only. */
typedef struct {
    int parts; /* 0 for accumulators. Zeros after the first part may be left unwritten */
    int64_t part_stride;
    int64_t total_stride;
    char *counts; /* NULL, or an int64_t for each output, at out's strides */
    int *needed;  /* raised to the parts that a total has; past `parts`, the job may stop */
} tsum_expansion;

enum { TSUM_NO_DOUBLES = 1 << 10 }; /* the parts of a total that lies outside their range */

typedef struct {
    tsum_source source;
    tsum_formula formula;
    tsum_expansion expansion;
    tsum_finish finish;
    char *out; /* at any alignment, unless it is TRUESUM_ACC */
    tsum_segments segments;
    tsum_groups groups;
    int threads;    /* CPU: the most to use, or 0 for the default */
    tsum_plan plan; /* has at least one output */
} tsum_job;

/* False for a plain sum of x, x * x or x * y, all of one type. */
static inline bool tsum_has_formula(const tsum_job *job) {
    const tsum_formula *formula = &job->formula;
    return formula->ratio || formula->sign || formula->other_part[TSUM_X] ||
           formula->other_part[TSUM_Y] ||
           (job->source.kind == TSUM_PRODUCT && formula->y_type != job->source.type);
}

/* The terms that come before x's in a scan. */
typedef struct {
    const char *data;  /* includes the plan's origin */
    truesum_type type; /* float64 or TRUESUM_ACC */
    int64_t count;     /* for each scan; 0 if there is no start */
    int64_t stride;
} tsum_scan_prelude;

/* Each of the plan's outputs is a whole scan. The summed axes keep their order and direction, and
 * only a flattened x has several; the results then lie at the innermost one's stride throughout. */
typedef struct {
    tsum_job job;
    tsum_scan_prelude start;
} tsum_scan_job;
