/* Launches the walks that sum dense runs exactly in one launch. */
#include "cuda/geometry.h"
#include "cuda/walks.h"

#define FLAT(name, type, kind) TSUM_KERNEL_NAME(flat, name, type, kind)
#define ONE_BLOCK(name, type, kind) TSUM_KERNEL_NAME(one_block, name, type, kind)
static tsum_kernel_names flat_kernels = {TSUM_FLAT_TERMS(FLAT)};
static tsum_kernel_names one_block_kernels = {TSUM_FLOAT_VALUES(ONE_BLOCK)};

tsum_flat_shape tsum_choose_flat_shape(const tsum_card *card, int64_t bytes, bool has_y,
                                       int *threads) {
    /* Each array of a list may end in a part that is not full. */
    enum { MOST_FULL_PARTS = TSUM_MOST_PARTS - TSUM_LIST_POINTERS };
    int factors = has_y ? 2 : 1;
    tsum_geometry geometry = tsum_choose_geometry(card, bytes * factors);
    int64_t batch_bytes = (int64_t)geometry.threads * TSUM_BATCH_BYTES / factors;
    int64_t batches =
        tsum_max(geometry.batches, tsum_ceil_div(bytes, batch_bytes * MOST_FULL_PARTS));
    *threads = geometry.threads;
    return (tsum_flat_shape){batches * batch_bytes / TSUM_VECTOR_BYTES, geometry.evict_first,
                             card->slow_fp64};
}

int64_t tsum_count_parts(tsum_flat_shape shape, int64_t bytes) {
    return tsum_max(tsum_ceil_div(bytes / TSUM_VECTOR_BYTES, shape.part_vectors), 1);
}

size_t tsum_total_bytes(const tsum_source *source) {
    int words = tsum_range_of(source->type, source->kind).words + TSUM_TALLY_WORDS;
    return (size_t)words * sizeof(uint64_t);
}

truesum_status tsum_run_flat(const tsum_call *call, const tsum_job *job) {
    const tsum_source *source = &job->source;
    tsum_kernel kernel = {tsum_image_flat, flat_kernels[source->kind][source->type]};
    tsum_flat_params params = {.job = tsum_make_fast_job(job)};
    tsum_grid grid = {.blocks_y = job->plan.outputs};
    int64_t row_bytes = job->plan.terms * tsum_type_size(source->type);
    params.shape = tsum_choose_flat_shape(&call->context->card, row_bytes * grid.blocks_y,
                                          source->y != NULL, &grid.threads);
    size_t scratch_bytes = tsum_total_bytes(source) * (size_t)grid.blocks_y;
    if (scratch_bytes > TSUM_SCRATCH_LIMIT)
        params.shape.part_vectors = row_bytes / TSUM_VECTOR_BYTES + 1;
    grid.blocks = tsum_count_parts(params.shape, row_bytes);
    if (grid.blocks == 1) return tsum_launch(call, kernel, grid, &params);

    tsum_scratch scratch;
    TSUM_TRY(tsum_scratch_acquire(call, scratch_bytes, &scratch));
    params.totals = scratch.memory;
    return tsum_scratch_release(call, &scratch, tsum_launch(call, kernel, grid, &params));
}

truesum_status tsum_run_one_block(const tsum_call *call, const tsum_job *job) {
    const tsum_source *source = &job->source;
    tsum_kernel kernel = {tsum_image_one_block, one_block_kernels[source->kind][source->type]};
    tsum_fast_job params = tsum_make_fast_job(job);
    int64_t warp_batches = tsum_ceil_div(job->plan.terms * tsum_type_size(source->type),
                                         (int64_t)TSUM_WARP * TSUM_BATCH_BYTES);
    /* A few rows want all their loads at once. Many want small blocks, whose tails overlap. */
    bool is_few = job->plan.outputs <= call->context->card.sm_count;
    int warps = 1 << tsum_bits_for(warp_batches, is_few ? 5 : 2);
    tsum_grid grid = {.blocks = job->plan.outputs, .threads = warps * TSUM_WARP};
    return tsum_launch(call, kernel, grid, &params);
}
