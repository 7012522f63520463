/* Launches the walks over groups. */
#include "cuda/runtime/loan.h"
#include "cuda/walks/walks.h"

#define SCATTER(name, type, kind) TSUM_KERNEL_NAME(scatter, name, type, kind)
#define GATHER(name, type, kind) TSUM_KERNEL_NAME(gather, name, type, kind)
#define GATHER_EXACT(name, type, kind) TSUM_KERNEL_NAME(gather_exact, name, type, kind)
static tsum_kernel_names scatter_kernels = {TSUM_GENERAL_VALUES(SCATTER)};
static tsum_kernel_names gather_kernels = {TSUM_FLOAT_VALUES(GATHER)};
static tsum_kernel_names exact_kernels = {TSUM_GENERAL_TERMS(GATHER_EXACT)};

static _Thread_local tsum_keyed_walk forced_walk;

void tsum_force_keyed_walk(tsum_keyed_walk walk) { forced_walk = walk; }

static tsum_grid grid_for(int64_t count, int threads, int for_each) {
    return (tsum_grid){.blocks = tsum_max(tsum_ceil_div(count, (int64_t)threads * for_each), 1),
                       .threads = threads};
}

static truesum_status queue_unusual_terms(const tsum_call *call, tsum_kernel scatter,
                                          tsum_grid grid, tsum_scatter_params *params) {
    static const tsum_kernel clear = {tsum_image_planes, "tsum_planes_clear"};
    tsum_grid one_wave = {.blocks = call->context->card.sm_count, .threads = TSUM_SORT_THREADS};
    params->takes_unusual = true;
    TSUM_TRY(tsum_launch_later_pass(call, clear, one_wave, params));
    return tsum_launch_later_pass(call, scatter, grid, params);
}

static truesum_status queue_scatter(const tsum_call *call, const tsum_job *job,
                                    tsum_keyed_selection *selection, char *scratch) {
    static const tsum_kernel check = {tsum_image_planes, "tsum_planes_check"};
    static const tsum_kernel carry = {tsum_image_planes, "tsum_planes_carry"};
    static const tsum_kernel finish = {tsum_image_planes, "tsum_planes_finish"};
    tsum_kernel scatter = {tsum_image_scatter,
                           scatter_kernels[TSUM_VALUE][tsum_general_type(job->source.type)]};
    const tsum_card *card = &call->context->card;
    const tsum_keyed_scratch *at = &selection->scratch;
    tsum_scatter_params *params = &selection->scatter;
    tsum_grid each_bucket = grid_for(params->buckets.value, TSUM_TILE_THREADS, 1);
    tsum_grid grid = tsum_select_round(card, job, 0, selection);
    params->job.flags = (tsum_keyed_flags *)scratch;
    params->tallies = (uint64_t *)(scratch + at->tallies);
    params->planes = (int64_t *)(scratch + at->planes);
    if (job->groups.start && tsum_finish_rounds(job->finish))
        TSUM_TRY(tsum_launch(call, check, each_bucket, params));
    if (at->usual_bytes)
        TSUM_TRY(
            TSUM_CU(cuMemsetD8Async, scratch + at->usual_planes, 0, at->usual_bytes, call->stream));
    TSUM_TRY(tsum_launch(call, scatter, grid, params));
    if (at->usual_bytes) TSUM_TRY(queue_unusual_terms(call, scatter, grid, params));
    for (int64_t first = selection->round_terms; first < job->plan.terms;
         first += selection->round_terms) {
        params->was_carried = true;
        TSUM_TRY(tsum_launch_later_pass(call, carry, each_bucket, params));
        TSUM_TRY(
            tsum_launch(call, scatter, tsum_select_round(card, job, first, selection), params));
    }
    return tsum_launch_later_pass(call, finish, each_bucket, params);
}

static truesum_status queue_sort(const tsum_call *call, const tsum_gather_params *params) {
    static const tsum_kernel count = {tsum_image_sort, "tsum_sort_count"};
    static const tsum_kernel allot = {tsum_image_sort, "tsum_sort_allot"};
    static const tsum_kernel place = {tsum_image_sort, "tsum_sort_place"};
    int64_t keys = params->job.key_space.count;
    TSUM_TRY(tsum_launch(call, count, grid_for(keys, TSUM_SORT_THREADS, TSUM_SORT_BATCH), params));
    TSUM_TRY(tsum_launch_later_pass(
        call, allot, grid_for(params->job.buckets.count, TSUM_SORT_THREADS, 1), params));
    return tsum_launch_later_pass(call, place, grid_for(keys, TSUM_SORT_THREADS, 1), params);
}

static truesum_status queue_gather(const tsum_call *call, const tsum_job *job,
                                   tsum_keyed_selection *selection, char *scratch) {
    const tsum_source *source = &job->source;
    const tsum_keyed_scratch *at = &selection->scratch;
    tsum_gather_params *params = &selection->gather;
    params->job.flags = (tsum_keyed_flags *)scratch;
    params->buckets = (tsum_bucket *)(scratch + at->buckets);
    params->totals = (uint64_t *)(scratch + at->totals);
    params->ranks = (tsum_member *)(scratch + at->ranks);
    params->order = (uint32_t *)(scratch + at->order);
    params->parts = at->parts ? (tsum_member *)(scratch + at->parts) : NULL;
    TSUM_TRY(queue_sort(call, params));

    tsum_kernel bounded = {tsum_image_gather, gather_kernels[TSUM_VALUE][source->type]};
    tsum_kernel exact = {
        tsum_image_gather_exact,
        exact_kernels[tsum_general_kind(source->kind)][tsum_general_type(source->type)]};
    TSUM_TRY(tsum_launch_later_pass(call, selection->bounds_short_buckets ? bounded : exact,
                                    selection->short_grid, params));
    params->takes_parts = true;
    return params->parts ? tsum_launch_later_pass(call, exact, selection->parts_grid, params)
                         : TRUESUM_OK;
}

truesum_status tsum_run_groups(const tsum_call *call, const tsum_job *job) {
    tsum_keyed_selection selection;
    TSUM_TRY(tsum_select_groups(&call->context->card, forced_walk, job, &selection));
    void *scratch;
    TSUM_TRY(tsum_borrow(call, selection.scratch.bytes, &scratch));
    truesum_status status =
        TSUM_CU(cuMemsetD8Async, scratch, 0, selection.scratch.zeroed, call->stream);
    if (status == TRUESUM_OK)
        status = selection.walk == TSUM_SCATTER ? queue_scatter(call, job, &selection, scratch)
                                                : queue_gather(call, job, &selection, scratch);
    return tsum_give_back(call, scratch, status);
}
