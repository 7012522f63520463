/* The back end's entry point. */
#include "cpu/cpu.h"
#include "cpu/walk.h"

void tsum_ask_caller(tsum_call *call) {
    tsum_float_mode own_mode = tsum_default_float_mode();
    tsum_restore_float_mode(call->callers_mode);
    if (tsum_watch_ask(call->watch) != TRUESUM_OK) call->status = TRUESUM_ERROR_CANCELLED;
    call->callers_mode = tsum_default_float_mode();
    tsum_restore_float_mode(own_mode);
}

truesum_status tsum_run_walk(const tsum_job *job, tsum_watch *watch,
                             void (*walk)(const tsum_walker *walker)) {
    tsum_call call = {watch, tsum_default_float_mode(), tsum_workspace_take(), TRUESUM_OK};
    tsum_walker walker = {job, tsum_cpu_leaves(), &call, call.callers_workspace, job->threads};
    tsum_forget_guesses(walker.workspace);
    walk(&walker);
    tsum_workspace_give_back(walker.workspace);
    tsum_restore_float_mode(call.callers_mode);
    return call.status;
}

static void sum_all(const tsum_walker *walker) {
    const tsum_job *job = walker->job;
    if (job->segments.offsets)
        tsum_sum_segments(walker);
    else if (job->groups.type)
        tsum_sum_by_keys(walker);
    else
        tsum_sum_outputs(walker, (tsum_place){{0}}, job->plan.terms);
}

truesum_status tsum_cpu_run(const tsum_job *job, tsum_watch *watch) {
    return tsum_run_walk(job, watch, sum_all);
}
