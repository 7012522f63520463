/* The panel walk: many outputs at once, each in an interval of doubles that holds its total. */
#pragma once

#include "cpu/walk.h"

enum { TSUM_TILE_BYTES = 1 << 16 }; /* of a tile that is read in place */

/* How a job's outputs are cut into panels, and their terms into boxes. A panel and a box of terms
 * make a tile. */
typedef struct {
    tsum_cut outputs; /* has the run if vectors go across the outputs */
    tsum_cut terms;
    int folds; /* a run of few outputs fills its vectors with this many successive terms of each */
    const int *lengths; /* NULL, or for each output the terms that it has, in one run */
} tsum_panels;

/* Whether the walk takes the job. */
bool tsum_fits_panels(const tsum_job *job);

/* The cheapest that is likely to settle the outputs. */
tsum_arithmetic tsum_first_arithmetic(const tsum_job *job);

void tsum_plan_panels(tsum_panels *panels, const tsum_walker *walker, int64_t terms,
                      bool by_columns);

/* Sums one box of outputs, and exactly any that its interval does not settle. `next` is where the
 * following box starts, which is prefetched. */
void tsum_sum_panel(const tsum_walker *walker, const tsum_panels *panels, const tsum_box *outputs,
                    tsum_place next);

/* ---- tiles.c ---- */

/* Whether each output needs a count of its own, of the terms that a filter keeps. */
static inline bool tsum_counts_terms(const tsum_job *job) {
    return tsum_is_filtered(&job->source) &&
           (job->finish.kind == TSUM_DIVIDE || tsum_finish_is_acc(job->finish));
}

/* If not, a tile may have at most TSUM_MAX_FETCH elements. */
bool tsum_is_added_in_place(const tsum_source *source, const int64_t *stride,
                            tsum_arithmetic arithmetic);

/* Needs rounding upward. */
void tsum_add_tile(const tsum_walker *walker, tsum_lanes *lanes, const tsum_tile *tile,
                   const tsum_addition *how);
