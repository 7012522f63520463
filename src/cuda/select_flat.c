/* The geometry of the walks that sum dense runs exactly in one launch. */
#include "cuda/select.h"

/* An H100's memory feeds an SM 13 bytes a clock, and an H200's 18. */
static bool memory_outruns_short_blocks(const tsum_card *card) {
    enum { MAX_BYTES_PER_CLOCK = 15 };
    int64_t bytes_per_ms = 2 * (int64_t)card->memory_khz * card->bus_bits / 8;
    return bytes_per_ms > (int64_t)MAX_BYTES_PER_CLOCK * card->sm_count * card->sm_khz;
}

tsum_geometry tsum_default_geometry(const tsum_card *card, int64_t bytes) {
    enum { THREADS = 512, BLOCKS_PER_SM = 2, LONG_BATCHES = 16 };
    /* Evict-first loads spare the dirty lines in L2, but slow a read of many times its size. */
    bool evict_first = bytes <= 16 * (int64_t)card->l2_bytes;
    /* Blocks of one batch are 7% faster than one wave on an H100, and 10% slower on an H200. */
    if (!memory_outruns_short_blocks(card))
        return (tsum_geometry){evict_first ? THREADS : 2 * THREADS, evict_first ? 1 : 2,
                               evict_first};
    int64_t one_wave = (int64_t)card->sm_count * BLOCKS_PER_SM * THREADS * TSUM_BATCH_BYTES;
    int64_t batches = evict_first ? tsum_ceil_div(tsum_max(bytes, 1), one_wave) : LONG_BATCHES;
    return (tsum_geometry){THREADS, (int)batches, evict_first};
}

tsum_flat_shape tsum_choose_flat_shape(const tsum_card *card, tsum_geometry preferred,
                                       const tsum_source *source, int64_t runs, int64_t bytes) {
    /* Each array of a list may end in a part that is not full. */
    enum { MAX_FULL_PARTS = TSUM_MAX_PARTS - TSUM_LIST_POINTERS };
    int factors = source->y ? 2 : 1;
    tsum_geometry geometry =
        preferred.threads ? preferred : tsum_default_geometry(card, bytes * factors);
    /* One wave of float64 gains from plain loads sooner: 3% at 400 MiB, from a dirty cache. */
    if (!preferred.threads && source->type == TRUESUM_F64 && source->kind == TSUM_VALUE &&
        runs == 1 && bytes >= 8 * (int64_t)card->l2_bytes)
        geometry.evict_first = false;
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

tsum_selection tsum_select_flat(const tsum_card *card, tsum_geometry preferred,
                                const tsum_job *job) {
    int64_t rows = job->plan.outputs;
    int64_t row_bytes = job->plan.terms * tsum_type_size(job->source.type);
    tsum_flat_shape shape =
        tsum_choose_flat_shape(card, preferred, &job->source, rows, row_bytes * rows);
    size_t work_bytes = tsum_total_bytes(&job->source) * (size_t)rows;
    int64_t parts = work_bytes > TSUM_WORK_LIMIT ? 1 : tsum_count_parts(shape, row_bytes);
    return (tsum_selection){.walk = TSUM_WALK_FLAT,
                            .grid = {parts, rows, shape.threads, 0},
                            .work_bytes = parts > 1 ? work_bytes : 0,
                            .flat = shape.mode};
}

tsum_selection tsum_select_one_block(const tsum_card *card, const tsum_job *job) {
    /* A few rows want all their loads at once. Many want small blocks, whose tails overlap. */
    enum { FEW_WARPS = 4, MAX_WARPS = TSUM_ONE_BLOCK_MAX_THREADS / TSUM_WARP };
    int64_t warps = tsum_ceil_div(tsum_max(job->plan.terms, 1) * tsum_type_size(job->source.type),
                                  (int64_t)TSUM_WARP * TSUM_BATCH_BYTES);
    warps = tsum_min(warps, job->plan.outputs <= card->sm_count ? MAX_WARPS : FEW_WARPS);
    return (tsum_selection){
        .walk = TSUM_WALK_ONE_BLOCK,
        .grid = {.blocks = job->plan.outputs, .threads = (int)warps * TSUM_WARP}};
}
