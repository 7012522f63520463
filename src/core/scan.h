/* From the arguments of a scan to its job, or to an error that names the fault. */
#pragma once

#include "core/validate.h"

/* The terms that come before x's. */
typedef struct {
    const char *data;  /* includes the plan's origin */
    truesum_type type; /* float64 or TRUESUM_ACC */
    int64_t count;     /* for each scan; 0 if there is no start */
    int64_t stride;
} tsum_scan_prelude;

/* Each of the plan's outputs is a whole scan. The summed axes keep their order and direction, and
 * only a flattened x has several; the results then lie at the innermost one's stride throughout. */
typedef struct {
    tsum_job job;
    tsum_scan_prelude start;
} tsum_scan_job;

/* The request has one axis, or none to flatten x. The plan may have no outputs or no terms. */
truesum_status tsum_make_scan_job(const tsum_request *request, tsum_scan_job *scan);
