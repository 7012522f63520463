/* What scans pass to the leaves, and keep in a thread's workspace. */
#pragma once

#include "cpu/leaves.h"
#include "cpu/scan/running.h"

enum {
    TSUM_SCAN_LANES = 128, /* the most scans that run side by side */
    TSUM_SCAN_TILE = 1024, /* the most terms that are scanned at once */
    TSUM_SCAN_PARTS = 3    /* the most doubles that hold a running total */
};
static_assert((int)TSUM_SCAN_TILE <= TSUM_BLOCK, "a tile must fit a fetch and an exact add");

/* A lane's running total lies within twice its slack of the sum of its parts. One that
 * wraps is an integer, in the bits of the first part. */
typedef struct {
    TSUM_ALIGNED double parts[TSUM_SCAN_PARTS][TSUM_SCAN_LANES];
    double slack[TSUM_SCAN_LANES];
    double special[TSUM_SCAN_LANES]; /* the sum of the terms that are not finite */
} tsum_estimates;

/* Where a later tile lies in x or in the output. It affects only speed. */
typedef struct {
    uintptr_t first;
    uintptr_t lane_stride;
    uintptr_t step_stride;
} tsum_tile_ahead;

/* Term s of lane i is element s * lanes + i of `high`, plus that of `low` unless it is NULL. They
 * are doubles, or 64-bit integers if the results wrap. */
struct tsum_scan_tile {
    const char *high;
    const char *low;
    int lanes;
    int steps;
    tsum_finish finish;
    tsum_estimates *estimates;
    tsum_tile_ahead ahead[2];
    bool fresh;    /* the estimates hold nothing yet */
    bool thorough; /* use all the parts, and not just as many as ordinary data needs */
};

/* A lane's exact total, which is brought up to date only when its estimate fails. */
typedef struct {
    tsum_running running;
    int64_t steps;     /* how many of the batch's it includes; -1 if it is not even begun */
    int64_t next_seed; /* the step from which it is worth making a new estimate */
} tsum_exact_lane;

typedef struct {
    tsum_estimates estimates;
    /* These lie as a tsum_scan_tile does. The leaves may write a vector past the last result. */
    uint64_t results[TSUM_SCAN_TILE + TSUM_MAX_LANES];
    uint64_t high[TSUM_SCAN_TILE];
    uint64_t low[TSUM_SCAN_TILE];
    /* The runs of a tile: their offsets, and their widths if those differ. */
    int64_t runs[TSUM_OPERANDS][TSUM_SCAN_TILE];
    int widths[TSUM_SCAN_TILE];
    tsum_exact_lane exact[TSUM_SCAN_LANES];
} tsum_scan_room;
