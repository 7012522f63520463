/* The geometry of the walks that bound many outputs. */
#include "cuda/select.h"

static int batch_bytes_of_x(const tsum_source *source) {
    return TSUM_BATCH_BYTES / (source->y ? 2 : 1);
}

int tsum_group_bits(const tsum_source *source, int64_t terms) {
    int64_t batches = tsum_ceil_div(terms * tsum_type_size(source->type), batch_bytes_of_x(source));
    return tsum_bits_for(batches, 5);
}

static tsum_selection of_threads(tsum_walk walk, int64_t threads) {
    tsum_grid grid = {.blocks = tsum_ceil_div(threads, TSUM_TILE_THREADS),
                      .threads = TSUM_TILE_THREADS};
    return (tsum_selection){.walk = walk, .grid = grid, .needs_last_pass = true};
}

tsum_selection tsum_select_rows(const tsum_job *job) {
    int group_bits = tsum_group_bits(&job->source, job->plan.terms);
    tsum_selection selection = of_threads(TSUM_WALK_ROWS, job->plan.outputs << group_bits);
    selection.group_bits = group_bits;
    return selection;
}

tsum_selection tsum_select_short_sums(const tsum_job *job) {
    return of_threads(TSUM_WALK_SHORT_SUMS, tsum_ceil_div(job->plan.outputs, TSUM_SHORT_OUTPUTS));
}

static bool can_pack_columns(const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    if (job->source.kind != TSUM_VALUE || job->source.type == TRUESUM_F64 ||
        plan->kept[0].stride[TSUM_X] != tsum_type_size(job->source.type))
        return false;
    uint64_t bits = (uintptr_t)job->source.x | (uint64_t)plan->summed[0].stride[TSUM_X] |
                    (uint64_t)(plan->kept[0].size * plan->kept[0].stride[TSUM_X]);
    for (int a = 1; a < plan->kept_rank; a++) bits |= (uint64_t)plan->kept[a].stride[TSUM_X];
    return bits % TSUM_PACKED_BYTES == 0;
}

/* `columns` counts threads across, each of which loads `load_bytes` at a time. */
static tsum_grid shape_columns(const tsum_card *card, const tsum_job *job, int64_t columns,
                               int load_bytes, tsum_columns_shape *shape) {
    enum { WAVES = 4, MAX_SHARED_BYTES = 48 << 10 };
    int64_t terms = job->plan.terms;
    int64_t batch_terms = batch_bytes_of_x(&job->source) / tsum_max(load_bytes, 4);
    int64_t partial_bytes = job->plan.outputs / columns * tsum_partial_fields(job->source.type) *
                            (int64_t)sizeof(double);
    static_assert(TSUM_FLAT_MAX_THREADS / 2 * (TSUM_PACKED_BYTES / 2) * 3 * sizeof(double) <=
                      MAX_SHARED_BYTES,
                  "half a block could not hand its sums over");
    /* With few tiles the largest blocks make the fewest slices, which the last block must merge. */
    bool is_narrow = columns <= (int64_t)card->sm_count * TSUM_WARP;
    int64_t threads = is_narrow ? TSUM_FLAT_MAX_THREADS : TSUM_TILE_THREADS;
    int64_t wave = card->sm_count * (TSUM_FLAT_MAX_THREADS / threads);
    int64_t width = is_narrow ? TSUM_WARP : threads;
    while (width > TSUM_WARP && columns / width < WAVES * wave &&
           terms >= 2 * batch_terms * (threads / width))
        width /= 2;
    width = tsum_min(width, columns);
    int64_t rows = tsum_min(threads / width, tsum_max(tsum_ceil_div(terms, batch_terms), 1));
    int64_t tiles = tsum_ceil_div(columns, width);

    int64_t room = TSUM_WORK_LIMIT - wave * (int64_t)sizeof(double);
    int64_t slices = tsum_min(wave / tiles, room / (tiles * width * partial_bytes));
    slices = tsum_max(tsum_min(slices, terms / (2 * rows * batch_terms)), 1);
    shape->width = (int)width;
    shape->rows = (int)rows;
    shape->whole_steps = terms / (rows * slices);
    shape->extra_terms = (int)(terms % (rows * slices));
    return (tsum_grid){tiles, slices, (int)(width * rows),
                       rows > 1 ? (int)(width * rows / 2 * partial_bytes) : 0};
}

tsum_selection tsum_select_columns(const tsum_card *card, const tsum_job *job) {
    bool packed = can_pack_columns(job);
    int size = tsum_type_size(job->source.type);
    int load_bytes = packed ? TSUM_PACKED_BYTES : size;
    int64_t per_thread = load_bytes / size;
    tsum_selection selection = {.walk = packed ? TSUM_WALK_PACKED_COLUMNS : TSUM_WALK_COLUMNS,
                                .needs_last_pass = true};
    /* NOLINTNEXTLINE(*DivideZero): a load holds at least one element */
    tsum_grid grid =
        shape_columns(card, job, job->plan.outputs / per_thread, load_bytes, &selection.columns);
    int64_t partials = grid.blocks_y * selection.columns.width * per_thread *
                       tsum_partial_fields(job->source.type);
    /* Each tile's ticket takes a double's room too. */
    if (grid.blocks_y > 1)
        selection.work_bytes = (size_t)(grid.blocks * (1 + partials)) * sizeof(double);
    selection.grid = grid;
    return selection;
}
