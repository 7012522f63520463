/* Settles exactly the results that estimates leave open, and makes new estimates. */
#include <math.h>
#include <string.h>

#include "cpu/scan/running.h"
#include "cpu/scan/scan.h"

/* A new estimate costs as much as settling a few results, and hard data spoils it at once. */
enum { STEPS_PER_SEED = 64 };

static double nearest_double(const tsum_running *total) {
    uint64_t bits = tsum_round_running(total, TRUESUM_F64);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void add_double(tsum_running *total, double value) {
    tsum_add_running(total, tsum_load_bits((const char *)&value, sizeof value));
}

/* Each part is the double nearest to what those before it leave. The total ends as it began. */
static void seed_estimate(tsum_estimates *estimates, int lane, tsum_running *total) {
    double rest = nearest_double(total);
    estimates->special[lane] = total->total->tally.specials ? rest : 0;
    for (int k = 0; k < TSUM_SCAN_PARTS; k++) {
        estimates->parts[k][lane] = isfinite(rest) ? rest : 0;
        if (!isfinite(rest) || rest == 0) continue;
        add_double(total, -rest);
        rest = nearest_double(total);
    }
    /* An accumulator can leave less than any double. */
    bool is_lost = rest == 0 && total->used;
    estimates->slack[lane] = is_lost ? DBL_TRUE_MIN : fabs(rest);
    for (int k = 0; k < TSUM_SCAN_PARTS; k++) add_double(total, estimates->parts[k][lane]);
}

/* Each term is added here at most once, which keeps a scan linear. */
static tsum_running *catch_up(const tsum_walker *walker, const tsum_batch *batch, int lane,
                              int64_t step) {
    tsum_exact_lane *exact = &walker->workspace->scan.exact[lane];
    tsum_total *total = &exact->total;
    if (exact->steps == step) return &exact->running;
    int64_t scan = batch->scan + (batch->in_chunks ? 0 : lane);
    int64_t first = batch->first + (batch->in_chunks ? lane * batch->length : 0);
    if (exact->steps < 0) {
        exact->steps = exact->next_seed = 0;
        tsum_total_clear(total);
        if (batch->bases)
            tsum_total_merge(total, &batch->bases[lane]);
        else
            tsum_total_start(walker, total, scan);
    } else {
        tsum_end_running(&exact->running);
    }
    if (exact->steps < step)
        tsum_add_positions(walker, total, scan, (tsum_range){first + exact->steps, first + step});
    exact->steps = step;
    exact->running = tsum_begin_running(total);
    return &exact->running;
}

void tsum_forget_exact_lanes(const tsum_walker *walker, const tsum_batch *batch) {
    for (int lane = 0; lane < tsum_lanes_of(batch); lane++)
        walker->workspace->scan.exact[lane].steps = -1;
}

void tsum_seed_estimates(const tsum_walker *walker, const tsum_batch *batch) {
    static const tsum_finish wrap = {TSUM_WRAP, TRUESUM_I64, false};
    tsum_estimates *estimates = &walker->workspace->scan.estimates;
    int lanes = tsum_lanes_of(batch);
    for (int lane = 0; lane < lanes || lane % TSUM_MAX_LANES; lane++) {
        for (int k = 0; k < TSUM_SCAN_PARTS; k++) estimates->parts[k][lane] = 0;
        estimates->slack[lane] = estimates->special[lane] = 0;
        if (lane >= lanes) continue;
        tsum_running *total = catch_up(walker, batch, lane, 0);
        if (walker->job->finish.kind == TSUM_WRAP)
            tsum_total_finish(total->total, wrap, &estimates->parts[0][lane]);
        else
            seed_estimate(estimates, lane, total);
    }
}

TSUM_RUNNING_INLINE void settle_lane(tsum_running *running, tsum_scan_tile tile, int lane,
                                     uint64_t *results, truesum_type type) {
    const uint64_t sign = (uint64_t)tile.finish.negate << 63;
    tsum_running total = *running; /* in registers */
    for (size_t at = (size_t)lane; tile.steps--; at += (size_t)tile.lanes) {
        size_t offset = at * sizeof(double);
        tsum_add_running(&total, tsum_load_bits(tile.high + offset, sizeof(double)) ^ sign);
        if (tile.low)
            tsum_add_running(&total, tsum_load_bits(tile.low + offset, sizeof(double)) ^ sign);
        if (results[at] == TSUM_UNCERTAIN) results[at] = tsum_round_running(&total, type);
    }
    *running = total;
}

void tsum_settle_exactly(const tsum_walker *walker, const tsum_batch *batch,
                         const tsum_scan_tile *tile, int64_t step) {
    tsum_scan_room *room = &walker->workspace->scan;
    int count = tile->lanes * tile->steps;
    /* Catching up fetches other terms, which may take the place of the tile's. */
    tsum_scan_tile kept = *tile;
    kept.high = memmove(room->high, tile->high, (size_t)count * sizeof(double));
    for (int lane = 0; lane < tile->lanes; lane++) {
        int at = lane;
        while (at < count && room->results[at] != TSUM_UNCERTAIN) at += tile->lanes;
        if (at >= count) continue;
        tsum_exact_lane *exact = &room->exact[lane];
        tsum_running *total = catch_up(walker, batch, lane, step);
        switch (kept.finish.type) { /* a known format rounds much faster */
        case TRUESUM_F16: settle_lane(total, kept, lane, room->results, TRUESUM_F16); break;
        case TRUESUM_BF16: settle_lane(total, kept, lane, room->results, TRUESUM_BF16); break;
        case TRUESUM_F32: settle_lane(total, kept, lane, room->results, TRUESUM_F32); break;
        default: settle_lane(total, kept, lane, room->results, TRUESUM_F64);
        }
        exact->steps += tile->steps;
        if (exact->steps < exact->next_seed || exact->steps == batch->length) continue;
        seed_estimate(tile->estimates, lane, total);
        exact->next_seed = exact->steps + STEPS_PER_SEED;
    }
}
