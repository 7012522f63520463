/* The geometry of the general walk. */
#include "cuda/device/formula.h"
#include "cuda/select.h"

enum {
    BLOCK_WARPS = TSUM_TILE_THREADS / TSUM_WARP,
    WARPS_PER_SM = 3 * BLOCK_WARPS,
    /* Of the 48 KiB that a block has without asking; the kernel declares the rest. */
    BIN_MEMORY = 45 << 10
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
    return (int)tsum_min(most, BIN_MEMORY / team_bytes);
}

static int count_team_bytes(const tsum_job *job) {
    tsum_source terms = tsum_binned_terms(job);
    int room_words = job->formula.ratio ? tsum_ratio_room_words(terms.type) : 0;
    return tsum_bin_bytes(&terms) + room_words * (int)sizeof(uint32_t);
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
 * that lie along memory want their lanes side by side. */
static int choose_tile_bits(const tsum_job *job, int64_t outputs, int64_t terms) {
    int lane_bits =
        tsum_outputs_are_inner(&job->plan) ? 0 : tsum_bits_for(terms / 8, 2 * TSUM_WARP_BITS) / 2;
    int bits = tsum_bits_for(outputs, TSUM_WARP_BITS - lane_bits);
    return job->formula.ratio ? (int)tsum_min(bits, TSUM_RATIO_TILE_BITS) : bits;
}

/* With few tiles, several blocks share each, or failing room for that, the tiles get narrower. */
static void spread_over_blocks(const tsum_job *job, int64_t blocks, tsum_selection *selection) {
    enum { MIN_THREAD_TERMS = 32, NARROWEST_TILE_BITS = 3 };
    tsum_teams *teams = &selection->teams;
    int64_t outputs = job->plan.outputs;
    int64_t least_slice = (int64_t)MIN_THREAD_TERMS * TSUM_TILE_THREADS >> teams->tile_bits;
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
    enum { TEAM_LANE_TERMS = 64, LONG_LANE_TERMS = 512, WAVES = 4 };
    tsum_selection selection = {.walk = TSUM_WALK_GENERAL,
                                .teams = {.pass = pass,
                                          .bins_only = card->slow_fp64,
                                          .slices = 1,
                                          .slice_terms = job->plan.terms}};
    tsum_teams *teams = &selection.teams;
    int64_t segments = job->segments.offsets ? job->segments.count : 1;
    int64_t outputs = job->plan.outputs * segments;
    int64_t terms = job->plan.terms / segments;
    int64_t card_warps = (int64_t)card->sm_count * WARPS_PER_SM;
    int team_bytes = count_team_bytes(job);
    int64_t items;
    if (pass == TSUM_PASS_LONG_SEGMENTS) {
        teams->tile_bits = tsum_bits_for(job->plan.outputs, TSUM_WARP_BITS);
        teams->warps = BLOCK_WARPS;
        items = 2 * chunks.count * count_tiles(job->plan.outputs, teams->tile_bits);
    } else {
        teams->tile_bits = choose_tile_bits(job, outputs, terms);
        /* Where a block has room for only one team, lone warps would leave an SM nearly empty. */
        bool is_few = count_tiles(outputs, teams->tile_bits) < 2 * card_warps ||
                      tsum_count_binned_teams(team_bytes, BLOCK_WARPS) == 1;
        int64_t lane_terms = terms >> (TSUM_WARP_BITS - teams->tile_bits);
        teams->warps = lane_terms >= (is_few ? TEAM_LANE_TERMS : LONG_LANE_TERMS) ? BLOCK_WARPS : 1;
        if (teams->warps > 1 && !job->segments.offsets)
            spread_over_blocks(job, 2 * card_warps / BLOCK_WARPS, &selection);
        items = count_tiles(outputs, teams->tile_bits) * teams->slices;
    }
    int block_teams = tsum_count_binned_teams(team_bytes, BLOCK_WARPS / teams->warps);
    /* The later passes mostly have nothing to do, and then each block is a cost. */
    int64_t most_blocks = card_warps / BLOCK_WARPS *
                          (block_teams < BLOCK_WARPS / teams->warps ? 2 : 1) *
                          (pass == TSUM_PASS_ALL ? WAVES : 1);
    selection.grid = (tsum_grid){.blocks = tsum_min(tsum_ceil_div(items, block_teams), most_blocks),
                                 .threads = block_teams * teams->warps * TSUM_WARP,
                                 .shared_bytes = block_teams * team_bytes};
    return selection;
}
