/* Launches the two passes over the segments of a dense vector: the short ones, and the long ones.
 */
#include "cuda/walks/walks.h"

#define SHORT(name, type, kind) TSUM_KERNEL_NAME(short_segments, name, type, kind)
#define BLOCK(name, type, kind) TSUM_KERNEL_NAME(block_segments, name, type, kind)
#define LONG(name, type, kind) TSUM_KERNEL_NAME(long_segments, name, type, kind)
static tsum_kernel_names short_kernels = {TSUM_FLOAT_VALUES(SHORT)};
static tsum_kernel_names block_kernels = {TSUM_FLOAT_VALUES(BLOCK)};
static tsum_kernel_names long_kernels = {TSUM_FLOAT_VALUES(LONG)};

truesum_status tsum_launch_segments(const tsum_call *call, const tsum_job *job,
                                    const tsum_selection *selection,
                                    const tsum_scratch_map *space) {
    const tsum_source *source = &job->source;
    const tsum_card *card = &call->context->card;
    int64_t wave = (int64_t)card->sm_count * TSUM_SEGMENT_BLOCKS_PER_SM;
    tsum_segments_params params = {
        .job = tsum_make_fast_job(job),
        .flags = space->flags,
        .group_bits = selection->group_bits,
        .segments = job->segments,
        .chunks = space->chunks,
        .span = (int)tsum_min(tsum_ceil_div(space->chunks.count, wave), TSUM_MAX_SPAN),
        .totals = (uint64_t *)space->work,
    };
    tsum_kernel_names *names =
        selection->walk == TSUM_WALK_SHORT_SEGMENTS ? &short_kernels : &block_kernels;
    tsum_kernel kernel = {tsum_image_segments, (*names)[source->kind][source->type]};
    tsum_grid grid = selection->grid;
    TSUM_TRY(tsum_launch(call, kernel, grid, &params));
    if (params.chunks.count == 0) return TRUESUM_OK;
    kernel.name = long_kernels[source->kind][source->type];
    grid.blocks = tsum_ceil_div(params.chunks.count, params.span);
    return tsum_launch_later_pass(call, kernel, grid, &params);
}
