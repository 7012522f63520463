/* From the arguments of a scan to its job, or to an error that names the fault. */
#pragma once

#include "core/validate.h"

/* The request has one axis, or none to flatten x. The plan may have no outputs or no terms. */
truesum_status tsum_make_scan_job(const tsum_request *request, tsum_scan_job *scan);
