/* Launches a scan: the fast tier, and then the exact one. */
#include "cuda/runtime/loan.h"
#include "cuda/select_scan.h"
#include "cuda/walks/walks.h"

#define FAST(name, type, kind) TSUM_KERNEL_NAME(scan, name, type, kind)
#define EXACT(name, type, kind) TSUM_KERNEL_NAME(exact_scan, name, type, kind)
static tsum_kernel_names fast_kernels = {TSUM_SCANS(FAST)};
static tsum_kernel_names exact_kernels = {TSUM_ROUNDED_SCANS(EXACT)};

static truesum_status queue_tier(const tsum_call *call, tsum_kernel kernel,
                                 const tsum_scan_tier *tier, bool is_first,
                                 tsum_scan_params *params) {
    params->layout = tier->layout;
    if (tier->layout.chunks > 1) {
        params->finds_totals = true;
        TSUM_TRY(
            (is_first ? tsum_launch : tsum_launch_later_pass)(call, kernel, tier->grid, params));
        is_first = false;
    }
    params->finds_totals = false;
    return (is_first ? tsum_launch : tsum_launch_later_pass)(call, kernel, tier->grid, params);
}

static truesum_status queue_tiers(const tsum_call *call, const tsum_scan_selection *selection,
                                  tsum_scan_params *params) {
    tsum_kernel fast = {tsum_image_scan, fast_kernels[TSUM_VALUE][selection->type]};
    tsum_kernel exact = {tsum_image_scan_exact, exact_kernels[TSUM_VALUE][selection->type]};
    if (!exact.name) return queue_tier(call, fast, &selection->fast, true, params);
    tsum_scratch scratch;
    TSUM_TRY(tsum_scratch_acquire(call, sizeof *params->marks, &scratch));
    params->marks = scratch.memory;
    truesum_status status = queue_tier(call, fast, &selection->fast, true, params);
    if (status == TRUESUM_OK) status = queue_tier(call, exact, &selection->exact, false, params);
    return tsum_scratch_release(call, &scratch, status);
}

static truesum_status resolve_and_run(const tsum_call *call, tsum_scan_job *scan) {
    tsum_job *job = &scan->job;
    TSUM_TRY(tsum_resolve_inputs(call, job));
    TSUM_TRY(tsum_resolve_pointer(call, &job->out, "out"));
    if (scan->start.count) TSUM_TRY(tsum_resolve_pointer(call, &scan->start.data, "start"));
    tsum_scan_selection selection = tsum_select_scan(&call->context->card, scan);
    tsum_scan_params params = {.is_regular = selection.is_regular,
                               .skew_mask = selection.skew_mask,
                               .digits = selection.digits,
                               .source = job->source,
                               .other_part = job->formula.other_part[TSUM_X],
                               .finish = job->finish,
                               .out = job->out,
                               .start = scan->start};
    TSUM_TRY(tsum_copy_plan(&job->plan, &params.plan));
    for (int a = 0; a < job->plan.kept_rank; a++)
        params.plan.axes[a].stride[TSUM_Y] = job->plan.group_strides[a].start;

    size_t bytes =
        (size_t)tsum_max((int64_t)selection.fast.total_bytes, (int64_t)selection.exact.total_bytes);
    if (bytes == 0) return queue_tiers(call, &selection, &params);
    TSUM_TRY(tsum_borrow(call, bytes, &params.totals));
    return tsum_give_back(call, params.totals, queue_tiers(call, &selection, &params));
}

truesum_status tsum_cuda_scan(tsum_scan_job *scan, tsum_queue queue) {
    tsum_call call;
    TSUM_TRY(tsum_call_begin(queue, &call));
    return tsum_call_end(&call, resolve_and_run(&call, scan));
}
