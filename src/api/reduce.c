/* The public reductions: validate, plan, and run on one back end. */
#include <math.h>

#include "api/private.h"
#include "core/acc.h"
#include "core/formula.h"
#include "core/indices.h"

const char *truesum_version(void) { return TRUESUM_VERSION; }

static tsum_queue queue_for(const truesum_view *view, const tsum_request *request) {
    return (tsum_queue){view->device_index, request->options.stream};
}

static truesum_status deliver_to_host(const truesum_acc *total, const tsum_request *request) {
    truesum_acc *out = (truesum_acc *)request->out->data;
    if (request->options.flags & TRUESUM_ACCUMULATE) return truesum_acc_merge(out, total);
    TSUM_TRY(tsum_acc_check(total));
    *out = *total;
    return TRUESUM_OK;
}

static truesum_status run_on_cpu(const tsum_request *request, const tsum_job *job) {
    truesum_status status = tsum_cpu_run(job, &(tsum_watch){.options = &request->options});
    if (status != TRUESUM_ERROR_VALUE) return status;
    TSUM_TRY(tsum_find_bad_key(request));
    return tsum_fail(TRUESUM_ERROR_VALUE, "the keys changed during the call");
}

/* Goes by way of a copy, so that a failure or an overflowing count leaves out as it was. */
static truesum_status run_into_host_acc(const tsum_request *request, tsum_job *job) {
    truesum_acc total;
    if (request->x->device == TRUESUM_CPU) {
        job->out = (char *)&total;
        job->finish.kind = TSUM_STORE_ACC;
        truesum_status status = run_on_cpu(request, job);
        job->out = NULL;
        TSUM_TRY(status);
    } else {
        TSUM_TRY(tsum_cuda_fetch_list(request, 1, &total, queue_for(request->x, request)));
    }
    return deliver_to_host(&total, request);
}

static truesum_status run_job(const tsum_request *request, tsum_job *job) {
    const truesum_view *out = request->out;
    if (job->plan.outputs == 0) return TRUESUM_OK;
    if (out->device == TRUESUM_CUDA) return tsum_cuda_run(job, queue_for(out, request));
    if (out->type == TRUESUM_ACC && tsum_view_count(out) == 1 && !request->expansion)
        return run_into_host_acc(request, job);
    return run_on_cpu(request, job);
}

truesum_status tsum_run_request(tsum_request *request, const truesum_options *options) {
    tsum_job job;
    TSUM_TRY(tsum_read_options(options, &request->options));
    TSUM_TRY(tsum_make_job(request, &job));
    TSUM_TRY(run_job(request, &job));
    if (!tsum_goes_by_parts(request)) return TRUESUM_OK;
    request->is_imaginary = true;
    TSUM_TRY(tsum_make_job(request, &job));
    return run_job(request, &job);
}

truesum_status truesum_reduce(truesum_op op, const truesum_view *x, const truesum_view *y,
                              const int *axes, int axis_count, const truesum_view *out,
                              const truesum_options *options) {
    tsum_request request = {
        .op = op, .x = x, .y = y, .out = out, .axes = axes, .axis_count = axis_count};
    return tsum_run_request(&request, options);
}

truesum_status truesum_reduce_segments(truesum_op op, const truesum_view *x, const truesum_view *y,
                                       const truesum_view *offsets, const truesum_view *out,
                                       const truesum_options *options) {
    static const int first_axis = 0;
    if (!offsets) return tsum_fail(TRUESUM_ERROR_VALUE, "offsets is a null pointer");
    tsum_request request = {.op = op,
                            .x = x,
                            .y = y,
                            .offsets = offsets,
                            .out = out,
                            .axes = &first_axis,
                            .axis_count = 1};
    return tsum_run_request(&request, options);
}

truesum_status truesum_reduce_groups(truesum_op op, const truesum_view *x, const truesum_view *y,
                                     const truesum_view *keys, int axis, const truesum_view *start,
                                     const truesum_view *out, const truesum_options *options) {
    if (!keys) return tsum_fail(TRUESUM_ERROR_VALUE, "keys is a null pointer");
    tsum_request request = {.op = op,
                            .x = x,
                            .y = y,
                            .keys = keys,
                            .start = start,
                            .out = out,
                            .axes = &axis,
                            .axis_count = 1};
    return tsum_run_request(&request, options);
}

/* An empty array stands in, so that the other arguments are checked as ever. */
static truesum_status check_empty_list(tsum_request list) {
    static const int64_t length = 0;
    truesum_view empty = {
        NULL, TRUESUM_F32, 1, &length, NULL, list.out->device, list.out->device_index, 0};
    const tsum_operation *operation = tsum_describe_operation(list.op);
    tsum_job job;
    list.x = &empty;
    list.y = operation && operation->term == TSUM_PRODUCT ? &empty : NULL;
    return tsum_make_job(&list, &job);
}

/* Each array is checked later, as its job is made. */
static truesum_status check_list(const tsum_request *list, size_t count) {
    enum { LAST_DEFAULT_STREAM = 2 };
    TSUM_TRY(tsum_view_check(list->out, "out"));
    if (list->out->type != TRUESUM_ACC || list->out->ndim != 0 ||
        !tsum_view_is_aligned(list->out, sizeof(int64_t)))
        return tsum_fail(TRUESUM_ERROR_TYPE, "the output of a list is one aligned accumulator");
    if (list->options.mask) return tsum_fail(TRUESUM_ERROR_VALUE, "a list takes no mask");
    if (count == 0) return check_empty_list(*list);
    if (!list->x) return tsum_fail(TRUESUM_ERROR_VALUE, "x is a null pointer");
    /* Only the default streams exist on every GPU. */
    if ((uintptr_t)list->options.stream <= LAST_DEFAULT_STREAM) return TRUESUM_OK;
    const truesum_view *on_gpu = NULL;
    for (size_t i = 0; i < count; i++) {
        if (list->x[i].device != TRUESUM_CUDA) continue;
        if (!on_gpu) on_gpu = &list->x[i];
        TSUM_TRY(tsum_view_check_same_device(&list->x[i], "an array", on_gpu, "the stream"));
    }
    return TRUESUM_OK;
}

/* The arrays may be on any devices. Neighbours on one GPU go to it together. */
static truesum_status run_list_into_host_acc(const tsum_request *list, size_t count) {
    truesum_acc total = {{0}};
    tsum_watch watch = {.options = &list->options};
    for (size_t first = 0, end = 1; first < count; first = end++) {
        const truesum_view *x = &list->x[first];
        if (x->device != TRUESUM_CUDA) {
            tsum_job job;
            TSUM_TRY(tsum_make_list_job(list, first, &job));
            job.out = (char *)&total;
            job.finish.kind = TSUM_ADD_TO_ACC;
            TSUM_TRY(tsum_cpu_run(&job, &watch));
            continue;
        }
        while (end < count && list->x[end].device == x->device &&
               list->x[end].device_index == x->device_index)
            end++;
        tsum_request rest = *list;
        rest.x = x;
        if (rest.y) rest.y += first;
        truesum_acc part;
        TSUM_TRY(tsum_cuda_fetch_list(&rest, end - first, &part, queue_for(x, list)));
        tsum_acc_merge(&total, &part, false);
    }
    return deliver_to_host(&total, list);
}

truesum_status truesum_reduce_list(truesum_op op, const truesum_view *x, const truesum_view *y,
                                   size_t count, const truesum_view *out,
                                   const truesum_options *options) {
    tsum_request list = {.op = op, .x = x, .y = y, .out = out};
    TSUM_TRY(tsum_read_options(options, &list.options));
    TSUM_TRY(check_list(&list, count));
    if (out->device == TRUESUM_CPU) return run_list_into_host_acc(&list, count);
    return tsum_cuda_run_list(&list, count, queue_for(out, &list));
}

truesum_status tsum_norm_each(truesum_op op, const truesum_view *x, size_t count,
                              const truesum_view *outs, const truesum_options *options) {
    tsum_request list = {.op = op, .x = x, .out = outs, .has_many_outs = true};
    TSUM_TRY(tsum_read_options(options, &list.options));
    for (size_t i = 1; i < count; i++)
        TSUM_TRY(tsum_view_check_same_device(&x[i], "an array", x, "the first"));
    if (count && x->device == TRUESUM_CUDA)
        return tsum_cuda_run_each(&list, count, queue_for(x, &list));
    for (size_t i = 0; i < count; i++)
        TSUM_TRY(truesum_reduce(op, &x[i], NULL, NULL, 0, &outs[i], options));
    return TRUESUM_OK;
}

static truesum_status sum_vector(const void *data, size_t n, truesum_type type,
                                 const truesum_view *out, const truesum_options *options) {
    int64_t length = n > INT64_MAX ? INT64_MAX : (int64_t)n;
    truesum_view x = {data, type, 1, &length, NULL, out->device, out->device_index, 0};
    return truesum_reduce(TRUESUM_SUM, &x, NULL, NULL, 0, out, options);
}

float truesum_sum_f32(const float *x, size_t n) {
    float sum = NAN;
    truesum_view out = {.data = &sum, .type = TRUESUM_F32};
    (void)sum_vector(x, n, TRUESUM_F32, &out, NULL);
    return sum;
}

double truesum_sum_f64(const double *x, size_t n) {
    double sum = NAN;
    truesum_view out = {.data = &sum, .type = TRUESUM_F64};
    (void)sum_vector(x, n, TRUESUM_F64, &out, NULL);
    return sum;
}

truesum_status truesum_cuda_sum_f32(const float *x, size_t n, float *out, void *stream) {
    truesum_view result = {.data = out, .type = TRUESUM_F32, .device = TRUESUM_CUDA};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.stream = stream;
    if (!out || (!x && n))
        return tsum_fail(TRUESUM_ERROR_VALUE, "%s is a null pointer", out ? "x" : "out");
    TSUM_TRY(tsum_cuda_device_of(n ? x : out, n ? "x" : "out", stream, &result.device_index));
    return sum_vector(x, n, TRUESUM_F32, &result, &options);
}

static truesum_status add_vector(truesum_acc *acc, const void *x, size_t n, truesum_type type) {
    truesum_view out = {.data = acc, .type = TRUESUM_ACC};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.flags = TRUESUM_ACCUMULATE;
    TSUM_TRY(tsum_acc_check(acc));
    return sum_vector(x, n, type, &out, &options);
}

truesum_status truesum_acc_add_f32(truesum_acc *acc, const float *x, size_t n) {
    return add_vector(acc, x, n, TRUESUM_F32);
}

truesum_status truesum_acc_add_f64(truesum_acc *acc, const double *x, size_t n) {
    return add_vector(acc, x, n, TRUESUM_F64);
}
