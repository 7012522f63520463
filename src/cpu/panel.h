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

/* Whether an expansion would use cascades if it had three parts. They run across the outputs. */
static inline bool tsum_suits_cascades(const tsum_job *job) {
    return job->expansion.parts && !job->groups.type && job->plan.kept[0].size >= TSUM_MAX_LANES;
}

static inline bool tsum_are_many(int left, int count) {
    enum { RETRY_SHARE = 16 }; /* summing one output exactly costs about this many of a panel's */
    return left > 1 + count / RETRY_SHARE;
}

/* Whether to try head and tail, when `left` of `count` outputs are unsettled. */
static inline bool tsum_should_retry(tsum_arithmetic tried, int left, int count) {
    return tried == TSUM_TAIL_ALONE && tsum_are_many(left, count);
}

void tsum_plan_panels(tsum_panels *panels, const tsum_walker *walker, int64_t terms,
                      bool by_columns);

/* Sums one box of outputs, and exactly any that its interval does not settle. `next` is where the
 * following box starts, which is prefetched. */
void tsum_sum_panel(const tsum_walker *walker, const tsum_panels *panels, const tsum_box *outputs,
                    tsum_place next);

/* ---- lanes.c ---- */

void tsum_clear_lanes(tsum_lanes *lanes, int first, int count);

/* Adds the workspace's share to `lanes`, as leaves.merge does. Needs rounding upward. */
void tsum_merge_share(const tsum_walker *walker, tsum_lanes *lanes, int groups, int folds,
                      int width, tsum_arithmetic arithmetic, bool with_counts);

/* Whether a lane with a head holds its total exactly. Only then can it go to an accumulator. */
bool tsum_lane_is_exact(const tsum_lanes *lanes, int lane);
void tsum_finish_accumulator(const tsum_job *job, const tsum_lanes *lanes, int lane, int64_t count,
                             char *out);

/* ---- tiles.c ---- */

/* Whether a result depends on how many terms it has. One with a start does, if it has none. */
static inline bool tsum_needs_count(const tsum_job *job) {
    if (job->expansion.parts) return job->expansion.counts != NULL;
    return job->finish.kind == TSUM_DIVIDE || tsum_finish_is_acc(job->finish) ||
           job->formula.ratio == TSUM_VARIANCE ||
           (job->groups.start && job->finish.kind == TSUM_ROUND);
}

/* Whether each output needs a count of its own, of the terms that a filter keeps. */
static inline bool tsum_counts_terms(const tsum_job *job) {
    return tsum_is_filtered(&job->source) && tsum_needs_count(job);
}

/* If not, a tile may have at most TSUM_MAX_FETCH elements. */
bool tsum_is_added_in_place(const tsum_job *job, const int64_t *stride, tsum_arithmetic arithmetic);

/* Adds to one set of lanes for each of the job's totals. Needs rounding upward. */
void tsum_add_tile(const tsum_walker *walker, tsum_lanes *lanes, const tsum_tile *tile,
                   const tsum_addition *how);
