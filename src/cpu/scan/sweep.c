/* Runs a batch's lanes side by side, a tile at a time. */
#include "cpu/scan/scan.h"
#include "cpu/threads.h"

enum {
    UNCERTAIN_SHARE = 256, /* a tile is hard from one uncertain result in so many */
    WARY_TILES = 256       /* that get thorough estimates after a hard one */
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

static void write_tile(const tsum_walker *walker, const tsum_batch *batch, int64_t step,
                       int steps) {
    const tsum_job *job = walker->job;
    const tsum_box *box = &batch->box;
    const uint64_t *results = walker->workspace->scan.results;
    int size = tsum_type_size(job->finish.type);
    int64_t stride = job->plan.summed[0].stride[TSUM_OUT];
    tsum_operand out = {job->out + box->origin.at[TSUM_OUT] + (batch->first + step) * stride,
                        batch->offsets[TSUM_OUT], NULL, stride, 0};
    if (lies_in_rows(batch)) {
        char *rows = (char *)walker->workspace->scan.high;
        walker->leaves->transpose(rows, (const char *)results, steps, box->count);
        results = (const uint64_t *)rows;
    }
    if (!batch->in_columns) {
        walker->leaves->scatter(&out, box->count, steps, results, size);
        return;
    }
    const char *first = out.data;
    out.stride = job->plan.kept[0].stride[TSUM_OUT];
    for (int i = 0; i < steps; i++, results += tsum_lanes_of(batch)) {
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

void tsum_sweep(const tsum_walker *walker, const tsum_batch *batch, int *wariness) {
    tsum_scan_room *room = &walker->workspace->scan;
    bool has_exact_lanes = batch->bases || tsum_scan_job_of(walker)->start.type == TRUESUM_ACC;
    /* Going back to fewer parts loses bits, so that waits for the next batch. */
    tsum_scan_tile tile = {.lanes = tsum_lanes_of(batch),
                           .finish = walker->job->finish,
                           .estimates = &room->estimates,
                           .fresh = !has_exact_lanes,
                           .thorough = *wariness > 0};
    int64_t most = tsum_max(tsum_box_limit(TSUM_SCAN_TILE) / tile.lanes, 1);
    if (most > TSUM_MAX_LANES && most < batch->length) most -= most % TSUM_MAX_LANES;
    if (has_exact_lanes) {
        tsum_forget_exact_lanes(walker, batch);
        tsum_seed_estimates(walker, batch);
    } else {
        add_start(walker, batch, &tile, most);
    }
    for (int64_t step = 0; step < batch->length; step += most, tile.fresh = false) {
        tile.steps = (int)tsum_min(batch->length - step, most);
        int count = tile.lanes * tile.steps;
        if (!tsum_may_go_on(walker, (int64_t)count * TSUM_BYTES_PER_PREFIX)) return;
        read_tile(walker, batch, step, &tile);
        tile.ahead[0] = look_ahead(walker->job, batch, TSUM_X, step, tile.steps);
        tile.ahead[1] = look_ahead(walker->job, batch, TSUM_OUT, step, tile.steps);
        int uncertain = walker->leaves->scan(room->results, &tile);
        if (*wariness > 0) --*wariness;
        if (uncertain) {
            if (!has_exact_lanes) tsum_forget_exact_lanes(walker, batch);
            has_exact_lanes = true;
            tsum_settle_exactly(walker, batch, &tile, step);
        }
        if (uncertain * UNCERTAIN_SHARE >= count) {
            tile.thorough = true;
            *wariness = WARY_TILES;
        }
        write_tile(walker, batch, step, tile.steps);
    }
}
