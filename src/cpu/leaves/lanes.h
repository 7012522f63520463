/* Many sums side by side, one to a lane, each with a bound on its error. */
#ifndef TSUM_CPU_LEAVES_LANES_H
#define TSUM_CPU_LEAVES_LANES_H

#include "cpu/leaves/vector.h"

typedef struct {
    vf64 head;
    vf64 tail;
    vf64 lost;
} running;

SPECIALISED running load_running(const tsum_lanes *lanes, int first) {
    return (running){load(lanes->head + first), load(lanes->tail + first),
                     load(lanes->lost + first)};
}

SPECIALISED void store_running(tsum_lanes *lanes, int first, running totals) {
    store(lanes->head + first, totals.head);
    store(lanes->tail + first, totals.tail);
    store(lanes->lost + first, totals.lost);
}

/* Vectors of columns that are added together, as many as the registers hold. */
enum { ABREAST = LANES == 8 ? 4 : 2 };

/* Adds terms[v] to totals[v]. TwoSum is one long chain, so each stage is done for all in turn. */
SPECIALISED void add_terms(running *totals, vf64 *terms, int vectors) {
    vf64 before[ABREAST];
    vf64 taken[ABREAST];
    UNROLLED for (int pass = 0; pass < 2; pass++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            vf64 *sum = pass ? &totals[v].tail : &totals[v].head;
            before[v] = *sum;
            *sum += terms[v];
            taken[v] = *sum - before[v];
        }
        UNROLLED for (int v = 0; v < vectors; v++) {
            terms[v] = minus(terms[v], taken[v]);
            taken[v] = minus(pass ? totals[v].tail : totals[v].head, taken[v]);
        }
        UNROLLED for (int v = 0; v < vectors; v++) before[v] = minus(before[v], taken[v]);
        UNROLLED for (int v = 0; v < vectors; v++) terms[v] += before[v];
    }
    UNROLLED for (int v = 0; v < vectors; v++) {
        totals[v].lost = plus(totals[v].lost, magnitude(terms[v]));
    }
}

/* `count` elements, at most LANES, from a row and a column of the tile. */
SPECIALISED vf64 load_from_tile(tsum_tile tile, int row, int column, int count, truesum_type type) {
    const char *x = tile.data + row * tile.pitch + (ptrdiff_t)column * tsum_type_size(type);
    __builtin_prefetch((const void *)((uintptr_t)x + tile.ahead), 0, 2); /* a tile overfills L1 */
    return count == LANES ? load_floats(x, type) : load_some_floats(x, count, type);
}

/* Adds `vectors` vectors of `count` columns each. */
SPECIALISED void add_some_columns(tsum_lanes *lanes, tsum_tile tile, int first, int vectors,
                                  int count, truesum_type type) {
    running totals[ABREAST];
    vf64 terms[ABREAST];
    UNROLLED for (int v = 0; v < vectors; v++) totals[v] = load_running(lanes, first + v * LANES);
    for (int row = 0; row < tile.rows; row++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            terms[v] = load_from_tile(tile, row, first + v * LANES, count, type);
        }
        add_terms(totals, terms, vectors);
    }
    UNROLLED for (int v = 0; v < vectors; v++) store_running(lanes, first + v * LANES, totals[v]);
}

SPECIALISED void add_columns_of(tsum_lanes *lanes, tsum_tile tile, truesum_type type) {
    int first = 0;
    for (; first + ABREAST * LANES <= tile.width; first += ABREAST * LANES)
        add_some_columns(lanes, tile, first, ABREAST, LANES, type);
    for (; first + LANES <= tile.width; first += LANES)
        add_some_columns(lanes, tile, first, 1, LANES, type);
    if (first < tile.width) add_some_columns(lanes, tile, first, 1, tile.width % LANES, type);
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
    UNROLLED for (int i = 0; i < LANES; i++) if (i < count) add_terms(totals, &square[i], 1);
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
