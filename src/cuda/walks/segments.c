/* Launches the three passes over segments: the short ones, the long ones, and the last pass. */
#include "cuda/walks/walks.h"

#define SHORT(name, type, kind) TSUM_KERNEL_NAME(short_segments, name, type, kind)
#define BLOCK(name, type, kind) TSUM_KERNEL_NAME(block_segments, name, type, kind)
#define LONG(name, type, kind) TSUM_KERNEL_NAME(long_segments, name, type, kind)
static tsum_kernel_names short_kernels = {TSUM_FLOAT_VALUES(SHORT)};
static tsum_kernel_names block_kernels = {TSUM_FLOAT_VALUES(BLOCK)};
static tsum_kernel_names long_kernels = {TSUM_FLOAT_VALUES(LONG)};

enum { BLOCKS_PER_SM = 4 };

/* Queues the first two passes. `totals` has room for `chunk_bytes` a chunk. */
typedef truesum_status first_passes(const tsum_call *call, const tsum_job *job,
                                    const tsum_chunks *chunks, tsum_flags *flags, void *totals);

/* As many as scratch allows, since a chunk is also the most that one warp may be left with. */
static tsum_chunks cut_into_chunks(int64_t terms, int64_t least_length, size_t bytes_each) {
    enum { MAX_CHUNKS = 4096 };
    static_assert((int)MAX_CHUNKS <= TSUM_MAX_PARTS, "a segment's arrivals could overflow");
    int64_t most = tsum_min(MAX_CHUNKS, (int64_t)(TSUM_WORK_LIMIT / bytes_each));
    int64_t length =
        least_length * tsum_max(tsum_ceil_div(terms, least_length * tsum_max(most, 1)), 1);
    return (tsum_chunks){length, length < terms ? tsum_ceil_div(terms, length) : 0, NULL};
}

static truesum_status run_passes(const tsum_call *call, const tsum_job *job, int64_t least_length,
                                 size_t chunk_bytes, first_passes *queue_first_passes) {
    size_t bytes_each = 2 * sizeof(int64_t) + chunk_bytes;
    tsum_chunks chunks = cut_into_chunks(job->plan.terms, least_length, bytes_each);
    tsum_scratch scratch;
    TSUM_TRY(
        tsum_scratch_acquire(call, TSUM_FLAGS_BYTES + (size_t)chunks.count * bytes_each, &scratch));
    tsum_flags *flags = scratch.memory;
    chunks.long_segments = (int64_t *)((char *)scratch.memory + TSUM_FLAGS_BYTES);
    tsum_general_launch last;
    truesum_status status =
        tsum_prepare_general(&call->context->card, job, TSUM_PASS_LAST, &chunks, &last);
    if (status == TRUESUM_OK)
        status =
            queue_first_passes(call, job, &chunks, flags, chunks.long_segments + 2 * chunks.count);
    if (status == TRUESUM_OK) status = tsum_launch_general(call, &last, flags, NULL);
    return tsum_scratch_release(call, &scratch, status);
}

static bool suits_blocks(const tsum_job *job) {
    enum { MIN_MEAN_BYTES = 16 << 10 };
    return job->plan.terms / job->segments.count * tsum_type_size(job->source.type) >=
           MIN_MEAN_BYTES;
}

static truesum_status queue_dense_passes(const tsum_call *call, const tsum_job *job,
                                         const tsum_chunks *chunks, tsum_flags *flags,
                                         void *totals) {
    const tsum_source *source = &job->source;
    const tsum_card *card = &call->context->card;
    int group_bits = tsum_group_bits(source, job->plan.terms / job->segments.count);
    int64_t wave = (int64_t)card->sm_count * BLOCKS_PER_SM;
    int span = (int)tsum_min(tsum_ceil_div(chunks->count, wave), TSUM_MAX_SPAN);
    tsum_segments_params params = {
        .rows = {tsum_make_fast_job(job), flags, group_bits},
        .segments = job->segments,
        .chunks = *chunks,
        .span = span,
        .mode = {.bins_only = card->slow_fp64},
        .totals = totals,
    };
    tsum_kernel kernel = {tsum_image_segments, short_kernels[source->kind][source->type]};
    tsum_grid grid = {.blocks = tsum_ceil_div(job->segments.count << group_bits, TSUM_TILE_THREADS),
                      .threads = TSUM_TILE_THREADS};
    if (suits_blocks(job)) {
        kernel.name = block_kernels[source->kind][source->type];
        grid = (tsum_grid){.blocks = job->segments.count, .threads = TSUM_TILE_THREADS};
        if (job->segments.count > 4 * wave) grid.threads /= 2; /* so that more tails overlap */
    }
    TSUM_TRY(tsum_launch(call, kernel, grid, &params));
    if (chunks->count == 0) return TRUESUM_OK;
    kernel.name = long_kernels[source->kind][source->type];
    grid.blocks = tsum_ceil_div(chunks->count, span);
    return tsum_launch_later_pass(call, kernel, grid, &params);
}

static truesum_status queue_general_passes(const tsum_call *call, const tsum_job *job,
                                           const tsum_chunks *chunks, tsum_flags *flags,
                                           void *totals) {
    tsum_pass end = chunks->count ? TSUM_PASS_LAST : TSUM_PASS_LONG_SEGMENTS;
    for (tsum_pass pass = TSUM_PASS_ALL; pass < end; pass++) {
        tsum_general_launch launch;
        TSUM_TRY(tsum_prepare_general(&call->context->card, job, pass, chunks, &launch));
        TSUM_TRY(tsum_launch_general(call, &launch, flags, totals));
    }
    return TRUESUM_OK;
}

truesum_status tsum_run_dense_segments(const tsum_call *call, const tsum_job *job) {
    int64_t block_batch = TSUM_TILE_THREADS * TSUM_BATCH_BYTES / tsum_type_size(job->source.type);
    int64_t wave = (int64_t)call->context->card.sm_count * BLOCKS_PER_SM;
    /* A block may be left with its share of one wave. */
    int64_t batches = suits_blocks(job) ? tsum_ceil_div(job->plan.terms, wave * block_batch) : 1;
    return run_passes(call, job, batches * block_batch, tsum_total_bytes(&job->source),
                      queue_dense_passes);
}

truesum_status tsum_run_general_segments(const tsum_call *call, const tsum_job *job) {
    enum { MIN_LENGTH = 1024 };
    return run_passes(call, job, MIN_LENGTH, tsum_general_chunk_bytes(job), queue_general_passes);
}
