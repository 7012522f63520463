/* From a scan and a card to its kernels and their geometry. Pure functions, which need no GPU. */
#pragma once

#include "cuda/device/scan.h"
#include "cuda/select.h"

typedef struct {
    tsum_scan_layout layout;
    tsum_grid grid;
    size_t total_bytes; /* for the totals of chunks */
} tsum_scan_tier;

typedef struct {
    truesum_type type; /* that of the kernels, as TSUM_SCANS has it */
    bool is_regular;
    int skew_mask;
    tsum_range digits;
    tsum_scan_tier fast;
    tsum_scan_tier exact; /* has no blocks if the sums wrap */
} tsum_scan_selection;

tsum_scan_selection tsum_select_scan(const tsum_card *card, const tsum_scan_job *scan);
