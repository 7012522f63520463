/* From a scan and a card to its kernels and their geometry. Pure functions, which need no GPU. */
#pragma once

#include "cuda/device/scan.h"
#include "cuda/select.h"

typedef struct {
    tsum_scan_layout layout;
    tsum_grid grid;
    int64_t slots; /* of its relay */
} tsum_scan_tier;

/* The fast tier's kernel. The last two take only floats that keep their type. */
typedef enum { TSUM_SCAN_STRIPS, TSUM_SCAN_STAGES, TSUM_SCAN_LINES } tsum_scan_walk;

typedef struct {
    tsum_scan_walk walk;
    truesum_type type; /* these two name the kernels, as in TSUM_SCANS */
    bool takes_any;
    bool is_regular;
    bool is_plain;
    int skew_mask;
    tsum_range digits;
    tsum_scan_tier fast;
    tsum_scan_tier exact; /* has no blocks if the sums wrap */
    int64_t relayed_digits;
} tsum_scan_selection;

tsum_scan_selection tsum_select_scan(const tsum_card *card, const tsum_scan_job *scan);
