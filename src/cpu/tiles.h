/* From a grid of elements of any kind to the tiles of floats that lanes take. */
#ifndef TSUM_CPU_TILES_H
#define TSUM_CPU_TILES_H

#include "cpu/walk.h"

static inline tsum_tile tsum_dense_tile(const void *data, int rows, int width, truesum_type type) {
    return (tsum_tile){data, (int64_t)width * tsum_type_size(type), rows, width, 0};
}

/* Adds each column to its lane, or each row to a lane from `first`, which starts a vector.
 * Terms that are left out come off the lanes' counts. */
void tsum_add_columns(const tsum_walker *walker, tsum_lanes *lanes, const tsum_patch *grid);
void tsum_add_rows(const tsum_walker *walker, tsum_lanes *lanes, int first, const tsum_patch *grid);

#endif
