/* Cuts the positions along some axes into boxes of one shape: the inner axes whole, and a chunk of
 * the next. One list of offsets then serves every box, however many axes it spans. */
#ifndef TSUM_CPU_CUT_H
#define TSUM_CPU_CUT_H

#include "core/plan.h"
#include "cpu/leaves.h"

/* A place in each operand, in bytes. */
typedef struct {
    int64_t at[TSUM_OPERANDS];
} tsum_place;

typedef struct {
    int64_t of[TSUM_OPERANDS][TSUM_PANEL];
} tsum_offsets;

typedef struct {
    const tsum_axis *axes;
    int rank;
    int64_t positions; /* a segment has fewer than its one axis */
    bool has_run;      /* the innermost axis is read by vectors, so it is left out of the list */
    tsum_offsets *offsets;

    /* Set by tsum_make_cut. */
    int axis;       /* the one that is cut */
    int64_t length; /* of that axis */
    int chunk;
    int64_t chunks;
    int inner; /* the positions along the axes inside it */
    int64_t boxes;
} tsum_cut;

/* `count` runs of `width` positions. Each starts at the origin plus an offset from the list. */
typedef struct {
    tsum_place origin;
    int width;
    int count;
} tsum_box;

/* A box gets at most `limit` positions. Returns how many it got. */
int tsum_make_cut(tsum_cut *cut, int64_t limit);

tsum_box tsum_box_at(const tsum_cut *cut, int64_t index);

/* Position `index` of a box. */
tsum_place tsum_place_in_box(const tsum_cut *cut, const tsum_box *box, int index);

static inline tsum_place tsum_add_places(tsum_place a, tsum_place b) {
    for (int k = 0; k < TSUM_OPERANDS; k++) a.at[k] += b.at[k];
    return a;
}

#endif
