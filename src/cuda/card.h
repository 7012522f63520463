/* A GPU, and how work is laid over it. */
#pragma once

#include "exact/types.h"

typedef struct {
    char name[96];
    int major;
    int minor;
    int sm_count;
    int l2_bytes;
    int sm_khz;
    int memory_khz;
    int bus_bits;
    bool slow_fp64; /* or TRUESUM_CUDA_PATH=integer asks to treat it so */
} tsum_card;

typedef struct {
    int64_t blocks;
    int64_t blocks_y; /* 0 means 1 */
    int threads;
    int shared_bytes;
} tsum_grid;

/* How the flat walk is laid over a card. No choice here can change a bit of a result. */
typedef struct {
    int threads;      /* in a block: a multiple of 32, up to TSUM_FLAT_MAX_THREADS */
    int batches;      /* of 64 bytes, for each thread; raised if the grid would pass its cap */
    bool evict_first; /* the load policy */
} tsum_geometry;

enum { TSUM_SCRATCH_LIMIT = 2 << 20 }; /* the device memory that one call may use */
