/* One thread's scratch memory. It is too large for a caller's stack, and needs no clearing. */
#pragma once

#include "cpu/backoff.h"
#include "cpu/cut.h"
#include "cpu/fetch.h"
#include "cpu/scan/room.h"

/* The most outputs that are summed exactly together: a few cache lines of columns. */
enum { TSUM_GROUP = 64 };

enum { TSUM_STAGED_TERMS = 512 }; /* of each output */

typedef struct {
    int64_t begin;
    int64_t end;
} tsum_range;

typedef struct {
    /* For adding a share of the terms. */
    tsum_fetch_room fetched;
    tsum_parts parts;
    char staged[TSUM_INPUTS][TSUM_GROUP * (TSUM_STAGED_TERMS * sizeof(double) + TSUM_CACHE_LINE)];
    int64_t copied_groups[TSUM_PANEL];
    int64_t copied_runs[TSUM_PANEL];
    tsum_lanes share_lanes[2]; /* for each of an output's totals */
    tsum_bins bins;
    tsum_span guesses[2][2]; /* for each total, and each part of its terms */
    tsum_total share_totals[2 * TSUM_GROUP];
    tsum_offsets picked; /* of terms that a sort has listed */
    uint64_t keys[TSUM_PANEL];
    int columns[TSUM_PANEL]; /* each term's cell, in the row of group 0 */

    /* For the outputs that this thread will finish. Other threads may read the offsets, and merge
     * their shares into the lanes and totals. */
    tsum_offsets outputs;
    tsum_offsets segments;
    tsum_offsets panel_terms;
    tsum_offsets exact_terms;
    tsum_lanes lanes[2];
    tsum_backoff backoffs[TSUM_ARITHMETICS]; /* of panels, in each arithmetic */
    tsum_backoff scan_backoff;               /* of thorough estimates */
    uint64_t results[TSUM_PANEL];
    tsum_total totals[2 * TSUM_GROUP];
    int64_t batch_keys[TSUM_PANEL];
    tsum_range batch_spans[TSUM_PANEL]; /* of each group's sorted terms */
    int unsettled[TSUM_PANEL];          /* lanes */

    union {
        tsum_scan_room scan;
        tsum_cascade cascades[2];
    };
} tsum_workspace;

/* Cannot fail: with no memory left, it waits for the one that is static. */
tsum_workspace *tsum_workspace_take(void);
void tsum_workspace_give_back(tsum_workspace *workspace);
