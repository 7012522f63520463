/* Launches a scan: the fast tier, and then the exact one. */
#include "cuda/runtime/loan.h"
#include "cuda/select_scan.h"
#include "cuda/walks/walks.h"

#define FAST(name, type, takes_any) TSUM_KERNEL_NAME(scan, name, type, takes_any)
#define EXACT(name, type, takes_any) TSUM_KERNEL_NAME(exact_scan, name, type, takes_any)
#define STAGED(name, type, kind) TSUM_KERNEL_NAME(scan_staged, name, type, kind)
#define LINES(name, type, kind) TSUM_KERNEL_NAME(scan_lines, name, type, kind)
static tsum_kernel_names staged_kernels = {TSUM_FLOAT_VALUES(STAGED)};
static tsum_kernel_names lines_kernels = {TSUM_FLOAT_VALUES(LINES)};
static const char *const fast_kernels[2][TSUM_TYPE_END] = {TSUM_SCANS(FAST)};
static const char *const exact_kernels[2][TSUM_TYPE_END] = {TSUM_ROUNDED_SCANS(EXACT)};

static tsum_kernel choose_fast_kernel(const tsum_scan_selection *selection) {
    if (selection->walk == TSUM_SCAN_STAGES)
        return (tsum_kernel){tsum_image_scan_staged, staged_kernels[TSUM_VALUE][selection->type]};
    if (selection->walk == TSUM_SCAN_LINES)
        return (tsum_kernel){tsum_image_scan_lines, lines_kernels[TSUM_VALUE][selection->type]};
    return (tsum_kernel){tsum_image_scan, fast_kernels[selection->takes_any][selection->type]};
}

/* A loan holds the two tiers' tickets in one word, their slots, and then the digits. */
static size_t cleared_bytes(const tsum_scan_selection *selection) {
    return (size_t)(1 + selection->fast.slots + selection->exact.slots) * sizeof(uint64_t);
}

static truesum_status queue_tiers(const tsum_call *call, const tsum_scan_selection *selection,
                                  uint64_t *loan, tsum_scan_params *params) {
    tsum_kernel fast = choose_fast_kernel(selection);
    tsum_kernel exact = {tsum_image_scan_exact,
                         exact_kernels[selection->takes_any][selection->type]};
    tsum_scan_relay *relay = &params->relay;
    if (loan) {
        TSUM_TRY(TSUM_CU(cuMemsetD8Async, loan, 0, cleared_bytes(selection), call->stream));
        *relay = (tsum_scan_relay){(unsigned *)loan, loan + 1, NULL};
    }
    params->layout = selection->fast.layout;
    if (!exact.name) return tsum_launch(call, fast, selection->fast.grid, params);

    tsum_scratch scratch;
    TSUM_TRY(tsum_scratch_acquire(call, sizeof *params->marks, &scratch));
    params->marks = scratch.memory;
    truesum_status status = tsum_launch(call, fast, selection->fast.grid, params);
    params->layout = selection->exact.layout;
    if (loan) {
        relay->tickets++;
        relay->slots += selection->fast.slots;
        relay->digits = relay->slots + selection->exact.slots;
    }
    if (status == TRUESUM_OK)
        status = tsum_launch_later_pass(call, exact, selection->exact.grid, params);
    return tsum_scratch_release(call, &scratch, status);
}

static truesum_status resolve_and_run(const tsum_call *call, tsum_scan_job *scan) {
    tsum_job *job = &scan->job;
    TSUM_TRY(tsum_resolve_inputs(call, job));
    TSUM_TRY(tsum_resolve_pointer(call, &job->out, "out"));
    if (scan->start.count) TSUM_TRY(tsum_resolve_pointer(call, &scan->start.data, "start"));
    tsum_scan_selection selection = tsum_select_scan(&call->context->card, scan);
    tsum_scan_params params = {.is_regular = selection.is_regular,
                               .is_plain = selection.is_plain,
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

    if (selection.fast.slots == 0) return queue_tiers(call, &selection, NULL, &params);
    size_t bytes = cleared_bytes(&selection) + (size_t)selection.relayed_digits * sizeof(uint64_t);
    void *loan;
    TSUM_TRY(tsum_borrow(call, bytes, &loan));
    return tsum_give_back(call, loan, queue_tiers(call, &selection, loan, &params));
}

truesum_status tsum_cuda_scan(tsum_scan_job *scan, tsum_queue queue) {
    tsum_call call;
    TSUM_TRY(tsum_call_begin(queue, &call));
    return tsum_call_end(&call, resolve_and_run(&call, scan));
}
