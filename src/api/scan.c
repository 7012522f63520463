/* Prefix sums: validate, plan, and run where the data is. */
#include "core/scan.h"

#include "core/error.h"
#include "core/formula.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"

static truesum_status run_scan(const tsum_request *request) {
    tsum_scan_job scan;
    TSUM_TRY(tsum_make_scan_job(request, &scan));
    if (scan.job.plan.outputs == 0 || scan.job.plan.terms == 0) return TRUESUM_OK;
    if (request->out->device == TRUESUM_CUDA)
        return tsum_cuda_scan(&scan,
                              (tsum_queue){request->out->device_index, request->options.stream});
    return tsum_cpu_scan(&scan, &(tsum_watch){.options = &request->options});
}

truesum_status truesum_scan(truesum_op op, const truesum_view *x, const int *axis,
                            const truesum_view *start, const truesum_view *out,
                            const truesum_options *options) {
    tsum_request request = {
        .op = op, .x = x, .start = start, .out = out, .axes = axis, .axis_count = axis != NULL};
    TSUM_TRY(tsum_read_options(options, &request.options));
    TSUM_TRY(run_scan(&request));
    if (!tsum_goes_by_parts(&request)) return TRUESUM_OK;
    request.is_imaginary = true;
    return run_scan(&request);
}
