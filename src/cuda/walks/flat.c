/* Launches the walks that sum dense runs exactly in one launch. */
#include "cuda/geometry.h"
#include "cuda/walks/walks.h"

#define FLAT(name, type, kind) TSUM_KERNEL_NAME(flat, name, type, kind)
#define ONE_BLOCK(name, type, kind) TSUM_KERNEL_NAME(one_block, name, type, kind)
static tsum_kernel_names flat_kernels = {TSUM_FLAT_TERMS(FLAT)};
static tsum_kernel_names one_block_kernels = {TSUM_FLOAT_VALUES(ONE_BLOCK)};

tsum_flat_shape tsum_choose_flat_shape(const tsum_card *card, const tsum_source *source,
                                       int64_t runs, int64_t bytes) {
    /* Each array of a list may end in a part that is not full. */
    enum { MAX_FULL_PARTS = TSUM_MAX_PARTS - TSUM_LIST_POINTERS };
    int factors = source->y ? 2 : 1;
    tsum_geometry geometry = tsum_choose_geometry(card, bytes * factors);
    int64_t batch_bytes = (int64_t)geometry.threads * TSUM_BATCH_BYTES / factors;
    int64_t batches = tsum_max(tsum_ceil_div(bytes, batch_bytes), 1);
    int64_t wave = (int64_t)card->sm_count * (TSUM_FLAT_MAX_THREADS / geometry.threads);
    int64_t parts = tsum_ceil_div(batches, geometry.batches);
    /* Only the float32 sum is light enough to gain from short blocks. The others take one wave,
     * or with several runs, which do not divide evenly into that, blocks of a few batches. */
    int64_t least_batches = source->type == TRUESUM_F64 ? 8 : 4;
    if (runs > 1)
        parts = tsum_min(parts, tsum_max(wave, batches / least_batches));
    else if (source->type != TRUESUM_F32 || source->kind != TSUM_VALUE || source->skip_nan)
        parts = tsum_min(parts, wave);
    int64_t part_bytes = tsum_ceil_div(batches * batch_bytes, tsum_min(parts, MAX_FULL_PARTS));
    return (tsum_flat_shape){{geometry.evict_first, card->slow_fp64}, geometry.threads, part_bytes};
}

int64_t tsum_count_parts(tsum_flat_shape shape, int64_t bytes) {
    return tsum_max(tsum_ceil_div(bytes, shape.part_bytes), 1);
}

size_t tsum_total_bytes(const tsum_source *source) {
    int words = tsum_range_of(source->type, source->kind).words + TSUM_TALLY_WORDS;
    return (size_t)words * sizeof(uint64_t);
}

truesum_status tsum_run_flat(const tsum_call *call, const tsum_job *job) {
    const tsum_source *source = &job->source;
    tsum_kernel kernel = {tsum_image_flat, flat_kernels[source->kind][source->type]};
    int64_t rows = job->plan.outputs;
    int64_t row_bytes = job->plan.terms * tsum_type_size(source->type);
    tsum_flat_shape shape =
        tsum_choose_flat_shape(&call->context->card, source, rows, row_bytes * rows);
    tsum_flat_params params = {.mode = shape.mode, .job = tsum_make_fast_job(job)};
    size_t scratch_bytes = tsum_total_bytes(source) * (size_t)rows;
    tsum_grid grid = {scratch_bytes > TSUM_SCRATCH_LIMIT ? 1 : tsum_count_parts(shape, row_bytes),
                      rows, shape.threads, 0};
    if (grid.blocks == 1) return tsum_launch(call, kernel, grid, &params);

    tsum_scratch scratch;
    TSUM_TRY(tsum_scratch_acquire(call, scratch_bytes, &scratch));
    params.totals = scratch.memory;
    return tsum_scratch_release(call, &scratch, tsum_launch(call, kernel, grid, &params));
}

truesum_status tsum_run_one_block(const tsum_call *call, const tsum_job *job) {
    const tsum_source *source = &job->source;
    tsum_kernel kernel = {tsum_image_one_block, one_block_kernels[source->kind][source->type]};
    const int64_t *stride = job->plan.kept[0].stride;
    tsum_one_block_params params = {
        source->x,  job->out, stride[TSUM_X], stride[TSUM_OUT], (unsigned)job->plan.terms,
        job->finish};
    /* A few rows want all their loads at once. Many want small blocks, whose tails overlap. */
    enum { FEW_WARPS = 4, MAX_WARPS = TSUM_ONE_BLOCK_MAX_THREADS / TSUM_WARP };
    int64_t warps = tsum_ceil_div(tsum_max(job->plan.terms, 1) * tsum_type_size(source->type),
                                  (int64_t)TSUM_WARP * TSUM_BATCH_BYTES);
    warps =
        tsum_min(warps, job->plan.outputs <= call->context->card.sm_count ? MAX_WARPS : FEW_WARPS);
    tsum_grid grid = {.blocks = job->plan.outputs, .threads = (int)warps * TSUM_WARP};
    return tsum_launch(call, kernel, grid, &params);
}
