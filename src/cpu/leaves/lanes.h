/* Many sums side by side, one to a lane, each with a bound on its error. */
#ifndef TSUM_CPU_LEAVES_LANES_H
#define TSUM_CPU_LEAVES_LANES_H

#include "cpu/leaves/vector.h"

/* Adds `count` columns, at most LANES, from column `first`. */
SPECIALISED void add_columns(tsum_lanes *lanes, tsum_tile tile, int first, int count,
                             truesum_type type) {
    vf64 sum = load(lanes->sum + first);
    vf64 tail = load(lanes->tail + first);
    vf64 lost = load(lanes->lost + first);
    const char *column = tile.data + (ptrdiff_t)first * tsum_type_size(type);
    uintptr_t next_tile = (uintptr_t)tile.pitch * (uintptr_t)tile.rows;
    for (int row = 0; row < tile.rows; row++) {
        const char *x = column + row * tile.pitch;
        prefetch((uintptr_t)x + next_tile);
        exact_pair upper =
            two_sum(sum, count == LANES ? load_floats(x, type) : load_some_floats(x, count, type));
        exact_pair lower = two_sum(tail, upper.error);
        sum = upper.rounded;
        tail = lower.rounded;
        lost += magnitude(lower.error);
    }
    store(lanes->sum + first, sum);
    store(lanes->tail + first, tail);
    store(lanes->lost + first, lost);
}

SPECIALISED void add_tile_of(tsum_lanes *lanes, tsum_tile tile, truesum_type type) {
    int first = 0;
    for (; first + LANES <= tile.width; first += LANES)
        add_columns(lanes, tile, first, LANES, type);
    if (first < tile.width) add_columns(lanes, tile, first, tile.width % LANES, type);
}

static void add_tile(tsum_lanes *lanes, const tsum_tile *tile, truesum_type type) {
    WITH_FLOAT_TYPE(type, known, add_tile_of(lanes, *tile, known))
}

#endif
