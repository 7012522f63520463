// The tiled walks over variances, weighted means and products of two types.
#include "cuda/walks/tiles.cuh"

#define KERNEL(walk, is_columns, name, type, pairing)                                              \
    extern "C" __global__ void __launch_bounds__(                                                  \
        TSUM_TILE_THREADS, tsum_tiled_blocks_per_sm(is_columns, TSUM_VALUE, pairing))              \
        tsum_##walk##_##name(const __grid_constant__ tsum_tiled_params params) {                   \
        tsum::walk<tsum::Paired<type, pairing>>(params);                                           \
    }
#define RUNS(name, type, pairing) KERNEL(runs, false, name, type, pairing)
#define COLUMNS(name, type, pairing) KERNEL(columns, true, name, type, pairing)
TSUM_PAIRED_TERMS(RUNS)
TSUM_DEVIATION_TERMS(COLUMNS)
