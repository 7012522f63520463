// The tiled walks over variances, weighted means and products of two types.
#include "cuda/device/kernel.cuh"
#include "cuda/walks/tiles.cuh"

#define KERNEL(walk, is_columns, name, type, pairing)                                              \
    TSUM_KERNEL_OF(Paired, walk, name, type, pairing, tsum_tiled_params, TSUM_TILE_THREADS,        \
                   tsum_tiled_blocks_per_sm(is_columns, TSUM_VALUE, pairing))
#define RUNS(name, type, pairing) KERNEL(runs, false, name, type, pairing)
#define COLUMNS(name, type, pairing) KERNEL(columns, true, name, type, pairing)
TSUM_PAIRED_TERMS(RUNS)
TSUM_PAIRED_TERMS(COLUMNS)
