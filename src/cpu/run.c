/* The back end's entry point. */
#include "cpu/cpu.h"
#include "cpu/float_mode.h"
#include "cpu/walk.h"

void tsum_cpu_run(const tsum_job *job) {
    tsum_float_mode callers_mode = tsum_default_float_mode();
    tsum_walker walker =
        tsum_start_walker(job, tsum_cpu_leaves(), tsum_workspace_take(), job->threads);
    if (job->segments.offsets)
        tsum_sum_segments(&walker);
    else
        tsum_sum_outputs(&walker, (tsum_place){{0}}, job->plan.terms);
    tsum_workspace_give_back(walker.workspace);
    tsum_restore_float_mode(callers_mode);
}
