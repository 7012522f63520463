/* Launches the walks that take any strides: the general one, and the merge of accumulators. */
#include "cuda/walks/walks.h"

#define GENERAL(name, type, kind) TSUM_KERNEL_NAME(general, name, type, kind)
static tsum_kernel_names general_kernels = {TSUM_GENERAL_TERMS(GENERAL)};

enum {
    WARP_BITS = 5,
    BLOCK_WARPS = TSUM_TILE_THREADS / TSUM_WARP,
    WARPS_PER_SM = 3 * BLOCK_WARPS,
    /* Of the 48 KiB that a block has without asking; the kernel declares the rest. */
    BIN_MEMORY = 45 << 10
};

static tsum_term_kind general_kind(const tsum_source *source) {
    return source->kind == TSUM_VALUE ? TSUM_VALUE : TSUM_PRODUCT;
}

static tsum_range general_range(const tsum_source *source) {
    return tsum_range_of(tsum_general_type(source->type), general_kind(source));
}

static int64_t count_tiles(int64_t outputs, int tile_bits) {
    return tsum_ceil_div(outputs, (int64_t)1 << tile_bits);
}

/* Saturates above the limit on scratch. */
static size_t totals_bytes(const tsum_job *job, int tile_bits) {
    int64_t tiles = tsum_min(count_tiles(job->plan.outputs, tile_bits), TSUM_SCRATCH_LIMIT);
    return (size_t)(tiles * tsum_tile_total_words(general_range(&job->source), tile_bits)) *
           sizeof(uint64_t);
}

size_t tsum_general_chunk_bytes(const tsum_job *job) {
    return totals_bytes(job, tsum_bits_for(job->plan.outputs, WARP_BITS));
}

static truesum_status copy_plan(const tsum_plan *plan, tsum_general_plan *copy) {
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

/* Finishing a tile costs the same however many outputs it has, so short sums want many. Long ones
 * that lie along memory want their lanes side by side. */
static int choose_tile_bits(const tsum_plan *plan, int64_t outputs, int64_t terms) {
    bool outputs_are_inner =
        plan->outputs > 1 && plan->kept[0].stride[TSUM_X] <= plan->summed[0].stride[TSUM_X];
    int lane_bits = outputs_are_inner ? 0 : tsum_bits_for(terms / 8, 2 * WARP_BITS) / 2;
    return tsum_bits_for(outputs, WARP_BITS - lane_bits);
}

/* With few tiles, several blocks share each, or failing room for that, the tiles get narrower. */
static void spread_over_blocks(const tsum_job *job, int64_t blocks, tsum_general_launch *launch) {
    enum { MIN_THREAD_TERMS = 32, NARROWEST_TILE_BITS = 3 };
    tsum_general_params *params = &launch->params;
    int64_t outputs = job->plan.outputs;
    int64_t least_slice = (int64_t)MIN_THREAD_TERMS * TSUM_TILE_THREADS >> params->tile_bits;
    int64_t slices = tsum_min(blocks / count_tiles(outputs, params->tile_bits), TSUM_MAX_PARTS);
    if (slices < 2 || job->plan.terms <= least_slice) return;
    size_t bytes = totals_bytes(job, params->tile_bits);
    if (bytes > TSUM_WORK_LIMIT) {
        params->tile_bits = (int)tsum_min(params->tile_bits, NARROWEST_TILE_BITS);
        return;
    }
    params->slice_terms = least_slice * tsum_ceil_div(job->plan.terms, least_slice * slices);
    params->slices = tsum_ceil_div(job->plan.terms, params->slice_terms);
    launch->work_bytes = bytes;
}

static void shape_launch(const tsum_card *card, const tsum_job *job, tsum_general_launch *launch) {
    enum { TEAM_LANE_TERMS = 64, LONG_LANE_TERMS = 512, WAVES = 4 };
    tsum_general_params *params = &launch->params;
    int64_t segments = job->segments.offsets ? job->segments.count : 1;
    int64_t outputs = job->plan.outputs * segments;
    int64_t terms = job->plan.terms / segments;
    int64_t card_warps = (int64_t)card->sm_count * WARPS_PER_SM;
    int64_t items;
    if (params->pass == TSUM_PASS_LONG_SEGMENTS) {
        params->tile_bits = tsum_bits_for(job->plan.outputs, WARP_BITS);
        params->team_warps = BLOCK_WARPS;
        items = 2 * params->chunks.count * count_tiles(job->plan.outputs, params->tile_bits);
    } else {
        params->tile_bits = choose_tile_bits(&job->plan, outputs, terms);
        bool is_few = count_tiles(outputs, params->tile_bits) < 2 * card_warps;
        int64_t lane_terms = terms >> (WARP_BITS - params->tile_bits);
        params->team_warps =
            lane_terms >= (is_few ? TEAM_LANE_TERMS : LONG_LANE_TERMS) ? BLOCK_WARPS : 1;
        if (params->team_warps > 1 && !job->segments.offsets)
            spread_over_blocks(job, 2 * card_warps / BLOCK_WARPS, launch);
        items = count_tiles(outputs, params->tile_bits) * params->slices;
    }
    int bin_bytes = tsum_bin_rows(general_range(&job->source)) * TSUM_WARP * (int)sizeof(int);
    int teams = (int)tsum_min(BLOCK_WARPS / params->team_warps, BIN_MEMORY / bin_bytes);
    /* The later passes mostly have nothing to do, and then each block is a cost. */
    int64_t most_blocks = card_warps / BLOCK_WARPS *
                          (teams < BLOCK_WARPS / params->team_warps ? 2 : 1) *
                          (params->pass == TSUM_PASS_ALL ? WAVES : 1);
    launch->grid = (tsum_grid){.blocks = tsum_min(tsum_ceil_div(items, teams), most_blocks),
                               .threads = teams * params->team_warps * TSUM_WARP,
                               .shared_bytes = teams * bin_bytes};
}

truesum_status tsum_prepare_general(const tsum_card *card, const tsum_job *job, tsum_pass pass,
                                    const tsum_chunks *chunks, tsum_general_launch *launch) {
    launch->work_bytes = 0;
    launch->params = (tsum_general_params){
        .pass = pass,
        .aligned = tsum_is_aligned(job, tsum_type_size(job->source.type)),
        .slices = 1,
        .slice_terms = job->plan.terms,
        .source = job->source,
        .finish = job->finish,
        .out = job->out,
        .segments = job->segments,
    };
    if (chunks) launch->params.chunks = *chunks;
    shape_launch(card, job, launch);
    return copy_plan(&job->plan, &launch->params.plan);
}

truesum_status tsum_launch_general(const tsum_call *call, tsum_general_launch *launch,
                                   tsum_flags *flags, void *work) {
    const tsum_source *source = &launch->params.source;
    tsum_kernel kernel = {tsum_image_general,
                          general_kernels[general_kind(source)][tsum_general_type(source->type)]};
    launch->params.flags = flags;
    launch->params.totals = work;
    if (launch->params.pass != TSUM_PASS_ALL)
        return tsum_launch_later_pass(call, kernel, launch->grid, &launch->params);
    return tsum_launch(call, kernel, launch->grid, &launch->params);
}

truesum_status tsum_run_general(const tsum_call *call, const tsum_job *job) {
    tsum_general_launch launch;
    TSUM_TRY(tsum_prepare_general(&call->context->card, job, TSUM_PASS_ALL, NULL, &launch));
    if (launch.work_bytes == 0) return tsum_launch_general(call, &launch, NULL, NULL);
    tsum_scratch scratch;
    TSUM_TRY(tsum_scratch_acquire(call, launch.work_bytes, &scratch));
    return tsum_scratch_release(call, &scratch,
                                tsum_launch_general(call, &launch, NULL, scratch.memory));
}

truesum_status tsum_run_merge(const tsum_call *call, const tsum_job *job) {
    tsum_merge_params params = {.x = job->source.x, .out = job->out, .finish = job->finish};
    TSUM_TRY(copy_plan(&job->plan, &params.plan));
    tsum_grid grid = {.blocks = tsum_min(job->plan.outputs, INT32_MAX), .threads = TSUM_WARP};
    return tsum_launch(call, (tsum_kernel){tsum_image_merge, "tsum_merge"}, grid, &params);
}
