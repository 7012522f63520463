#include "cuda/device/kernel.cuh"
#include "cuda/walks/tiles.cuh"

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(columns, name, type, kind, tsum_tiled_params, TSUM_TILE_THREADS,                   \
                tsum_tiled_blocks_per_sm(true, kind, TSUM_UNPAIRED))
TSUM_TILED_TERMS(KERNEL)
