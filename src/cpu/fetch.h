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
} tsum_elements;

/* A copy may write a vector past its end. */
typedef struct {
    TSUM_ALIGNED char gathered[TSUM_INPUTS][TSUM_MAX_FETCH * sizeof(double) + TSUM_CACHE_LINE];
    char selected[2][TSUM_MAX_FETCH * sizeof(double)];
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

/* Each copies only what it must, and then into `room`. */
const char *tsum_fetch_operand(const tsum_source *source, const tsum_tile *tile, int operand,
                               const tsum_leaves *leaves, tsum_fetch_room *room);
tsum_elements tsum_fetch(const tsum_source *source, const tsum_tile *tile,
                         const tsum_leaves *leaves, tsum_fetch_room *room);
