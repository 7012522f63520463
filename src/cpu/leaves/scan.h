/* Running totals, one to a lane, and the results that they settle. All of it rounds to nearest.
 * docs/cpu.md has the proof. */
#pragma once

#include "cpu/leaves/certify.h"
#include "cpu/leaves/integers.h"
#include "cpu/scan/room.h"

typedef struct {
    vf64 parts[TSUM_SCAN_PARTS];
    vf64 slack;
    vf64 special;
} estimate;

/* a + b if that is a double, and otherwise the odd one of the two doubles around it. Rounding this
 * again, to at least two bits fewer, gives what rounding a + b would. */
SPECIALISED vf64 add_to_odd(vf64 a, vf64 b) {
    exact_sum sum = add_exactly(a, b);
    vu64 inexact = (vu64)(magnitude(sum.error) > 0) >> 63;
    vu64 overshot = ((vu64)sum.rounded ^ (vu64)sum.error) >> 63 & inexact;
    return (vf64)(((vu64)sum.rounded - overshot) | inexact);
}

SPECIALISED void add_to_estimate(estimate *total, vf64 term, int parts) {
    UNROLLED for (int k = 0; k < parts; k++) {
        exact_sum sum = add_exactly(total->parts[k], term);
        total->parts[k] = sum.rounded;
        term = sum.error;
    }
    total->slack += magnitude(term);
}

/* A double that rounds to `type` as the sum of the parts does, with `last` in place of the last.
 * Three parts become two by Boldo and Melquiond's method. */
SPECIALISED vf64 join_parts(const estimate *total, vf64 last, int parts, truesum_type type) {
    if (parts == 1) return last;
    vf64 first = total->parts[0];
    if (parts == 3) {
        exact_sum lower = add_exactly(total->parts[1], last);
        exact_sum upper = add_exactly(first, lower.rounded);
        first = upper.rounded;
        last = add_to_odd(upper.error, lower.error);
    }
    return type == TRUESUM_F64 ? first + last : add_to_odd(first, last);
}

SPECIALISED vf64 unless_finite(vf64 term) { return choose(is_finite(term), splat(0), term); }

/* The results where both ends of the estimate round alike. A term that is not finite leaves the
 * slack NaN for good, so only the last lines have to look for one. */
SPECIALISED vi64 settle(estimate *total, vf64 term, vi64 *uncertain, int parts, truesum_type type) {
    vf64 last = total->parts[parts - 1];
    if (!any((vi64)total->slack)) {
        vf64 value = join_parts(total, last, parts, type);
        if (parts < 3 || !any(~is_finite(value))) return bits_in(value, type);
    }
    /* Two units in the last place make up for the rounding of each end. */
    vf64 rounding = choose(total->slack > 0, magnitude(last) * (2 * DBL_EPSILON), splat(0));
    vf64 margin = total->slack + total->slack + rounding;
    vf64 upper = join_parts(total, last + margin, parts, type);
    vf64 lower = join_parts(total, last - margin, parts, type);
    vi64 bits = bits_in(upper, type);
    vi64 doubt = (bits ^ bits_in(lower, type)) | ~is_finite(upper - lower);
    if (!any(doubt)) return bits;

    const vi64 nan = (vi64){0} + (int64_t)tsum_nan_bits(tsum_format_of(type));
    vf64 special = total->special += unless_finite(term);
    vf64 special_bits = choose(special <= INFINITY, (vf64)bits_in(special, type), (vf64)nan);
    vi64 unsettled = (doubt != 0) & (special == 0);
    *uncertain -= unsettled;
    return (vi64)choose(special == 0, (vf64)bits, special_bits) | unsettled;
}

/* Parts beyond the first `parts` are given up, and count as slack. */
SPECIALISED estimate load_estimate(const tsum_scan_tile *tile, int first, int parts) {
    estimate total = {{{0}}, {0}, {0}};
    if (tile->fresh) return total;
    total.slack = load(tile->estimates->slack + first);
    total.special = load(tile->estimates->special + first);
    UNROLLED for (int k = 0; k < TSUM_SCAN_PARTS; k++) {
        vf64 part = load(tile->estimates->parts[k] + first);
        if (k < parts)
            total.parts[k] = part;
        else
            total.slack += magnitude(part);
    }
    return total;
}

SPECIALISED void store_estimate(tsum_estimates *estimates, int first, const estimate *total) {
    UNROLLED for (int k = 0; k < TSUM_SCAN_PARTS; k++) {
        store(estimates->parts[k] + first, total->parts[k]);
    }
    store(estimates->slack + first, total->slack);
    store(estimates->special + first, total->special);
}

/* The lanes of a vector take turns, which reaches each cache line whichever way the tile lies. */
SPECIALISED void prefetch_step(const tsum_scan_tile *tile, int first, unsigned step) {
    UNROLLED for (int k = 0; k < 2; k++) {
        const tsum_tile_ahead *ahead = &tile->ahead[k];
        uintptr_t lane = (unsigned)first + step % LANES;
        prefetch_far(ahead->first + lane * ahead->lane_stride + step * ahead->step_stride, 1);
    }
}

/* One vector of lanes, through all the steps. No parts at all means integers that wrap. */
SPECIALISED void scan_vector(uint64_t *results, tsum_scan_tile tile, int first, vi64 *uncertain,
                             int parts, truesum_type type) {
    const int count = tile.lanes - first;
    const vu64 flip = (vu64){0} - (uint64_t)tile.finish.negate;
    const vu64 sign = flip << 63;
    estimate total = load_estimate(&tile, first, parts ? parts : 1);
    size_t at = (size_t)first;
    for (unsigned step = 0; step < (unsigned)tile.steps; step++, at += (size_t)tile.lanes) {
        prefetch_step(&tile, first, step);
        vu64 bits = (vu64)load_floats(tile.high + at * sizeof(double), count, TRUESUM_F64);
        if (!parts) {
            total.parts[0] = (vf64)((vu64)total.parts[0] + ((bits ^ flip) - flip));
            store(results + at, total.parts[0]);
            continue;
        }
        vf64 term = (vf64)(bits ^ sign);
        add_to_estimate(&total, term, parts);
        if (tile.low) {
            bits = (vu64)load_floats(tile.low + at * sizeof(double), count, TRUESUM_F64);
            add_to_estimate(&total, (vf64)(bits ^ sign), parts);
        }
        store(results + at, (vf64)settle(&total, term, uncertain, parts, type));
    }
    store_estimate(tile.estimates, first, &total);
}

/* A last vector that is not full spills into the next step's results, so it goes first. */
SPECIALISED int scan_as(uint64_t *results, const tsum_scan_tile *tile, int parts,
                        truesum_type type) {
    vi64 uncertain = {0};
    for (int first = (tile->lanes - 1) / LANES * LANES; first >= 0; first -= LANES)
        scan_vector(results, *tile, first, &uncertain, parts, type);
    int count = 0;
    for (int i = 0; i < LANES; i++) count += (int)uncertain[i];
    return count;
}

static __attribute__((flatten)) int scan(uint64_t *results, const tsum_scan_tile *tile) {
    if (tile->finish.kind == TSUM_WRAP) return scan_as(results, tile, 0, TRUESUM_I64);
    if (tile->thorough)
        WITH_FLOAT_TYPE(tile->finish.type, known,
                        return scan_as(results, tile, TSUM_SCAN_PARTS, known))
    WITH_FLOAT_TYPE(tile->finish.type, known,
                    return scan_as(results, tile, known == TRUESUM_F64 ? 2 : 1, known))
}

SPECIALISED void transpose_square(char *to, size_t to_pitch, const char *from, size_t from_pitch) {
    vf64 rows[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) rows[i] = load(from + i * from_pitch);
    UNROLLED for (int round = 0; round < LANE_BITS; round++) {
        vf64 dealt[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            dealt[i] = evens(rows[2 * i], rows[2 * i + 1]);
            dealt[LANES / 2 + i] = odds(rows[2 * i], rows[2 * i + 1]);
        }
        UNROLLED for (int i = 0; i < LANES; i++) rows[i] = dealt[i];
    }
    UNROLLED for (int i = 0; i < LANES; i++) store(to + i * to_pitch, rows[i]);
}

/* The last square along each side overlaps the one before it. */
static void transpose(char *restrict to, const char *restrict from, int rows, int columns) {
    const size_t size = sizeof(uint64_t);
    if (rows < LANES || columns < LANES) {
        for (int row = 0; row < rows; row++)
            for (int i = 0; i < columns; i++)
                set_bits_at(to, i * rows + row, size, bits_at(from, row * columns + i, size));
        return;
    }
    for (int down = 0; down < rows; down += LANES) {
        int64_t row = tsum_min(down, rows - LANES);
        for (int across = 0; across < columns; across += LANES) {
            int64_t column = tsum_min(across, columns - LANES);
            transpose_square(to + (column * rows + row) * size, rows * size,
                             from + (row * columns + column) * size, columns * size);
        }
    }
}
