/* Runs a batch's lanes side by side, a tile at a time. */
#include "cpu/scan/scan.h"
#include "cpu/threads.h"

enum {
    UNCERTAIN_SHARE = 256, /* a tile is hard from one uncertain result in so many */
    WARY_TILES = 256,      /* that get thorough estimates after a hard one */
    MIN_STRETCH =
        64, /* steps, by which estimates are judged; they seldom fail in their first few */
    STEPS_PER_FAILURE = 48 /* that cost as much as catching up and making a new estimate */
};

/* Whether a tile must be transposed, to bring each step's terms together. */
static bool lies_in_rows(const tsum_batch *batch) {
    return !batch->in_columns && batch->box.count > 1;
}

static void read_tile(const tsum_walker *walker, const tsum_batch *batch, int64_t step,
                      tsum_scan_tile *tile) {
    const tsum_leaves *leaves = walker->leaves;
    tsum_scan_room *room = &walker->workspace->scan;
    tsum_parts *parts = &walker->workspace->parts;
    truesum_type type = walker->job->source.type;
    bool wraps = tile->finish.kind == TSUM_WRAP;
    int count = tile->lanes * tile->steps;
    tile->high = tsum_fetch_steps(walker, batch, step, tile->steps);
    tile->low = NULL;
    if (wraps ? tsum_type_size(type) < 8 : type != TRUESUM_F64) {
        if (wraps)
            leaves->wrap(parts, tile->high, NULL, count, type);
        else if (leaves->split(parts, tile->high, NULL, count, type) == TSUM_TWO_PARTS)
            tile->low = (const char *)parts->low;
        tile->high = (const char *)parts->high;
    }
    if (!lies_in_rows(batch)) return;
    leaves->transpose((char *)room->high, tile->high, tile->lanes, tile->steps);
    tile->high = (const char *)room->high;
    if (!tile->low) return;
    leaves->transpose((char *)room->low, tile->low, tile->lanes, tile->steps);
    tile->low = (const char *)room->low;
}

/* Where each lane's results start. */
static const int64_t *list_rows(const tsum_walker *walker, const tsum_batch *batch) {
    if (!batch->in_columns) return batch->offsets[TSUM_OUT];
    int64_t *rows = walker->workspace->scan.runs[TSUM_OUT];
    for (int run = 0, lane = 0; run < batch->box.count; run++)
        for (int i = 0; i < batch->box.width; i++)
            rows[lane++] =
                batch->offsets[TSUM_OUT][run] + i * walker->job->plan.kept[0].stride[TSUM_OUT];
    return rows;
}

static void write_tile(const tsum_walker *walker, const tsum_batch *batch, int64_t step,
                       int steps) {
    const tsum_job *job = walker->job;
    const tsum_box *box = &batch->box;
    const uint64_t *results = walker->workspace->scan.results;
    const int lanes = tsum_lanes_of(batch);
    int size = tsum_type_size(job->finish.type);
    int64_t stride = job->plan.summed[0].stride[TSUM_OUT];
    const char *first = job->out + box->origin.at[TSUM_OUT] + (batch->first + step) * stride;
    if (!batch->in_columns || tsum_has_rows_of_results(&job->plan)) {
        uint64_t *rows = walker->workspace->scan.high;
        tsum_operand out = {first, list_rows(walker, batch), NULL, stride, 0};
        if (lanes > 1) walker->leaves->transpose((char *)rows, (const char *)results, steps, lanes);
        walker->leaves->scatter(&out, lanes, steps, lanes > 1 ? rows : results, size);
        return;
    }
    tsum_operand out = {first, batch->offsets[TSUM_OUT], NULL, job->plan.kept[0].stride[TSUM_OUT],
                        0};
    for (int i = 0; i < steps; i++, results += lanes) {
        out.data = first + i * stride;
        walker->leaves->scatter(&out, box->count, box->width, results, size);
    }
}

/* The batch's next tile, or else the next batch's first. Chunks of x have just been summed, so
 * those of the next batch are wanted instead. */
static tsum_tile_ahead look_ahead(const tsum_job *job, const tsum_batch *batch, int operand,
                                  int64_t step, int steps) {
    uintptr_t data = (uintptr_t)(operand == TSUM_X ? job->source.x : job->out);
    uintptr_t step_stride = (uintptr_t)job->plan.summed[0].stride[operand];
    uintptr_t lane_stride = batch->in_chunks ? (uintptr_t)batch->length * step_stride
                                             : (uintptr_t)job->plan.kept[0].stride[operand];
    bool is_cached = batch->in_chunks && operand == TSUM_X;
    if (!is_cached) step += steps;
    if (is_cached || step == batch->length) data += (uintptr_t)tsum_lanes_of(batch) * lane_stride;
    if (step == batch->length) step = 0;
    data +=
        (uintptr_t)batch->box.origin.at[operand] + (uintptr_t)(batch->first + step) * step_stride;
    return (tsum_tile_ahead){data, lane_stride, step_stride};
}

/* A start of doubles is scanned like any terms, and its results are dropped. */
static void add_start(const tsum_walker *walker, const tsum_batch *batch, tsum_scan_tile *tile,
                      int64_t most) {
    int64_t length = tsum_scan_job_of(walker)->start.count;
    tsum_scan_tile start = *tile;
    start.finish.negate = false;
    for (int64_t step = 0; step < length; step += most, tile->fresh = start.fresh = false) {
        start.steps = (int)tsum_min(length - step, most);
        if (!tsum_may_go_on(walker, (int64_t)start.lanes * start.steps * TSUM_BYTES_PER_PREFIX))
            return;
        start.high = tsum_fetch_start(walker, batch, step, start.steps);
        (void)walker->leaves->scan(walker->workspace->scan.results, &start);
    }
}

typedef struct {
    const tsum_batch *batch;
    tsum_scan_tile tile;
    int64_t most_steps; /* in a tile */
    int *wariness;
    bool has_exact_lanes;
} sweep;

/* Returns how many lanes needed their exact totals. */
static int run_tile(const tsum_walker *walker, sweep *work, int64_t step, bool is_estimated) {
    const tsum_batch *batch = work->batch;
    tsum_scan_tile *tile = &work->tile;
    const int count = tile->lanes * tile->steps;
    read_tile(walker, batch, step, tile);
    tile->ahead[0] = look_ahead(walker->job, batch, TSUM_X, step, tile->steps);
    tile->ahead[1] = look_ahead(walker->job, batch, TSUM_OUT, step, tile->steps);
    int uncertain =
        is_estimated ? walker->leaves->scan(walker->workspace->scan.results, tile) : count;
    int failures = 0;
    if (*work->wariness > 0) --*work->wariness;
    if (uncertain) {
        if (!work->has_exact_lanes) tsum_forget_exact_lanes(walker, batch);
        work->has_exact_lanes = true;
        failures = tsum_settle_exactly(walker, batch, tile, step, is_estimated);
    }
    if (uncertain * UNCERTAIN_SHARE >= count) {
        tile->thorough = true;
        *work->wariness = WARY_TILES;
    }
    write_tile(walker, batch, step, tile->steps);
    return failures;
}

/* Returns whether thorough estimates were in vain. They cost about half as much as exact totals. */
static bool run_stretch(const tsum_walker *walker, sweep *work, tsum_range steps,
                        bool is_estimated) {
    tsum_scan_tile *tile = &work->tile;
    const bool is_thorough = tile->thorough;
    int64_t exact_steps = 0;
    for (int64_t step = steps.begin; step < steps.end; step += tile->steps, tile->fresh = false) {
        tile->steps = (int)tsum_min(steps.end - step, work->most_steps);
        if (!tsum_may_go_on(walker, (int64_t)tile->lanes * tile->steps * TSUM_BYTES_PER_PREFIX))
            break;
        exact_steps +=
            (int64_t)run_tile(walker, work, step, is_estimated) * (tile->steps + STEPS_PER_FAILURE);
    }
    return is_thorough && 2 * exact_steps > tile->lanes * (steps.end - steps.begin);
}

void tsum_sweep(const tsum_walker *walker, const tsum_batch *batch, int *wariness) {
    const bool is_seeded = batch->bases || tsum_scan_job_of(walker)->start.type == TRUESUM_ACC;
    const int lanes = tsum_lanes_of(batch);
    int64_t most = tsum_max(tsum_box_limit(TSUM_SCAN_TILE) / lanes, 1);
    if (most > TSUM_MAX_LANES && most < batch->length) most -= most % TSUM_MAX_LANES;
    /* Going back to fewer parts loses bits, so that waits for the next batch. */
    sweep work = {batch,
                  {.lanes = lanes,
                   .finish = walker->job->finish,
                   .estimates = &walker->workspace->scan.estimates,
                   .fresh = !is_seeded,
                   .thorough = *wariness > 0},
                  most,
                  wariness,
                  is_seeded};
    if (is_seeded)
        tsum_forget_exact_lanes(walker, batch);
    else
        add_start(walker, batch, &work.tile, most);

    const int64_t stretch = tsum_ceil_div(MIN_STRETCH, most) * most;
    tsum_backoff *backoff = &walker->workspace->scan_backoff;
    bool has_estimates = !is_seeded;
    for (int64_t step = 0; step < batch->length && !tsum_is_stopped(walker); step += stretch) {
        const bool is_estimated = tsum_is_worth_trying(backoff);
        if (is_estimated && !has_estimates) tsum_seed_estimates(walker, batch, step);
        has_estimates = is_estimated;
        tsum_range steps = {step, tsum_min(step + stretch, batch->length)};
        bool was_in_vain = run_stretch(walker, &work, steps, is_estimated);
        if (is_estimated) tsum_record_try(backoff, was_in_vain);
    }
}
