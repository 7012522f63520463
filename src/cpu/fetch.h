/* From any strides, byte order and mask to the dense elements that the leaves read. */
#ifndef TSUM_CPU_FETCH_H
#define TSUM_CPU_FETCH_H

#include "core/job.h"
#include "cpu/leaves.h"

enum { TSUM_INPUTS = TSUM_OUT }; /* the operands that are read come first */

/* A place in each operand, in bytes. */
typedef struct {
    int64_t at[TSUM_OPERANDS];
} tsum_place;

typedef struct {
    int64_t of[TSUM_OPERANDS][TSUM_PANEL];
} tsum_offsets;

/* A series of places: start + list[i], or start + i * stride for an operand that has no list. */
typedef struct {
    int count;
    tsum_place start;
    int64_t stride[TSUM_OPERANDS];
    const int64_t *list[TSUM_OPERANDS];
} tsum_line;

static inline int64_t tsum_line_offset(const tsum_line *line, int operand, int index) {
    const int64_t *list = line->list[operand];
    return line->start.at[operand] + (list ? list[index] : index * line->stride[operand]);
}

static inline tsum_place tsum_line_place(const tsum_line *line, int index) {
    tsum_place place;
    for (int k = 0; k < TSUM_OPERANDS; k++) place.at[k] = tsum_line_offset(line, k, index);
    return place;
}

/* Makes a line of between 1 and `limit` positions along the axes, from position `first`. */
void tsum_trace_line(tsum_line *line, const tsum_axis *axes, int rank, tsum_place origin,
                     int64_t first, int limit, tsum_offsets *room);

/* A line, repeated at `rows` steps along an axis. Unless it is read in place, it has at most
 * TSUM_BLOCK elements. */
typedef struct {
    const tsum_line *line;
    int rows;
    const int64_t *step; /* for each operand */
    const int *heights;  /* NULL, or the rows that each column has; it is padded with zeros */
} tsum_patch;

/* Dense rows of elements, in which those that do not count are 0. */
typedef struct {
    const char *x;
    const char *y;       /* NULL for values, and x for squares */
    const uint8_t *keep; /* NULL if all count, or else 0 or 1 for each; 1 for padding */
    int kept;
} tsum_elements;

typedef struct {
    TSUM_ALIGNED char gathered[TSUM_INPUTS][TSUM_BLOCK * sizeof(double)];
    char selected[2][TSUM_BLOCK * sizeof(double)];
    uint8_t keep[TSUM_BLOCK];
} tsum_fetch_room;

/* Whether floats at these strides are the terms, just as they lie. */
static inline bool tsum_is_read_in_place(const tsum_source *source, const int64_t *stride) {
    return tsum_is_float(source->type) && source->kind == TSUM_VALUE && !source->mask &&
           !source->skip_nan && !source->x_swapped &&
           stride[TSUM_X] == tsum_type_size(source->type);
}

/* Copies only what it must, and then into `room`. */
tsum_elements tsum_fetch(const tsum_source *source, const tsum_patch *grid,
                         const tsum_leaves *leaves, tsum_fetch_room *room);

#endif
