/* What becomes of one output's exact totals. */
#pragma once

#include "cpu/cut.h"

/* `totals` has one for each of the job's, and is used up. */
void tsum_finish_output(const tsum_job *job, tsum_total *totals, tsum_place place);

/* Records that a total of the job's expansion has so many parts. */
void tsum_need_parts(const tsum_job *job, int parts);

/* If so, the caller will start again with more room, and the rest of the job is in vain. */
static inline bool tsum_lacks_parts(const tsum_job *job) {
    return __atomic_load_n(job->expansion.needed, __ATOMIC_RELAXED) > job->expansion.parts;
}
