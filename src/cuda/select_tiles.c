/* The geometry of the tiled walks: see device/tiling.h. The constants were searched for on an H100,
 * over the layouts of bench/shapes.py with the seeds 0 to 3. */
#include "cuda/select.h"

/* What the geometry depends on. */
typedef struct {
    int64_t groups;
    int64_t batches;   /* in a group */
    int64_t run;       /* the pieces of a group that lie together, before the next group's begin */
    int64_t line;      /* the groups that lie together, before their next pieces begin */
    int piece_bytes;   /* from one thread's load to its neighbour's, where memory is dense */
    int partial_bytes; /* of one group's partial sums */
} outline;

/* As in the plan, an axis along which x is broadcast counts as the outermost. */
static bool is_within(const tsum_axis *inner, const tsum_axis *outer) {
    return (uint64_t)inner->stride[TSUM_X] - 1 < (uint64_t)outer->stride[TSUM_X] - 1;
}

static outline outline_of(const tsum_job *job, const tsum_cut *cut, const tsum_tiling *tiling) {
    const tsum_plan *plan = &job->plan;
    int size = tsum_type_size(job->source.type);
    int elements = tsum_piece_elements(cut->is_columns, tiling->is_vector, size);
    int64_t pieces = tsum_max(tiling->pieces / tsum_max(job->segments.count, 1), 1);
    outline o = {
        .groups = tiling->groups,
        .batches =
            tsum_ceil_div(pieces, tsum_batch_pieces(cut->is_columns, tiling->is_vector, size)),
        .run = 1,
        .line = 1,
        .piece_bytes = tiling->is_vector ? elements * size : size,
        .partial_bytes = (cut->is_columns ? elements : 1) *
                         tsum_partial_fields(job->source.type, tsum_choose_pairing(job)) *
                         (int)sizeof(uint64_t),
    };
    int s = 0;
    while (s < plan->summed_rank && is_within(&plan->summed[s], &plan->kept[0]))
        o.run *= cut->summed[s++].size;
    for (int a = 0; a < plan->kept_rank && s < plan->summed_rank; a++)
        if (!is_within(&plan->summed[s], &plan->kept[a])) o.line *= cut->kept[a].size;
    if (tiling->folds > 1) o.line = cut->kept[0].size;
    return o;
}

/* A tile is as wide as its rows allow, but no narrower than is worth a trip to memory. */
static int64_t choose_width(int64_t card_threads, outline o, int64_t lanes, int64_t rows,
                            int min_bytes) {
    enum { MAX_SLICES_PER_MEMBER = 8, NARROWEST_BYTES = 8 };
    int64_t room = TSUM_TILE_THREADS / lanes;
    int64_t load_bytes = lanes * o.piece_bytes;
    int64_t min_width = tsum_min(TSUM_WARP, tsum_ceil_div(min_bytes, load_bytes));
    int64_t width = tsum_min(tsum_min(o.line, room), tsum_max(room / rows, min_width));
    /* One block merges all the slices of a tile. Narrower tiles have fewer, and more members. */
    for (; width > 1 && width * load_bytes > NARROWEST_BYTES; width = tsum_ceil_div(width, 2)) {
        int64_t members = room / width * lanes;
        if (card_threads / o.groups <= MAX_SLICES_PER_MEMBER * members * members) break;
    }
    return width;
}

/* Returns the threads in a block. */
static int shape_block(int64_t card_threads, outline o, tsum_tiling *tiling) {
    enum { THREAD_BATCHES = 4, CACHE_LINE_BYTES = 128, SECTOR_BYTES = 32 };
    /* A small job is all latency, so each thread takes one batch. */
    bool is_large = o.groups * o.batches > card_threads;
    int64_t members = tsum_min(tsum_ceil_div(card_threads / 2, o.groups),
                               tsum_ceil_div(o.batches, is_large ? THREAD_BATCHES : 1));
    int64_t line_lanes = tsum_min(o.batches, CACHE_LINE_BYTES / o.piece_bytes);
    tiling->lane_bits = tsum_bits_for(
        tsum_min(o.run, tsum_max(line_lanes, tsum_ceil_div(o.batches, THREAD_BATCHES))), 5);
    int64_t lanes = 1 << tiling->lane_bits;
    int64_t rows = 1 << tsum_bits_for(tsum_ceil_div(members, lanes), 30);
    int64_t width = tiling->folds > 1 ? o.line
                                      : choose_width(card_threads, o, lanes, rows,
                                                     is_large ? CACHE_LINE_BYTES : SECTOR_BYTES);
    rows = tsum_min(rows, TSUM_TILE_THREADS / (lanes * width));

    /* Blocks with nothing to merge are half the size, and so free their place sooner. */
    int64_t slots = (rows == 1 ? TSUM_TILE_THREADS / 2 : TSUM_TILE_THREADS) / (lanes * rows);
    width = tsum_min(width, slots);
    tiling->width = tsum_make_divisor(width);
    tiling->rows = tsum_make_divisor(rows);
    tiling->depth = (int)tsum_min(slots / width, tsum_ceil_div(o.groups, width));
    return (int)tsum_ceil_div(lanes * width * rows * tiling->depth, TSUM_WARP) * TSUM_WARP;
}

/* If the tiles would leave half the card idle, several blocks share each. */
static int64_t count_slices(outline o, int64_t wave, int64_t tiles, int64_t members,
                            int64_t bytes_each) {
    enum { MERGE_BATCHES = 6 }; /* merging slices takes about as long as these */
    if (2 * tiles >= wave || o.batches < MERGE_BATCHES * members) return 1;
    int64_t room = (TSUM_WORK_LIMIT / tiles - (int64_t)sizeof(uint64_t)) / bytes_each;
    return tsum_max(tsum_min(tsum_min(wave / tiles, room), o.batches / members), 1);
}

static bool settles_few(const tsum_job *job) {
    const tsum_source *source = &job->source;
    return job->plan.terms <= TSUM_FEW_TERMS && job->plan.summed_rank == 1 && !source->mask &&
           !source->skip_nan && !job->segments.offsets && !tsum_has_formula(job) &&
           job->finish.kind == TSUM_ROUND;
}

static tsum_selection lay_out_tiles(const tsum_card *card, const tsum_job *job) {
    tsum_selection selection = {.needs_last_pass = job->finish.kind != TSUM_WRAP,
                                .tiling = {.uses_floats = card->slow_fp64}};
    tsum_tiling *tiling = &selection.tiling;
    tsum_cut cut;
    tsum_cut_into_pieces(card, job, &cut, tiling);
    selection.walk = cut.is_columns ? TSUM_WALK_COLUMNS : TSUM_WALK_RUNS;
    tiling->settles_few = settles_few(job) && tiling->has_usual_finish && tiling->folds <= 1;

    outline o = outline_of(job, &cut, tiling);
    int64_t card_threads =
        (int64_t)card->sm_count * TSUM_TILE_THREADS *
        tsum_tiled_blocks_per_sm(cut.is_columns, job->source.kind, tsum_choose_pairing(job));
    int threads = shape_block(card_threads, o, tiling);
    int64_t slots = (int64_t)tiling->width.value * tiling->depth;
    int64_t tiles = tsum_ceil_div(o.groups, slots);
    int64_t members = (int64_t)tiling->rows.value << tiling->lane_bits;
    int64_t tile_bytes = slots * o.partial_bytes;
    int64_t slices = job->segments.offsets
                         ? 1
                         : count_slices(o, card_threads / threads, tiles, members, tile_bytes);
    if (slices > 1)
        selection.work_bytes = (size_t)tiles * (sizeof(uint64_t) + (size_t)(slices * tile_bytes));
    int64_t shared_rows = tsum_max(tiling->rows.value / 2, tiling->folds > 1);
    selection.grid = (tsum_grid){tiles, slices, threads, (int)(shared_rows * tile_bytes)};
    return selection;
}

/* Each part of a complex product is two real ones, which become the innermost summed axis.
 * Both count as terms, but no such job divides by its count. */
tsum_selection tsum_select_tiles(const tsum_card *card, const tsum_job *job) {
    if (!job->formula.cross) return lay_out_tiles(card, job);
    const int *other_part = job->formula.other_part;
    tsum_job real = *job;
    real.plan.summed[0] = (tsum_axis){2, {other_part[TSUM_X], other_part[TSUM_Y]}};
    for (int a = 0; a < job->plan.summed_rank; a++) real.plan.summed[a + 1] = job->plan.summed[a];
    real.plan.summed_rank++;
    real.plan.terms *= 2;
    return lay_out_tiles(card, &real);
}
