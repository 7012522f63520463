#include "cuda/kernels/kernel.cuh"
#include "cuda/kernels/one_block.cuh"

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(one_block, name, type, kind, tsum_fast_job, TSUM_FLAT_MOST_THREADS)
TSUM_FLOAT_VALUES(KERNEL)
