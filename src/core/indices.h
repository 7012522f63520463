/* Offsets and keys: their checks, and their part of a job. */
#pragma once

#include "core/validate.h"

/* Of a request by groups whose axis has been checked, counted from the first. */
static inline int tsum_keyed_axis(const tsum_request *request, int rank) {
    return *request->axes < 0 ? *request->axes + rank : *request->axes;
}

truesum_status tsum_check_offsets_view(const truesum_view *offsets);
truesum_status tsum_check_group_views(const tsum_request *request, tsum_finish finish);

/* These follow the plan, and leave it no outputs if there are no segments or groups. */
truesum_status tsum_describe_segments(const tsum_request *request, tsum_job *job);
truesum_status tsum_describe_groups(const tsum_request *request, tsum_job *job);

/* Names the first key in host memory that is out of range and not masked, if any is. It is slow:
 * a back end checks the keys as it reads them. */
truesum_status tsum_find_bad_key(const tsum_request *request);
