/* The geometry of the general walk. */
#include "cuda/select.h"

enum {
    BLOCK_WARPS = TSUM_TILE_THREADS / TSUM_WARP,
    BIN_MEMORY = 45 << 10 /* for a block of several teams, so that an SM holds a few such blocks */
};

tsum_source tsum_binned_terms(const tsum_job *job) {
    const tsum_source *source = &job->source;
    if (!tsum_has_formula(job))
        return (tsum_source){.kind = tsum_general_kind(source->kind),
                             .type = tsum_general_type(source->type)};
    bool is_narrow = tsum_fits_float(source->type) && tsum_fits_float(job->formula.y_type);
    return (tsum_source){.kind = TSUM_PRODUCT, .type = is_narrow ? TRUESUM_F32 : TRUESUM_F64};
}

tsum_range tsum_general_range(const tsum_source *source) {
    return tsum_range_of(tsum_general_type(source->type), tsum_general_kind(source->kind));
}

int tsum_bin_bytes(const tsum_source *source) {
    return tsum_bin_rows(tsum_general_range(source)) * TSUM_WARP * (int)sizeof(int);
}

int tsum_count_binned_teams(int team_bytes, int most) {
    return (int)tsum_max(tsum_min(most, BIN_MEMORY / team_bytes), 1);
}

static int count_team_bytes(const tsum_job *job) {
    tsum_source terms = tsum_binned_terms(job);
    tsum_source elements = {.kind = TSUM_VALUE, .type = terms.type};
    return tsum_bin_bytes(&terms) + (job->formula.ratio ? tsum_bin_bytes(&elements) : 0);
}

static int64_t count_tiles(int64_t outputs, int tile_bits) {
    return tsum_ceil_div(outputs, (int64_t)1 << tile_bits);
}

/* Saturates above the limit on scratch. */
static size_t totals_bytes(const tsum_job *job, int tile_bits) {
    int64_t tiles = tsum_min(count_tiles(job->plan.outputs, tile_bits), TSUM_SCRATCH_LIMIT);
    tsum_source terms = tsum_binned_terms(job);
    int words = tsum_tile_total_words(tsum_general_range(&terms), tile_bits);
    return (size_t)(tiles * words * tsum_count_totals(&job->formula)) * sizeof(uint64_t);
}

size_t tsum_general_chunk_bytes(const tsum_job *job) {
    return totals_bytes(job, tsum_bits_for(job->plan.outputs, TSUM_WARP_BITS));
}

/* Finishing a tile costs the same however many outputs it has, so short sums want many. Long ones
 * that lie along memory want their lanes side by side. A ratio is dearer to finish. */
static int choose_tile_bits(const tsum_job *job, int64_t outputs, int64_t terms) {
    int lane_bits = tsum_bits_for(terms / (job->formula.ratio ? 128 : 8), 2 * TSUM_WARP_BITS) / 2;
    if (tsum_outputs_are_inner(&job->plan)) lane_bits = 0;
    return tsum_bits_for(outputs, TSUM_WARP_BITS - lane_bits);
}

/* Where a block has room for only one team, lone warps would leave an SM nearly empty. A ratio's
 * other warps wait while one divides, so its teams are smaller. */
static int choose_team_warps(const tsum_job *job, bool has_few_tiles, int64_t lane_terms) {
    enum { TEAM_LANE_TERMS = 64, LONG_LANE_TERMS = 512 };
    bool is_crowded = tsum_count_binned_teams(count_team_bytes(job), BLOCK_WARPS) == 1;
    bool is_long = lane_terms >= (has_few_tiles || is_crowded ? TEAM_LANE_TERMS : LONG_LANE_TERMS);
    if (!job->formula.ratio) return is_long ? BLOCK_WARPS : 1;
    return is_crowded || (is_long && has_few_tiles) ? BLOCK_WARPS / 2 : 1;
}

/* With few tiles, several blocks share each, or failing room for that, the tiles get narrower. */
static void spread_over_blocks(const tsum_job *job, int64_t blocks, tsum_selection *selection) {
    enum { MIN_THREAD_TERMS = 32, NARROWEST_TILE_BITS = 3 };
    tsum_teams *teams = &selection->teams;
    int64_t outputs = job->plan.outputs;
    int64_t least_slice = (int64_t)MIN_THREAD_TERMS * teams->warps * TSUM_WARP >> teams->tile_bits;
    int64_t slices = tsum_min(blocks / count_tiles(outputs, teams->tile_bits), TSUM_MAX_PARTS);
    if (slices < 2 || job->plan.terms <= least_slice) return;
    size_t bytes = totals_bytes(job, teams->tile_bits);
    if (bytes > TSUM_WORK_LIMIT) {
        teams->tile_bits = (int)tsum_min(teams->tile_bits, NARROWEST_TILE_BITS);
        return;
    }
    teams->slice_terms = least_slice * tsum_ceil_div(job->plan.terms, least_slice * slices);
    teams->slices = tsum_ceil_div(job->plan.terms, teams->slice_terms);
    selection->work_bytes = bytes;
}

tsum_selection tsum_select_general(const tsum_card *card, const tsum_job *job, tsum_pass pass,
                                   tsum_chunks chunks) {
    enum { WAVES = 4 };
    tsum_selection selection = {.walk = TSUM_WALK_GENERAL,
                                .teams = {.pass = pass,
                                          .bins_only = card->slow_fp64,
                                          .slices = 1,
                                          .slice_terms = job->plan.terms}};
    tsum_teams *teams = &selection.teams;
    int64_t segments = job->segments.offsets ? job->segments.count : 1;
    int64_t outputs = job->plan.outputs * segments;
    int64_t terms = job->plan.terms / segments;
    int64_t card_warps =
        (int64_t)card->sm_count * BLOCK_WARPS * tsum_general_blocks_per_sm(tsum_has_formula(job));
    int team_bytes = count_team_bytes(job);
    int64_t items;
    if (pass == TSUM_PASS_LONG_SEGMENTS) {
        teams->tile_bits = tsum_bits_for(job->plan.outputs, TSUM_WARP_BITS);
        teams->warps = BLOCK_WARPS;
        items = 2 * chunks.count * count_tiles(job->plan.outputs, teams->tile_bits);
    } else {
        teams->tile_bits = choose_tile_bits(job, outputs, terms);
        bool has_few_tiles = count_tiles(outputs, teams->tile_bits) < 2 * card_warps;
        teams->warps =
            choose_team_warps(job, has_few_tiles, terms >> (TSUM_WARP_BITS - teams->tile_bits));
        if (teams->warps > 1 && !job->segments.offsets)
            spread_over_blocks(job, 2 * card_warps / teams->warps, &selection);
        items = count_tiles(outputs, teams->tile_bits) * teams->slices;
    }
    int block_teams = teams->warps > 1 ? 1 : tsum_count_binned_teams(team_bytes, BLOCK_WARPS);
    int block_warps = block_teams * teams->warps;
    /* The later passes mostly have nothing to do, and then each block is a cost. */
    int64_t most_blocks = card_warps / BLOCK_WARPS * (block_warps < BLOCK_WARPS ? 2 : 1) *
                          (pass == TSUM_PASS_ALL ? WAVES : 1);
    selection.grid = (tsum_grid){.blocks = tsum_min(tsum_ceil_div(items, block_teams), most_blocks),
                                 .threads = block_warps * TSUM_WARP,
                                 .shared_bytes = block_teams * team_bytes};
    return selection;
}
