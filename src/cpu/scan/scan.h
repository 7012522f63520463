/* Prefix sums. choose.c deals the scans out in batches, and sweep.c runs a batch's lanes side by
 * side, on the terms that terms.c reads. What their estimates leave open goes to settle.c. */
#pragma once

#include <stdlib.h>

#include "core/scan.h"
#include "cpu/walk.h"

/* A prefix takes about as long as summing this many bytes. */
enum { TSUM_BYTES_PER_PREFIX = 16 };

/* Lanes that each scan `length` terms. They are `count` runs of `width` neighbouring scans, or
 * else `count` successive chunks of one scan. */
typedef struct {
    tsum_box box;                          /* its origin is the first scan's first term */
    const int64_t *offsets[TSUM_OPERANDS]; /* of each run or chunk; of a chunk, only if the scan
                                            * has one axis, or the operand is the output */
    int64_t scan;                          /* the first lane's, among the plan's outputs */
    int64_t first;                         /* the first lane's first position */
    int64_t length;
    bool in_chunks;
    bool in_columns;         /* vectors are read across the scans, and not along them */
    const tsum_total *bases; /* what comes before each lane, or NULL for the scans' starts */
} tsum_batch;

/* A scan's walker points to the job's first member. */
static inline const tsum_scan_job *tsum_scan_job_of(const tsum_walker *walker) {
    return (const tsum_scan_job *)walker->job;
}

static inline int tsum_lanes_of(const tsum_batch *batch) {
    return batch->box.count * batch->box.width;
}

/* Whether results are best stored along each scan, even if its terms are read across the scans. */
static inline bool tsum_has_rows_of_results(const tsum_plan *plan) {
    return plan->terms >= TSUM_MAX_LANES &&
           llabs(plan->summed[0].stride[TSUM_OUT]) < llabs(plan->kept[0].stride[TSUM_OUT]);
}

/* Writes all of a batch's results. `*wariness` is how many more tiles get thorough estimates. */
void tsum_sweep(const tsum_walker *walker, const tsum_batch *batch, int *wariness);

/* Steps `step` onward of each lane: step after step in columns, and otherwise lane after lane. */
const char *tsum_fetch_steps(const tsum_walker *walker, const tsum_batch *batch, int64_t step,
                             int steps);

/* Terms `step` onward of each lane's float64 start, as a tile's `high` would hold them. */
const char *tsum_fetch_start(const tsum_walker *walker, const tsum_batch *batch, int64_t step,
                             int steps);

/* Sets the total to that of a scan's start. */
void tsum_total_start(const tsum_walker *walker, tsum_total *total, int64_t scan);

/* Adds a scan's terms at some positions, exactly. */
void tsum_add_positions(const tsum_walker *walker, tsum_total *total, int64_t scan,
                        tsum_range positions);

/* Marks the lanes' exact totals as not begun. */
void tsum_forget_exact_lanes(const tsum_walker *walker, const tsum_batch *batch);

/* Gives each lane the estimate of what comes before `step`, which is 0 if the results wrap. */
void tsum_seed_estimates(const tsum_walker *walker, const tsum_batch *batch, int64_t step);

/* Gives exact results for the tile that begins at `step`. If it is estimated, only lanes with an
 * uncertain result get them, and their estimates are renewed. Returns how many lanes got them. */
int tsum_settle_exactly(const tsum_walker *walker, const tsum_batch *batch,
                        const tsum_scan_tile *tile, int64_t step, bool is_estimated);
