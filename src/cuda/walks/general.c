/* Launches the walks that take any strides: the general one, and the merge of accumulators. */
#include "cuda/walks/walks.h"

#define GENERAL(name, type, kind) TSUM_KERNEL_NAME(general, name, type, kind)
static tsum_kernel_names general_kernels = {TSUM_GENERAL_TERMS(GENERAL)};

truesum_status tsum_copy_plan(const tsum_plan *plan, tsum_general_plan *copy) {
    if (plan->kept_rank + plan->summed_rank > TSUM_GENERAL_AXES)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "the input has %d axes that cannot be merged, and a GPU takes up to %d",
                         plan->kept_rank + plan->summed_rank, TSUM_GENERAL_AXES);
    copy->outputs = plan->outputs;
    copy->terms = plan->terms;
    copy->kept_rank = plan->kept_rank;
    copy->summed_rank = plan->summed_rank;
    for (int a = 0; a < plan->kept_rank; a++) copy->axes[a] = plan->kept[a];
    for (int a = 0; a < plan->summed_rank; a++) copy->axes[plan->kept_rank + a] = plan->summed[a];
    return TRUESUM_OK;
}

static tsum_kernel choose_kernel(const tsum_job *job) {
    tsum_source terms = tsum_binned_terms(job);
    if (!tsum_has_formula(job))
        return (tsum_kernel){tsum_image_general, general_kernels[terms.kind][terms.type]};
    return (tsum_kernel){tsum_image_formula,
                         terms.type == TRUESUM_F32 ? "tsum_formula_narrow" : "tsum_formula_wide"};
}

truesum_status tsum_launch_general(const tsum_call *call, const tsum_job *job,
                                   const tsum_selection *selection, const tsum_scratch_map *space) {
    tsum_kernel kernel = choose_kernel(job);
    tsum_general_params params = {
        .flags = space->flags,
        .teams = selection->teams,
        .aligned = tsum_is_aligned(job),
        .totals = (uint64_t *)space->work,
        .source = job->source,
        .finish = job->finish,
        .out = job->out,
        .segments = job->segments,
        .chunks = space->chunks,
        .formula = job->formula,
    };
    TSUM_TRY(tsum_copy_plan(&job->plan, &params.plan));
    if (params.teams.pass != TSUM_PASS_ALL)
        return tsum_launch_later_pass(call, kernel, selection->grid, &params);
    TSUM_TRY(tsum_launch(call, kernel, selection->grid, &params));
    return tsum_launch_long_segments(call, job, space);
}

truesum_status tsum_launch_long_segments(const tsum_call *call, const tsum_job *job,
                                         const tsum_scratch_map *space) {
    if (space->chunks.count == 0) return TRUESUM_OK;
    tsum_selection pass =
        tsum_select_general(&call->context->card, job, TSUM_PASS_LONG_SEGMENTS, space->chunks);
    return tsum_launch_general(call, job, &pass, space);
}

truesum_status tsum_launch_merge(const tsum_call *call, const tsum_job *job,
                                 const tsum_selection *selection, const tsum_scratch_map *space) {
    (void)space;
    tsum_merge_params params = {.inputs = {job->source.x, job->source.y},
                                .out = job->out,
                                .finish = job->finish,
                                .formula = job->formula};
    TSUM_TRY(tsum_copy_plan(&job->plan, &params.plan));
    return tsum_launch(call, (tsum_kernel){tsum_image_merge, "tsum_merge"}, selection->grid,
                       &params);
}
