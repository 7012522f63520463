/* Sums a list of arrays, into one accumulator or each into its own output: a launch for each type's
 * dense arrays. */
#include <stdatomic.h>
#include <string.h>

#include "cuda/tuning.h"
#include "cuda/walks/walks.h"

#define LIST(name, type, kind) TSUM_KERNEL_NAME(list, name, type, kind)
static tsum_kernel_names list_kernels = {TSUM_FLAT_TERMS(LIST)};

typedef struct {
    const tsum_request *request;
    size_t count;
    char *out;                /* NULL if each array has its own */
    tsum_finish_kind finish;  /* becomes TSUM_ADD_TO_ACC once something has been stored */
    bool has_other_addresses; /* the device sees some array elsewhere than the host does */
} list_sum;

/* Points a job at the list's accumulator, if it has one. */
static void direct(list_sum *sum, char **out, tsum_finish *finish) {
    if (!sum->out) return;
    *out = sum->out;
    finish->kind = sum->finish;
    sum->finish = TSUM_ADD_TO_ACC;
}

/* `params` holds only the arrays and their finish yet. They are all terms like `source`. */
static truesum_status launch_arrays(const tsum_call *call, list_sum *sum, const tsum_source *source,
                                    tsum_list_params *params) {
    tsum_kernel kernel = {tsum_image_list, list_kernels[source->kind][source->type]};
    int size = tsum_type_size(source->type);
    const tsum_card *card = &call->context->card;
    int64_t bytes = params->terms * size;
    tsum_geometry preferred = tsum_preferred_geometry(card, bytes * (source->y ? 2 : 1));
    tsum_flat_shape shape = tsum_choose_flat_shape(card, preferred, source, params->arrays, bytes);
    for (int i = 0; i < params->arrays; i++)
        params->first_block[i + 1] =
            params->first_block[i] + (int)tsum_count_parts(shape, params->length[i] * size);
    tsum_grid grid = {.blocks = params->first_block[params->arrays], .threads = shape.threads};
    params->mode = shape.mode;
    params->skip_nan = source->skip_nan;
    direct(sum, &params->out, &params->finish);

    tsum_scratch scratch;
    size_t totals = sum->out ? 1 : (size_t)params->arrays;
    TSUM_TRY(tsum_scratch_acquire(call, totals * tsum_total_bytes(source), &scratch));
    params->totals = scratch.memory;
    truesum_status status = tsum_launch(call, kernel, grid, params);
    params->arrays = 0;
    params->terms = 0;
    return tsum_scratch_release(call, &scratch, status);
}

static truesum_status resolve(const tsum_call *call, const list_sum *sum, tsum_job *job) {
    TSUM_TRY(tsum_resolve_inputs(call, job));
    return sum->out ? TRUESUM_OK : tsum_resolve_pointer(call, &job->out, "out");
}

/* Whether the job can be launched with the arrays that `params` has so far. */
static bool can_join(const list_sum *sum, const tsum_list_params *params, const tsum_job *job) {
    return sum->count > 1 && job->plan.terms > 0 && !job->finish.negate &&
           tsum_has_dense_runs(job) &&
           (params->arrays == 0 || job->finish.type == params->finish.type);
}

static truesum_status add_arrays_of_type(const tsum_call *call, list_sum *sum, truesum_type type) {
    tsum_list_params params = {0};
    tsum_source source;
    for (size_t i = 0; i < sum->count; i++) {
        tsum_job job;
        if (sum->request->x[i].type != type) continue;
        TSUM_TRY(tsum_make_list_job(sum->request, i, &job));
        if (job.plan.terms == 0 && sum->out) continue;
        if (sum->has_other_addresses) TSUM_TRY(resolve(call, sum, &job));
        if (!can_join(sum, &params, &job)) {
            direct(sum, &job.out, &job.finish);
            TSUM_TRY(tsum_run_job(call, &job));
            continue;
        }
        source = job.source;
        const char *second = sum->out ? source.y : job.out;
        int room = TSUM_LIST_POINTERS / (second ? 2 : 1);
        params.finish = job.finish;
        params.data[params.arrays] = source.x;
        if (second) params.data[room + params.arrays] = second;
        params.length[params.arrays] = job.plan.terms;
        params.terms += job.plan.terms;
        if (++params.arrays == room) TSUM_TRY(launch_arrays(call, sum, &source, &params));
    }
    return params.arrays ? launch_arrays(call, sum, &source, &params) : TRUESUM_OK;
}

/* Checks every array before it queues anything. Jobs are too large to keep, so each is made anew.
 */
static truesum_status sum_list(const tsum_call *call, list_sum *sum) {
    bool has_type[TSUM_TYPE_END] = {false};
    for (size_t i = 0; i < sum->count; i++) {
        tsum_job job;
        TSUM_TRY(tsum_make_list_job(sum->request, i, &job));
        tsum_source given = job.source;
        const char *given_out = job.out;
        TSUM_TRY(resolve(call, sum, &job));
        sum->has_other_addresses |= given.x != job.source.x || given.y != job.source.y ||
                                    given.mask != job.source.mask || given_out != job.out;
        has_type[sum->request->x[i].type] = true;
    }
    for (truesum_type type = 1; type < TSUM_TYPE_END; type++)
        if (has_type[type]) TSUM_TRY(add_arrays_of_type(call, sum, type));
    if (!sum->out || sum->finish == TSUM_ADD_TO_ACC) return TRUESUM_OK;
    return TSUM_CU(cuMemsetD8Async, sum->out, 0, sizeof(truesum_acc), call->stream);
}

/* The kernels write a total that is wanted on the host straight into pinned memory. */
static truesum_status take_pinned_total(tsum_context *context, void **total) {
    for (int i = 0; i < TSUM_SPARE_TOTALS; i++) {
        *total = atomic_exchange(&context->spare_totals[i], NULL);
        if (*total) return TRUESUM_OK;
    }
    return TSUM_CU(cuMemHostAlloc, total, sizeof(truesum_acc), 0);
}

static void keep_pinned_total(tsum_context *context, void *total) {
    for (int i = 0; total && i < TSUM_SPARE_TOTALS; i++)
        total = atomic_exchange(&context->spare_totals[i], total);
    if (total) (void)tsum_driver.cuMemFreeHost(total);
}

static truesum_status sum_list_and_wait(const tsum_call *call, list_sum *sum) {
    void *out = sum->out;
    void *total;
    TSUM_TRY(take_pinned_total(call->context, &total));
    memset(total, 0, sizeof(truesum_acc));
    sum->out = total;
    truesum_status status = sum_list(call, sum);
    /* Even after a failure, as earlier launches may still be writing. */
    cu_result waited = tsum_driver.cuStreamSynchronize(call->stream);
    if (status == TRUESUM_OK) status = tsum_driver_check(waited, "cuStreamSynchronize");
    if (status == TRUESUM_OK) memcpy(out, total, sizeof(truesum_acc));
    keep_pinned_total(call->context, total);
    return status;
}

static truesum_status sum_list_to_host(const tsum_call *call, list_sum *sum) {
    int capturing;
    TSUM_TRY(TSUM_CU(cuStreamIsCapturing, call->stream, &capturing));
    if (capturing)
        return tsum_fail(TRUESUM_ERROR_VALUE, "a host accumulator waits for the GPU, which graph "
                                              "capture forbids; use one on the device");
    int mode = tsum_relax_capture_mode();
    truesum_status status = sum_list_and_wait(call, sum);
    tsum_restore_capture_mode(mode);
    return status;
}

truesum_status tsum_cuda_run_list(const tsum_request *list, size_t count, tsum_queue queue) {
    bool adds = (list->options.flags & TRUESUM_ACCUMULATE) != 0;
    list_sum sum = {list, count, (char *)list->out->data, adds ? TSUM_ADD_TO_ACC : TSUM_STORE_ACC,
                    false};
    tsum_call call;
    TSUM_TRY(tsum_call_begin(queue, &call));
    truesum_status status = tsum_resolve_pointer(&call, &sum.out, "out");
    return tsum_call_end(&call, status == TRUESUM_OK ? sum_list(&call, &sum) : status);
}

truesum_status tsum_cuda_run_each(const tsum_request *list, size_t count, tsum_queue queue) {
    tsum_call call;
    TSUM_TRY(tsum_call_begin(queue, &call));
    return tsum_call_end(&call, sum_list(&call, &(list_sum){.request = list, .count = count}));
}

truesum_status tsum_cuda_fetch_list(const tsum_request *list, size_t count, truesum_acc *total,
                                    tsum_queue queue) {
    list_sum sum = {list, count, (char *)total, TSUM_ADD_TO_ACC, false};
    tsum_call call;
    TSUM_TRY(tsum_call_begin(queue, &call));
    return tsum_call_end(&call, sum_list_to_host(&call, &sum));
}
