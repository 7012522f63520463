/* Many sums side by side, one to a lane, each with a bound on its error. */
#ifndef TSUM_CPU_LEAVES_LANES_H
#define TSUM_CPU_LEAVES_LANES_H

#include "cpu/leaves/vector.h"

typedef struct {
    vf64 sum;
    vf64 tail;
    vf64 lost;
} running;

SPECIALISED running load_running(const tsum_lanes *lanes, int first) {
    return (running){load(lanes->sum + first), load(lanes->tail + first),
                     load(lanes->lost + first)};
}

SPECIALISED void store_running(tsum_lanes *lanes, int first, running totals) {
    store(lanes->sum + first, totals.sum);
    store(lanes->tail + first, totals.tail);
    store(lanes->lost + first, totals.lost);
}

SPECIALISED void add_terms(running *totals, vf64 terms) {
    exact_pair upper = two_sum(totals->sum, terms);
    exact_pair lower = two_sum(totals->tail, upper.error);
    *totals = (running){upper.rounded, lower.rounded, totals->lost + magnitude(lower.error)};
}

/* `count` elements, at most LANES, from a row and a column of the tile. */
SPECIALISED vf64 load_from_tile(tsum_tile tile, int row, int column, int count, truesum_type type) {
    const char *x = tile.data + row * tile.pitch + (ptrdiff_t)column * tsum_type_size(type);
    prefetch((uintptr_t)x + tile.ahead);
    return count == LANES ? load_floats(x, type) : load_some_floats(x, count, type);
}

SPECIALISED void add_some_columns(tsum_lanes *lanes, tsum_tile tile, int first, int count,
                                  truesum_type type) {
    running totals = load_running(lanes, first);
    for (int row = 0; row < tile.rows; row++)
        add_terms(&totals, load_from_tile(tile, row, first, count, type));
    store_running(lanes, first, totals);
}

SPECIALISED void add_columns_of(tsum_lanes *lanes, tsum_tile tile, truesum_type type) {
    int first = 0;
    for (; first + LANES <= tile.width; first += LANES)
        add_some_columns(lanes, tile, first, LANES, type);
    if (first < tile.width) add_some_columns(lanes, tile, first, tile.width % LANES, type);
}

static void add_columns(tsum_lanes *lanes, const tsum_tile *tile, truesum_type type){
    WITH_FLOAT_TYPE(type, known, add_columns_of(lanes, *tile, known))}

SPECIALISED void transpose(vf64 square[LANES]) {
    UNROLLED for (int round = 0; round < LANE_BITS; round++) {
        vf64 next[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            next[i] = evens(square[2 * i], square[2 * i + 1]);
            next[LANES / 2 + i] = odds(square[2 * i], square[2 * i + 1]);
        }
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = next[i];
    }
}

/* Lanes past the tile's last row repeat it. */
SPECIALISED void add_square(running *totals, tsum_tile tile, int row, int column, int count,
                            truesum_type type) {
    vf64 square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) square[i] =
        load_from_tile(tile, (int)tsum_min(row + i, tile.rows - 1), column, count, type);
    transpose(square);
    UNROLLED for (int i = 0; i < LANES; i++) if (i < count) add_terms(totals, square[i]);
}

SPECIALISED void add_rows_of(tsum_lanes *lanes, int first, tsum_tile tile, truesum_type type) {
    for (int row = 0; row < tile.rows; row += LANES) {
        running totals = load_running(lanes, first + row);
        int column = 0;
        for (; column + LANES <= tile.width; column += LANES)
            add_square(&totals, tile, row, column, LANES, type);
        if (column < tile.width) add_square(&totals, tile, row, column, tile.width % LANES, type);
        store_running(lanes, first + row, totals);
    }
}

static void add_rows(tsum_lanes *lanes, int first, const tsum_tile *tile, truesum_type type) {
    WITH_FLOAT_TYPE(type, known, add_rows_of(lanes, first, *tile, known))
}

#endif
