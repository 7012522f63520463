/* From any strides, byte order and mask to the dense elements that the leaves read. */
#pragma once

#include "core/job.h"
#include "cpu/leaves.h"

/* A tile's elements, one run after another. Those that do not count are 0. */
typedef struct {
    const char *x;
    const char *y;       /* NULL unless the terms are products */
    const uint8_t *keep; /* NULL if all count, or else 0 or 1 for each */
    int kept;
    truesum_type types[2]; /* of x and y */
} tsum_elements;

/* A copy may write a vector past its end. */
typedef struct {
    TSUM_ALIGNED char gathered[TSUM_INPUTS][TSUM_MAX_FETCH * sizeof(double) + TSUM_CACHE_LINE];
    char selected[2][TSUM_MAX_FETCH * sizeof(double)];
    double converted[2][TSUM_MAX_FETCH];
    uint8_t keep[TSUM_MAX_FETCH];
} tsum_fetch_room;

static inline bool tsum_is_filtered(const tsum_source *source) {
    return source->mask || source->skip_nan;
}

/* Whether vectors can load runs of x or y that step by `stride` just as they lie. */
static inline bool tsum_is_dense(const tsum_source *source, int operand, int64_t stride) {
    return stride == tsum_type_size(source->type) &&
           !(operand == TSUM_X ? source->x_swapped : source->y_swapped);
}

static inline int tsum_element_size(const tsum_source *source, const tsum_formula *formula,
                                    int operand) {
    if (operand == TSUM_MASK) return 1;
    return tsum_type_size(operand == TSUM_X ? source->type : formula->y_type);
}

/* Each copies only what it must, and then into `room`. */
const char *tsum_fetch_operand(const tsum_source *source, const tsum_formula *formula,
                               const tsum_tile *tile, int operand, const tsum_leaves *leaves,
                               tsum_fetch_room *room);
tsum_elements tsum_fetch(const tsum_source *source, const tsum_formula *formula,
                         const tsum_tile *tile, const tsum_leaves *leaves, tsum_fetch_room *room);

static inline bool tsum_is_long_integer(truesum_type type) {
    return tsum_is_integer(type) && tsum_type_size(type) == 8;
}

/* Whether the terms are made from doubles, in place of the elements as they are stored. */
static inline bool tsum_is_converted(const tsum_job *job) {
    const tsum_formula *formula = &job->formula;
    return formula->y_type != job->source.type ||
           (tsum_is_integer(job->source.type) && (formula->sign || formula->ratio));
}

/* Whether the terms are other than the elements that count, as they are stored. */
static inline bool tsum_is_altered(const tsum_job *job) {
    return tsum_is_converted(job) || job->formula.sign || job->formula.cross;
}

static inline bool tsum_may_convert_to_nan(const tsum_job *job) {
    return tsum_is_converted(job) &&
           (tsum_is_long_integer(job->source.type) || tsum_is_long_integer(job->formula.y_type));
}

/* Gives an integer its sign, as fetching did a float. Fails if one is no double, and makes it NaN.
 */
bool tsum_convert(tsum_elements *elements, int count, tsum_sign sign, const tsum_leaves *leaves,
                  tsum_fetch_room *room);

/* The terms of the job's first total, or of its second. */
static inline tsum_term_kind tsum_kind_of_total(const tsum_job *job, int total) {
    if (total == 0) return job->formula.is_summed ? TSUM_VALUE : job->source.kind;
    return job->source.kind == TSUM_PRODUCT ? TSUM_VALUE : TSUM_SQUARE;
}

/* Each of those terms is x, times y unless that is NULL. */
static inline tsum_elements tsum_factors_of_total(const tsum_job *job, int total,
                                                  tsum_elements elements) {
    tsum_term_kind kind = tsum_kind_of_total(job, total);
    if (total == 1 && kind == TSUM_VALUE) {
        elements.x = elements.y;
        elements.types[TSUM_X] = elements.types[TSUM_Y];
    }
    if (kind != TSUM_PRODUCT) elements.y = kind == TSUM_SQUARE ? elements.x : NULL;
    return elements;
}

/* Moves a tile to the other parts of complex factors, and returns the formula for their product. */
tsum_formula tsum_cross_over(const tsum_formula *formula, tsum_tile *tile);
