#include "cuda/device/kernel.cuh"
#include "cuda/walks/one_block.cuh"

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(one_block, name, type, kind, tsum_one_block_params, TSUM_ONE_BLOCK_MAX_THREADS, 2)
TSUM_FLOAT_VALUES(KERNEL)
