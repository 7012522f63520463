/* Exact running totals, for the results that estimates leave open, and for new estimates.
 *
 * Such a total is kept carried, with zeros in all the words that it does not use. A term then
 * changes a few digits, and rounding reads a few, however wide the total is. */
#include <math.h>
#include <string.h>

#include "cpu/scan/scan.h"

/* A new estimate costs as much as settling a few results, and hard data spoils it at once. */
enum { STEPS_PER_SEED = 64 };

static void carry_all(tsum_total *total) {
    int64_t *words = total->words;
    if (total->first == total->end) total->first = total->end = TSUM_DIGITS / 2;
    memset(words, 0, (size_t)total->first * sizeof *words);
    memset(words + total->end, 0, (size_t)(TSUM_DIGITS - total->end) * sizeof *words);
    if (total->end < TSUM_DIGITS) total->end++;
    (void)tsum_carry(words + total->first, total->end - total->first);
    total->adds = 1;
}

static inline void add_carried(tsum_total *total, uint64_t bits) {
    tsum_term term = tsum_float_term(bits, tsum_format_of(TRUESUM_F64));
    total->tally.specials |= term.special;
    if (term.special || !term.magnitude) return;
    unsigned position = (unsigned)(term.exponent - TSUM_UNIT_EXPONENT);
    int at = (int)(position / TSUM_DIGIT_BITS);
    int shift = (int)(position % TSUM_DIGIT_BITS);
    int64_t value = ((int64_t)term.magnitude ^ -(int64_t)term.negative) + term.negative;
    int64_t *words = total->words;
    if (at < total->first) total->first = at;
    /* The term's lowest digit goes in first, and the rest of it rides on the carry. */
    int64_t word = words[at] + (uint32_t)((uint64_t)value << shift);
    int64_t carry = tsum_carry_out(word) + (value >> (TSUM_DIGIT_BITS - shift));
    words[at++] = tsum_low_digit(word);
    for (int end = at + TSUM_TERM_DIGITS - 1; at < end || (carry && at < TSUM_DIGITS); at++) {
        word = words[at] + carry;
        carry = tsum_carry_out(word);
        words[at] = tsum_low_digit(word);
    }
    if (at > total->end) total->end = at;
}

/* Three balanced digits under a non-zero one hold at least 63 bits, and what lies below them is
 * less than their last. It can affect the rounding only if their last few are zeros. */
enum { ROUNDED_DIGITS = 3, SPARE_BITS = 63 - (DBL_MANT_DIG + 2) };

static inline uint64_t round_carried(tsum_total *total, tsum_format format, truesum_type type) {
    const int64_t *words = total->words;
    int end = total->end;
    while (end > total->first && !words[end - 1]) end--;
    total->end = end;
    if (total->tally.specials || end == total->first || end < ROUNDED_DIGITS) {
        uint64_t bits = 0;
        tsum_total_finish(total, (tsum_finish){TSUM_ROUND, type, false}, &bits);
        return bits;
    }
    int at = end - ROUNDED_DIGITS;
    int64_t sign = words[end - 1] >> 63 | 1;
    tsum_wide value = {0, tsum_digit_exponent(at), sign < 0, false};
    for (int i = end - 1; i >= at; i--)
        value.magnitude = (value.magnitude << TSUM_DIGIT_BITS) + (tsum_u128)(sign * words[i]);
    if (value.magnitude % (1 << SPARE_BITS) == 0) {
        while (at > total->first && !words[at - 1]) at--;
        value.sticky = at > total->first;
        value.magnitude -= value.sticky && sign * words[at - 1] < 0;
    }
    return tsum_encode(value, format);
}

static double nearest_double(tsum_total *total) {
    uint64_t bits = round_carried(total, tsum_format_of(TRUESUM_F64), TRUESUM_F64);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void add_double(tsum_total *total, double value) {
    add_carried(total, tsum_load_bits((const char *)&value, sizeof value));
}

/* Each part is the double nearest to what those before it leave. The total ends as it began. */
static void seed_estimate(tsum_estimates *estimates, int lane, tsum_total *total) {
    double rest = nearest_double(total);
    estimates->special[lane] = total->tally.specials ? rest : 0;
    for (int k = 0; k < TSUM_SCAN_PARTS; k++) {
        estimates->parts[k][lane] = isfinite(rest) ? rest : 0;
        if (!isfinite(rest) || rest == 0) continue;
        add_double(total, -rest);
        rest = nearest_double(total);
    }
    /* An accumulator can leave less than any double. */
    bool is_lost = rest == 0 && total->first != total->end;
    estimates->slack[lane] = is_lost ? DBL_TRUE_MIN : fabs(rest);
    for (int k = 0; k < TSUM_SCAN_PARTS; k++) add_double(total, estimates->parts[k][lane]);
}

/* Each term is added here at most once, which keeps a scan linear. */
static tsum_total *catch_up(const tsum_walker *walker, const tsum_batch *batch, int lane,
                            int64_t step) {
    tsum_exact_lane *exact = &walker->workspace->scan.exact[lane];
    tsum_total *total = &exact->total;
    if (exact->steps == step) return total;
    int64_t scan = batch->scan + (batch->in_chunks ? 0 : lane);
    int64_t first = batch->first + (batch->in_chunks ? lane * batch->length : 0);
    if (exact->steps < 0) {
        exact->steps = exact->next_seed = 0;
        tsum_total_clear(total);
        if (batch->bases)
            tsum_total_merge(total, &batch->bases[lane]);
        else
            tsum_total_start(walker, total, scan);
    }
    if (exact->steps < step)
        tsum_add_positions(walker, total, scan, (tsum_range){first + exact->steps, first + step});
    exact->steps = step;
    carry_all(total);
    return total;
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
        tsum_total *total = catch_up(walker, batch, lane, 0);
        if (walker->job->finish.kind == TSUM_WRAP)
            tsum_total_finish(total, wrap, &estimates->parts[0][lane]);
        else
            seed_estimate(estimates, lane, total);
    }
}

static void settle_lane(tsum_total *total, tsum_scan_tile tile, int lane, uint64_t *results) {
    const tsum_format format = tsum_format_of(tile.finish.type);
    const uint64_t sign = (uint64_t)tile.finish.negate << 63;
    for (size_t at = (size_t)lane; tile.steps--; at += (size_t)tile.lanes) {
        size_t offset = at * sizeof(double);
        add_carried(total, tsum_load_bits(tile.high + offset, sizeof(double)) ^ sign);
        if (tile.low) add_carried(total, tsum_load_bits(tile.low + offset, sizeof(double)) ^ sign);
        if (results[at] == TSUM_UNCERTAIN)
            results[at] = round_carried(total, format, tile.finish.type);
    }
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
        settle_lane(catch_up(walker, batch, lane, step), kept, lane, room->results);
        exact->steps += tile->steps;
        if (exact->steps < exact->next_seed || exact->steps == batch->length) continue;
        seed_estimate(tile->estimates, lane, &exact->total);
        exact->next_seed = exact->steps + STEPS_PER_SEED;
    }
}
