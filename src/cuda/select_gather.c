/* The passes and the geometry of the gather walk. */
#include "cuda/select.h"
#include "cuda/select_groups.h"

/* Whether an operand's pieces of so many elements are aligned vectors, at every position. */
static bool has_vectors(const tsum_keyed_job *job, const char *data, int operand,
                        int64_t row_stride, int elements) {
    int64_t size = tsum_type_size(job->source.type);
    const tsum_space *width = &job->width;
    uint64_t bits = (uintptr_t)data | (uint64_t)row_stride;
    for (int a = 0; a < job->buckets.rank; a++)
        bits |= (uint64_t)job->buckets.axes[a].stride[operand];
    for (int a = elements > 1; a < width->rank; a++)
        bits |= (uint64_t)width->axes[a].stride[operand];
    uint32_t line = width->rank > 1 ? width->axes[1].below.value : width->count;
    return (elements == 1 || width->axes[0].stride[operand] == size) &&
           line % (uint32_t)elements == 0 && bits % (uint64_t)(elements * size) == 0;
}

static void select_short_pass(const tsum_card *card, const tsum_job *job,
                              tsum_keyed_selection *selection) {
    enum { MIN_SHORT_ROWS = 128, MAX_SHORT_ROWS = 1 << 20, WAVES = 4 };
    tsum_gather_params *params = &selection->gather;
    const tsum_keyed_job *keyed = &params->job;
    const tsum_source *source = &job->source;
    selection->bounds_short_buckets = tsum_is_float(source->type) && source->kind == TSUM_VALUE &&
                                      tsum_finish_rounds(job->finish) && keyed->is_aligned;
    int elements = tsum_piece_elements(true, true, tsum_type_size(source->type));
    params->is_vector = selection->bounds_short_buckets &&
                        has_vectors(keyed, source->x, TSUM_X, params->row_stride[TSUM_X], elements);
    if (!params->is_vector) elements = 1;
    params->has_usual_finish =
        job->finish.type == source->type && !job->finish.negate &&
        has_vectors(keyed, job->out, TSUM_OUT, 0, elements) &&
        (!keyed->start || has_vectors(keyed, keyed->start, TSUM_START, 0, elements));
    int64_t pieces = keyed->width.count / elements;
    params->pieces = tsum_make_divisor(pieces);

    /* One thread sums a short bucket, so that must not outlast its even share of the whole job. */
    int64_t card_threads = (int64_t)card->sm_count * TSUM_GATHER_BLOCKS_PER_SM * TSUM_TILE_THREADS;
    int64_t share = keyed->key_space.count * pieces / card_threads;
    params->short_rows = (uint32_t)tsum_min(tsum_max(share, MIN_SHORT_ROWS), MAX_SHORT_ROWS);
    int64_t threads = keyed->buckets.count * pieces;
    tsum_grid *grid = &selection->short_grid;
    *grid = (tsum_grid){.blocks = tsum_ceil_div(threads, TSUM_TILE_THREADS),
                        .threads = TSUM_TILE_THREADS};
    if (selection->bounds_short_buckets) return;
    int teams = tsum_count_binned_teams(tsum_bin_bytes(source), TSUM_TILE_THREADS / TSUM_WARP);
    grid->threads = teams * TSUM_WARP;
    grid->shared_bytes = teams * tsum_bin_bytes(source);
    grid->blocks =
        tsum_min(tsum_ceil_div(threads, grid->threads), WAVES * card_threads / grid->threads);
}

static void select_long_pass(const tsum_card *card, const tsum_job *job,
                             tsum_keyed_selection *selection) {
    enum { THREAD_ROWS = 128, TOTALS_BYTES = 16 << 20, WAVES = 4 };
    tsum_gather_params *params = &selection->gather;
    tsum_keyed_scratch *scratch = &selection->scratch;
    int64_t keys = params->job.key_space.count;
    params->tile_bits = tsum_bits_for(params->job.width.count, TSUM_WARP_BITS);
    int64_t tiles = tsum_ceil_div(params->job.width.count, (int64_t)1 << params->tile_bits);
    int64_t total_words =
        tiles * tsum_tile_total_words(tsum_general_range(&job->source), params->tile_bits);
    int64_t most_totals =
        tsum_min(TOTALS_BYTES / sizeof(uint64_t) / total_words, TSUM_MAX_PARTS - 1);
    int64_t part_rows = tsum_max(THREAD_ROWS * TSUM_TILE_THREADS >> params->tile_bits,
                                 keys / (most_totals + 1) + 1);
    params->part_rows = (uint32_t)tsum_min(part_rows, INT32_MAX);
    int64_t totals = job->plan.terms > part_rows ? keys / part_rows : 0;
    scratch->totals = tsum_reserve(scratch, totals * total_words, sizeof(uint64_t));
    scratch->zeroed = scratch->bytes;
    if (job->plan.terms <= params->short_rows) return;

    int64_t most_parts = keys / params->short_rows + keys / part_rows;
    int64_t wave = (int64_t)card->sm_count * TSUM_EXACT_GATHER_BLOCKS_PER_SM;
    scratch->parts = tsum_reserve(scratch, most_parts, sizeof(tsum_member));
    selection->parts_grid = (tsum_grid){.blocks = tsum_min(most_parts * tiles, WAVES * wave),
                                        .threads = TSUM_TILE_THREADS,
                                        .shared_bytes = tsum_bin_bytes(&job->source)};
}

void tsum_select_gather(const tsum_card *card, const tsum_job *job,
                        tsum_keyed_selection *selection) {
    tsum_gather_params *params = &selection->gather;
    tsum_keyed_scratch *scratch = &selection->scratch;
    tsum_make_keyed_job(job, TSUM_GATHER, 0, job->plan.terms, &params->job);
    for (int k = 0; k < TSUM_OUT; k++) params->row_stride[k] = job->plan.summed[0].stride[k];
    params->takes_parts = false;
    scratch->buckets = tsum_reserve(scratch, params->job.buckets.count, sizeof(tsum_bucket));
    select_short_pass(card, job, selection);
    select_long_pass(card, job, selection);
    scratch->ranks = tsum_reserve(scratch, params->job.key_space.count, sizeof(tsum_member));
    scratch->order = tsum_reserve(scratch, params->job.key_space.count, sizeof(uint32_t));
}
