/* Cuts the positions along some axes into boxes of one shape: the inner axes whole, and a chunk of
 * the next. One list of offsets then serves every box, however many axes it spans. */
#pragma once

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

/* These cut a plan's kept axes, or the first `terms` positions of its summed ones, and list the
 * offsets in `room`. A box gets at most `limit` positions; they return how many it got. */
int tsum_cut_outputs(tsum_cut *cut, const tsum_plan *plan, bool has_run, int64_t limit,
                     tsum_offsets *room);
int tsum_cut_terms(tsum_cut *cut, const tsum_plan *plan, int64_t terms, bool has_run, int64_t limit,
                   tsum_offsets *room);

static inline tsum_box tsum_box_at(const tsum_cut *cut, int64_t index) {
    const tsum_axis *axis = &cut->axes[cut->axis];
    tsum_box box = {.width = 1};
    if (index >= cut->chunks) {
        tsum_locate(axis + 1, cut->rank - cut->axis - 1, index / cut->chunks, box.origin.at);
        index %= cut->chunks;
    }
    int64_t first = index * cut->chunk;
    for (int k = 0; k < TSUM_OPERANDS; k++) box.origin.at[k] += first * axis->stride[k];
    box.count = cut->inner * (int)tsum_min(cut->length - first, cut->chunk);
    if (cut->has_run) {
        box.width = cut->axis == 0 ? box.count : (int)cut->axes[0].size;
        box.count = cut->axis == 0 ? 1 : box.count / box.width;
    }
    return box;
}

/* Position `index` of a box. */
tsum_place tsum_place_in_box(const tsum_cut *cut, const tsum_box *box, int index);

static inline tsum_place tsum_add_places(tsum_place a, tsum_place b) {
    for (int k = 0; k < TSUM_OPERANDS; k++) a.at[k] += b.at[k];
    return a;
}

/* Some positions along the one summed axis, in any order: the bits of each entry under `mask`. */
typedef struct {
    const uint64_t *entries;
    uint64_t mask;
} tsum_picks;

static inline void tsum_list_picks(int64_t *offsets, tsum_picks picks, int count, int64_t stride) {
    for (int i = 0; i < count; i++) offsets[i] = (int64_t)(picks.entries[i] & picks.mask) * stride;
}
