/* Settles exactly the results that estimates leave open, and makes new estimates. */
#include <math.h>
#include <string.h>

#include "cpu/scan/running.h"
#include "cpu/scan/scan.h"

/* A new estimate costs as much as settling a few results, and hard data spoils it at once. */
enum { STEPS_PER_SEED = 64 };

/* Returns the double nearest to the new total. */
static double add_double(const tsum_leaves *leaves, tsum_running *total, double term) {
    uint64_t results[TSUM_MAX_LANES];
    uint64_t bits = tsum_load_bits((const char *)&term, sizeof term);
    leaves->round_running(results, total, &bits, 1, TRUESUM_F64);
    memcpy(&term, results, sizeof term);
    return term;
}

/* Each part is the double nearest to what those before it leave. */
static void seed_estimate(const tsum_leaves *leaves, tsum_estimates *estimates, int lane,
                          tsum_running total) {
    double rest = add_double(leaves, &total, 0);
    estimates->special[lane] = total.specials ? rest : 0;
    for (int k = 0; k < TSUM_SCAN_PARTS; k++) {
        estimates->parts[k][lane] = isfinite(rest) ? rest : 0;
        if (isfinite(rest) && rest != 0) rest = add_double(leaves, &total, -rest);
    }
    /* An accumulator can leave less than any double. */
    bool is_lost = rest == 0 && total.marks;
    estimates->slack[lane] = is_lost ? DBL_TRUE_MIN : fabs(rest);
}

static int64_t scan_of(const tsum_batch *batch, int lane) {
    return batch->scan + (batch->in_chunks ? 0 : lane);
}

/* What comes before a lane's first term. */
static void total_before(const tsum_walker *walker, const tsum_batch *batch, int lane,
                         tsum_total *total) {
    tsum_total_clear(total);
    if (batch->bases)
        tsum_total_merge(total, &batch->bases[lane]);
    else
        tsum_total_start(walker, total, scan_of(batch, lane));
}

/* Each term is added here at most once, which keeps a scan linear. */
static tsum_running *catch_up(const tsum_walker *walker, const tsum_batch *batch, int lane,
                              int64_t step) {
    tsum_exact_lane *exact = &walker->workspace->scan.exact[lane];
    if (exact->steps == step) return &exact->running;
    int64_t first = batch->first + (batch->in_chunks ? lane * batch->length : 0);
    tsum_total missed;
    tsum_total_clear(&missed);
    if (exact->steps < 0) {
        *exact = (tsum_exact_lane){0};
        total_before(walker, batch, lane, &missed);
    }
    if (exact->steps < step)
        tsum_add_positions(walker, &missed, scan_of(batch, lane),
                           (tsum_range){first + exact->steps, first + step});
    tsum_add_total(&exact->running, &missed);
    exact->steps = step;
    return &exact->running;
}

void tsum_forget_exact_lanes(const tsum_walker *walker, const tsum_batch *batch) {
    for (int lane = 0; lane < tsum_lanes_of(batch); lane++)
        walker->workspace->scan.exact[lane].steps = -1;
}

void tsum_seed_estimates(const tsum_walker *walker, const tsum_batch *batch, int64_t step) {
    static const tsum_finish wrap = {TSUM_WRAP, TRUESUM_I64, false};
    tsum_estimates *estimates = &walker->workspace->scan.estimates;
    int lanes = tsum_lanes_of(batch);
    for (int lane = 0; lane < lanes || lane % TSUM_MAX_LANES; lane++) {
        for (int k = 0; k < TSUM_SCAN_PARTS; k++) estimates->parts[k][lane] = 0;
        estimates->slack[lane] = estimates->special[lane] = 0;
        if (lane >= lanes) continue;
        if (walker->job->finish.kind == TSUM_WRAP) {
            tsum_total before;
            total_before(walker, batch, lane, &before);
            tsum_total_finish(&before, wrap, &estimates->parts[0][lane]);
        } else {
            seed_estimate(walker->leaves, estimates, lane, *catch_up(walker, batch, lane, step));
        }
    }
}

/* Gives all of a lane's results. A term has `each` parts, which is a constant. */
static inline __attribute__((always_inline)) void settle_lane(const tsum_leaves *leaves,
                                                              tsum_running *total,
                                                              const tsum_scan_tile *tile, int each,
                                                              int lane, uint64_t *results) {
    const uint64_t sign = (uint64_t)tile->finish.negate << 63;
    const char *const parts[] = {tile->high, tile->low};
    const size_t lanes = (size_t)tile->lanes;
    uint64_t terms[TSUM_RUNNING_TERMS];
    uint64_t prefixes[TSUM_RUNNING_TERMS];
    for (int step = 0; step < tile->steps; step += TSUM_RUNNING_TERMS / each) {
        const int steps = (int)tsum_min(tile->steps - step, TSUM_RUNNING_TERMS / each);
        const size_t first = step * lanes + lane;
        for (int k = 0; k < each; k++)
            for (int i = 0; i < steps; i++)
                terms[i * each + k] =
                    sign ^
                    tsum_load_bits(parts[k] + (first + i * lanes) * sizeof(double), sizeof(double));
        leaves->round_running(prefixes, total, terms, steps * each, tile->finish.type);
        for (int i = 0; i < steps; i++) results[first + i * lanes] = prefixes[i * each + each - 1];
    }
}

static bool is_settled(const uint64_t *results, const tsum_scan_tile *tile, int lane) {
    for (int at = lane; at < tile->lanes * tile->steps; at += tile->lanes)
        if (results[at] == TSUM_UNCERTAIN) return false;
    return true;
}

int tsum_settle_exactly(const tsum_walker *walker, const tsum_batch *batch,
                        const tsum_scan_tile *tile, int64_t step, bool is_estimated) {
    tsum_scan_room *room = &walker->workspace->scan;
    /* Catching up fetches other terms, which may take the place of the tile's. */
    tsum_scan_tile kept = *tile;
    kept.high = memmove(room->high, tile->high, (size_t)tile->lanes * tile->steps * sizeof(double));
    int lanes = 0;
    for (int lane = 0; lane < tile->lanes; lane++) {
        if (is_estimated && is_settled(room->results, tile, lane)) continue;
        tsum_exact_lane *exact = &room->exact[lane];
        tsum_running *total = catch_up(walker, batch, lane, step);
        if (kept.low)
            settle_lane(walker->leaves, total, &kept, 2, lane, room->results);
        else
            settle_lane(walker->leaves, total, &kept, 1, lane, room->results);
        lanes++;
        exact->steps += tile->steps;
        if (!is_estimated || exact->steps < exact->next_seed || exact->steps == batch->length)
            continue;
        seed_estimate(walker->leaves, tile->estimates, lane, *total);
        exact->next_seed = exact->steps + STEPS_PER_SEED;
    }
    return lanes;
}
