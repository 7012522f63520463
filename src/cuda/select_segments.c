/* The geometry of the walks over segments. */
#include "cuda/select.h"

/* As many chunks as scratch allows, since a chunk is also the most that one warp may be left with.
 */
static tsum_selection with_chunks(tsum_selection selection, int64_t terms, int64_t min_length,
                                  size_t total_bytes) {
    enum { MAX_CHUNKS = 4096 };
    static_assert((int)MAX_CHUNKS <= TSUM_MAX_PARTS, "a segment's arrivals could overflow");
    size_t bytes_each = tsum_table_bytes((tsum_chunks){.count = 1}) + total_bytes;
    int64_t max_chunks = tsum_min(MAX_CHUNKS, (int64_t)(TSUM_WORK_LIMIT / bytes_each));
    int64_t length =
        min_length * tsum_max(tsum_ceil_div(terms, min_length * tsum_max(max_chunks, 1)), 1);
    selection.chunks =
        (tsum_chunks){length, length < terms ? tsum_ceil_div(terms, length) : 0, NULL};
    selection.work_bytes = (size_t)selection.chunks.count * total_bytes;
    selection.needs_last_pass = true;
    return selection;
}

tsum_selection tsum_select_dense_segments(const tsum_card *card, const tsum_job *job) {
    enum { BLOCK_SEGMENT_BYTES = 16 << 10 };
    int size = tsum_type_size(job->source.type);
    int64_t count = job->segments.count;
    int64_t mean_length = job->plan.terms / count;
    int64_t min_length = TSUM_TILE_THREADS * TSUM_BATCH_BYTES / size;
    int64_t wave = (int64_t)card->sm_count * TSUM_SEGMENT_BLOCKS_PER_SM;
    tsum_selection selection = {
        .walk = TSUM_WALK_SHORT_SEGMENTS,
        .grid = {.threads = TSUM_TILE_THREADS},
        .group_bits = tsum_bits_for(tsum_ceil_div(mean_length * size, TSUM_BATCH_BYTES), 5)};
    selection.grid.blocks = tsum_ceil_div(count << selection.group_bits, TSUM_TILE_THREADS);
    if (mean_length * size >= BLOCK_SEGMENT_BYTES) {
        selection.walk = TSUM_WALK_BLOCK_SEGMENTS;
        selection.grid.blocks = count;
        if (count > 4 * wave) selection.grid.threads /= 2; /* so that more tails overlap */
        /* A block may be left with its share of one wave. */
        min_length *= tsum_ceil_div(job->plan.terms, wave * min_length);
    }
    return with_chunks(selection, job->plan.terms, min_length, tsum_total_bytes(&job->source));
}

tsum_selection tsum_add_general_chunks(tsum_selection selection, const tsum_job *job) {
    enum { MIN_LENGTH = 1024 };
    return with_chunks(selection, job->plan.terms, MIN_LENGTH, tsum_general_chunk_bytes(job));
}
