/* Launches the walks that sum dense runs exactly in one launch. */
#include "cuda/walks/walks.h"

#define FLAT(name, type, kind) TSUM_KERNEL_NAME(flat, name, type, kind)
#define ONE_BLOCK(name, type, kind) TSUM_KERNEL_NAME(one_block, name, type, kind)
static tsum_kernel_names flat_kernels = {TSUM_FLAT_TERMS(FLAT)};
static tsum_kernel_names one_block_kernels = {TSUM_FLOAT_VALUES(ONE_BLOCK)};

truesum_status tsum_launch_flat(const tsum_call *call, const tsum_job *job,
                                const tsum_selection *selection, const tsum_scratch_map *space) {
    tsum_kernel kernel = {tsum_image_flat, flat_kernels[job->source.kind][job->source.type]};
    tsum_flat_params params = {selection->flat, (uint64_t *)space->work, tsum_make_fast_job(job)};
    return tsum_launch(call, kernel, selection->grid, &params);
}

truesum_status tsum_launch_one_block(const tsum_call *call, const tsum_job *job,
                                     const tsum_selection *selection,
                                     const tsum_scratch_map *space) {
    (void)space;
    const tsum_source *source = &job->source;
    tsum_kernel kernel = {tsum_image_one_block, one_block_kernels[source->kind][source->type]};
    const int64_t *stride = job->plan.kept[0].stride;
    tsum_one_block_params params = {source->x,
                                    job->out,
                                    stride[TSUM_X],
                                    (int)stride[TSUM_OUT],
                                    (unsigned)job->plan.terms,
                                    job->finish,
                                    source->skip_nan || source->mask,
                                    source->skip_nan,
                                    source->mask_inverted,
                                    (int)stride[TSUM_MASK],
                                    source->mask};
    return tsum_launch(call, kernel, selection->grid, &params);
}
